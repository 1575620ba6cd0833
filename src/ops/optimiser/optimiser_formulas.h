/* The parts of an Adam step, and of an FTRL one. */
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

/* `scale` is the new sum of squares to the power, and `old_sum` the sum before this gradient. */
static inline real real_ftrl_linear(real linear, real grad, real weight, real old_sum, real scale,
                                    real power, real rate)
{
    return linear + grad - (scale - pow(old_sum, power)) / rate * weight;
}

static inline real real_ftrl_weight(real linear, real scale, real rate, real l1, real l2)
{
    real shrunk = (linear >= 0 ? l1 : -l1) - linear;
    return fabs(linear) > l1 ? shrunk / (scale / rate + 2 * l2) : 0;
}
