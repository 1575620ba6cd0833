#include "kernels/real_math.h"

static inline real real_one_hot(real index, real position, real on, real off)
{
    return index == position ? on : off;
}

static inline int64_t int_one_hot(int64_t index, int64_t position, int64_t on, int64_t off)
{
    return index == position ? on : off;
}
