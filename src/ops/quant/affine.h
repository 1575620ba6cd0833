/* Quantising with scales that the caller gives. */
#ifndef ACLSHIM_OPS_QUANT_AFFINE_H
#define ACLSHIM_OPS_QUANT_AFFINE_H

#include "ops/quant/quantise.h"

void op_ascend_quantise(plan *p, const view *x, const view *scale, const view *offset, bool squares,
                        const char *rounding, int64_t type, int64_t dim, const view *out);
void op_ascend_dequantise(plan *p, const view *x, const view *scale, const view *offset,
                          int64_t type, bool squares, const view *out);
void op_quantise_along(plan *p, const view *x, const view *scale, const view *zero, dtype type,
                       int64_t dim, const view *out);
void op_fake_quantise(plan *p, const view *x, const view *scale, const view *zero, int64_t dim,
                      bool enabled, int64_t low, int64_t high, const view *out, const view *mask);

/* x * scales + offset, where consecutive rows share a row of `scales`. */
void op_quantise_groups(plan *p, const view *x, const view *scales, const view *totals,
                        const view *offset, int64_t type, const view *out);

#endif
