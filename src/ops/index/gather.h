/* Operators that read a tensor at indices. */
#ifndef ACLSHIM_OPS_INDEX_GATHER_H
#define ACLSHIM_OPS_INDEX_GATHER_H

#include "ops/index/selection.h"

/* As numpy.take. No index may be negative. */
void op_take_along(plan *p, const view *self, int64_t dim, const view *index, const view *out);

/* The same for a vector of indices, none of them negative. */
void op_take_lines(plan *p, const view *self, int64_t dim, const view *index, const view *out);

/* The same, where the first `batch_dims` axes of `self` and `index` are one batch. */
void op_take_batched(plan *p, const view *self, int64_t dim, const view *index, int64_t batch_dims,
                     const view *out);

void op_gather(plan *p, const view *self, int64_t dim, const view *index, const view *out);
void op_gather_coordinates(plan *p, const view *self, const view *indices, bool counts_from_end,
                           const view *out);
void op_take(plan *p, const view *self, const view *index, const view *out);

/* `repeats` is a tensor or a constant. */
void op_repeat_interleave(plan *p, const view *self, const view *repeats, int64_t dim,
                          int64_t output_size, const view *out);
void op_repeat_interleave_backward(plan *p, const view *grad, const view *repeats, int64_t dim,
                                   const view *out);
void op_repeat_positions(plan *p, const view *repeats, int64_t output_size, const view *out);

#endif
