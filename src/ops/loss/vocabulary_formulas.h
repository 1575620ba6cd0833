#include "kernels/real_math.h"

static inline real real_share_of_exponentials(real logit, real largest, real total)
{
    return exp(logit - largest) / total;
}
