#include "legacy/types/optimisers.h"

#include <math.h>

#include "formulas/arithmetic.h"
#include "formulas/optimiser.h"

static double number(plan *p, const view *v)
{
    want_elements(p, v, 1);
    return refused(p) ? 0 : scalar_real(v);
}

void adam(plan *p, const adam_arguments *call)
{
    const view *const numbers[] = {call->beta1_power, call->beta2_power, call->lr,
                                   call->beta1,       call->beta2,       call->epsilon};
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++)
        want_elements(p, numbers[i], 1);
    want_dtype(p, call->var, FLOATS);
    if (!refused(p))
        op_adam(p, call);
}

static void decaying_step(plan *p, const adam_arguments *call, double grad_scale, const view *decay,
                          double step_size, double correction)
{
    want_dtype(p, call->var, FLOATS);
    want_same_shape(p, call->grad, call->var);
    const view *grad = mapped(p, &formula_multiply, call->grad, constant(p, grad_scale));
    moments exact = next_moments(p, (moments){call->m, call->v}, grad, number(p, call->beta1),
                                 number(p, call->beta2), (moments){call->m_out, call->v_out});
    op_map(p, &formula_adam_step, call->var_out, call->var, exact.first, exact.second,
           constant(p, 1 - number(p, call->lr) * number(p, decay)), constant(p, step_size),
           constant(p, correction), constant(p, number(p, call->epsilon)));
}

void adamw(plan *p, const adam_arguments *call, const view *decay, bool maximize)
{
    double first_bias = 1 - number(p, call->beta1_power) * number(p, call->beta1);
    double second_bias = 1 - number(p, call->beta2_power) * number(p, call->beta2);
    decaying_step(p, call, maximize ? -1 : 1, decay, number(p, call->lr) / first_bias,
                  1 / sqrt(second_bias));
}

void bert_adam(plan *p, const adam_arguments *call, const view *max_norm, const view *norm,
               const view *decay, const view *step_size, const char *mode)
{
    if (want_choice(p, "adam_mode", mode, "adam|mbart_adam") == 0) {
        double divisor = number(p, max_norm) > 0 ? fmax(number(p, norm), 1) : 1;
        decaying_step(p, call, 1 / divisor, decay, number(p, call->lr), 1);
    } else if (want_given(p, step_size, "step_size")) {
        decaying_step(p, call, 1, decay, number(p, step_size), 1);
    }
}

bool want_signs(plan *p, const view *packed, const view *signs, int64_t rows)
{
    want_dtype(p, packed, ONLY(DT_U8));
    want_dtype(p, signs, FLOATS);
    want_range(p, "size", rows, 1, INT64_MAX);
    return !refused(p);
}
