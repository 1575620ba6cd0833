/* Between floating values and narrow integers. */
#ifndef ACLSHIM_OPS_QUANT_QUANTISE_H
#define ACLSHIM_OPS_QUANT_QUANTISE_H

#include "ops/operator.h"

/* A tensor of int32 with dense rows, as the eight int4 that each element holds. */
const view *nibbles_of(plan *p, const view *words);

/* `out` must be of the type that dstType names, and hold the values of `x`. */
void want_quantised(plan *p, const view *x, const view *out, int64_t type);

/* An output with an element for each row of `x`. */
void infer_per_row(plan *p, const view *out, const view *x);

/* x * scale + offset, or x / scale + offset, rounded to nearest even and saturated to the type of
 * `out`. The scale and the offset broadcast, and the offset may be null. */
void op_quantise(plan *p, const view *x, const view *scale, const view *offset, bool divides,
                 const view *out);

/* (x + offset) * scale, likewise. */
void op_dequantise(plan *p, const view *x, const view *scale, const view *offset, const view *out);

/* A float32 temporary, with size 1 along `axes`. */
const view *largest_magnitudes(plan *p, const view *x, axis_set axes);

/* Each row by a scale of its own, which maps its largest magnitude to the largest value of `out`.
 * With `offsets`, the row's range is mapped to the whole range of `out`. Both have an element a
 * row, in any shape. */
void op_quantise_rows(plan *p, const view *x, const view *out, const view *scales,
                      const view *offsets);

#endif
