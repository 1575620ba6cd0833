/* Rotary position embedding. */
#ifndef ACLSHIM_OPS_ROTARY_ROPE_H
#define ACLSHIM_OPS_ROTARY_ROPE_H

#include "ops/operator.h"

/* x * cos + r(x) * sin, where r cuts the last axis into `pieces` and turns each pair of them from
 * (a, b) to (-b, a): 2 is halves, and the axis's size is interleaved. `cos` and `sin` are as wide
 * as `x`, and broadcast along the other axes. `out` may be `x`. */
void op_rope(plan *p, const view *x, const view *cos, const view *sin, int64_t pieces,
             const view *out);

/* The even elements of the last axis become its first half, and the halves are then turned. */
void op_rope_into_halves(plan *p, const view *x, const view *cos, const view *sin, const view *out);

/* With a `rotation`, r(x) is the product with that matrix. */
void op_rotary_embedding(plan *p, const view *x, const view *cos, const view *sin, int64_t mode,
                         const view *rotation, const view *out);

void op_interleave_rope(plan *p, const view *x, const view *cos, const view *sin, const view *out);

/* Without `x`, only `x_gradient` is written. */
void op_rotary_embedding_backward(plan *p, const view *grad, const view *cos, const view *sin,
                                  const view *x, int64_t mode, const view *x_gradient,
                                  const view *cos_gradient, const view *sin_gradient);

/* Turns the halves of as much of each head as `cos` is wide. */
void op_rotate_in_place(plan *p, const view *query, const view *key, const view *cos,
                        const view *sin, int64_t layout, const char *mode);

#endif
