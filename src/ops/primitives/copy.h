/* Moving elements between views, and getting dense arrays for plain loops. */
#ifndef ACLSHIM_OPS_PRIMITIVES_COPY_H
#define ACLSHIM_OPS_PRIMITIVES_COPY_H

#include "tensor/view.h"

/* Broadcasts `from`, which may be a scalar, and converts freely, int4 included. Within one type
 * it moves bits. Does nothing if `to` is null or is the same elements. */
void op_copy(plan *p, const view *from, const view *to);

/* A copy that does not broadcast. */
void copy_same_shape(plan *p, const view *from, const view *to);

void op_fill(plan *p, double value, const view *to);

/* A temporary to sum into. */
const view *zeros_like(plan *p, dtype type, const view *model);

/* `v` itself if it is contiguous and of this type, or else a temporary copy. NULL for NULL. */
const view *dense_input(plan *p, const view *v, dtype type);

/* Likewise, but a temporary is left uninitialised. Finish with op_copy(p, dense, v). */
const view *dense_output(plan *p, const view *v, dtype type);

/* An input in another shape with as many elements: a view if the strides allow, or else a copy. */
const view *reshaped_input(plan *p, const view *v, int rank, const int64_t *shape);

/* An input as rank 1. */
const view *flattened(plan *p, const view *v);

/* An output in another shape: a view if the strides allow, or else a temporary. Finish with
 * copy_reshaped(p, shaped, v). */
const view *reshaped_output(plan *p, const view *v, int rank, const int64_t *shape);

/* Copies in row-major order between two shapes with as many elements. */
void copy_reshaped(plan *p, const view *from, const view *to);

#endif
