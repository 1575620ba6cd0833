/* The 64-bit scales of quantised products: a float in bits 0 to 31, a signed offset in bits 37 to
 * 45, and a 1 in bit 46. */
#ifndef ACLSHIM_OPS_MATMUL_PACKED_SCALES_H
#define ACLSHIM_OPS_MATMUL_PACKED_SCALES_H

#include "ops/operator.h"

bool is_packed_scale(const view *scales);

/* The floats of packed scales. Scales of another type, and null, are returned as they are. */
const view *unpacked_scales(plan *p, const view *scales);

/* Their offsets, which are 0 for scales that are not packed. */
const view *unpacked_offsets(plan *p, const view *scales);

/* A scale keeps 19 bits: it is cut short, or with `round_mode` 1 rounded to the nearest. */
void op_pack_scales(plan *p, const view *scale, const view *offset, int64_t round_mode,
                    const view *out);

/* The first `count` of scales that are padded to a multiple of 16. */
const view *without_padding(plan *p, const view *scales, int64_t count);

#endif
