/* Copies of a tensor in another arrangement. */
#ifndef ACLSHIM_OPS_SHAPE_REARRANGE_H
#define ACLSHIM_OPS_SHAPE_REARRANGE_H

#include "ops/operator.h"

/* As Python slices, with a positive step. */
const view *view_sliced(plan *p, const view *v, int64_t dim, int64_t start, int64_t end,
                        int64_t step);

/* The same on several axes. Null `axes` are the leading ones, and null `steps` are 1. */
const view *view_sliced_along(plan *p, const view *v, const int_list *starts, const int_list *ends,
                              const int_list *axes, const int_list *steps);

void op_assign_slice(plan *p, const view *self, const view *values, const int_list *starts,
                     const int_list *ends, const int_list *axes, const int_list *steps);
void op_permute(plan *p, const view *self, const int_list *dims, const view *out);
void op_expand(plan *p, const view *self, const int_list *size, const view *out);
void op_flatten(plan *p, const view *self, int64_t axis, const view *out);
void op_flip(plan *p, const view *self, const int_list *dims, const view *out);
void op_roll(plan *p, const view *self, const int_list *shifts, const int_list *dims,
             const view *out);
void op_repeat(plan *p, const view *self, const int_list *repeats, const view *out);
void op_channel_shuffle(plan *p, const view *self, int64_t groups, const view *out);

/* The gradient of Tensor.unfold. */
void op_unfold_backward(plan *p, const view *grad, const int_list *input_sizes, int64_t dim,
                        int64_t size, int64_t step, const view *out);

#endif
