/* Eight flags to a byte, the earliest in the lowest bit. */
#ifndef ACLSHIM_OPS_POINTWISE_BITS_H
#define ACLSHIM_OPS_POINTWISE_BITS_H

#include "ops/operator.h"

/* A uint8 for each element of `model`, which is zero where its bit is. There must be enough. */
const view *unpacked_bits(plan *p, const view *packed, const view *model);

/* A bit is 1 for an element that is at least 0, and unpacks as 1 or -1. `out` has `rows` rows. */
void op_pack_signs(plan *p, const view *self, int64_t rows, const view *out);
void op_unpack_signs(plan *p, const view *self, int64_t rows, dtype type, const view *out);

#endif
