/* What the fixpipe does to sums on their way out of L0C: ReLU, scaling and narrowing. */
#ifndef ACLSHIM_CORES_CUBE_CONVERSION_H
#define ACLSHIM_CORES_CUBE_CONVERSION_H

#include "cores/core.h"

typedef struct conversion {
    dtype from; /* float or int32 */
    dtype to;
    bool relu;
    /* The scale words, which conversion_scales says are needed: one, or one for each column. */
    const uint64_t *words;
    bool per_column;
} conversion;

/* From int32 to half, and from either to 8 bits. */
static inline bool conversion_scales(dtype from, dtype to)
{
    return dtype_bits(to) == 8 || (from == DT_I32 && to == DT_F16);
}

/* Fails on a pair of types that the fixpipe lacks, and reports a bad word among `columns`. */
void check_conversion(core *self, const conversion *how, int64_t columns);

/* Converts `count` consecutive sums of a row, the first of which is in `column`. */
void convert_sums(const conversion *how, void *to, const void *sums, int64_t column, int64_t count);

#endif
