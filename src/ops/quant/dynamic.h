/* Quantising by scales that are found after a rotation, or block by block. */
#ifndef ACLSHIM_OPS_QUANT_DYNAMIC_H
#define ACLSHIM_OPS_QUANT_DYNAMIC_H

#include "ops/quant/fused.h"

/* Each 128 elements of a row by a scale of their own, which is at most 1 / `least_factor`. */
void op_quantise_blocks(plan *p, const view *x, double least_factor, const view *out,
                        const view *scales);

/* Each row, after every piece of it is multiplied by the square `rotation`. */
void op_rotate_quantise(plan *p, const view *x, const view *rotation, const view *out,
                        const view *scales);

/* FlatQuant: each matrix of kronecker_p1 @ x @ kronecker_p2, to int4. */
void op_flat_quantise(plan *p, const flat_quant_arguments *call);

#endif
