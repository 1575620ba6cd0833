/* Joining tensors along an axis, and cutting them apart. */
#ifndef ACLSHIM_OPS_SHAPE_JOINING_H
#define ACLSHIM_OPS_SHAPE_JOINING_H

#include "ops/operator.h"

/* Members of shape [0] are passed over. */
void op_cat(plan *p, const view_list *tensors, int64_t dim, const view *out);
void op_stack(plan *p, const view_list *tensors, int64_t dim, const view *out);

/* As torch._chunk_cat. */
void op_chunk_cat(plan *p, const view_list *tensors, int64_t chunks, const view *out);

void op_split(plan *p, const view *self, int64_t size, int64_t dim, const view_list *out);
void op_split_sized(plan *p, const view *self, const int_list *sizes, int64_t dim,
                    const view_list *out);

#endif
