/* What follows a product of integers. */
#include "kernels/real_math.h"

static inline real real_scale_sums(real sum, real column_scale, real row_scale, real shift)
{
    return sum * column_scale * row_scale + shift;
}

/* Whether packing this offset would give another than `packed`. */
static inline bool real_packs_otherwise(real offset, real packed)
{
    return smaller(larger(rint(offset), -256), 255) != packed;
}

static inline real real_requantise_sums(real sum, real scale, real offset)
{
    return smaller(larger(rint(sum * scale + offset), -128), 127);
}
