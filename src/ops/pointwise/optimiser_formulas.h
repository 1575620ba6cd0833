/* The parts of an Adam step. */
#include "kernels/real_math.h"

static inline real real_second_moment(real moment, real grad, real beta)
{
    return beta * moment + (1 - beta) * grad * grad;
}

static inline real real_adam_step(real weight, real first, real second, real decay, real step_size,
                                  real correction, real eps)
{
    return weight * decay - step_size * first / (sqrt(second) * correction + eps);
}
