#include "ops/optimiser/optimiser.h"

#include "formulas/arithmetic.h"
#include "formulas/division.h"
#include "formulas/optimiser.h"
#include "formulas/sign.h"
#include "ops/pointwise/logic.h"

moments next_moments(plan *p, moments old, const view *grad, double beta1, double beta2,
                     moments out)
{
    const view *parts[] = {old.first, old.second, out.first, out.second};
    for (int i = 0; i < 4; i++)
        want_same_shape(p, parts[i], grad);
    moments exact = {dense_output(p, out.first, DT_F32), dense_output(p, out.second, DT_F32)};
    op_map(p, &formula_lerp, exact.first, old.first, grad, constant(p, 1 - beta1));
    op_map(p, &formula_second_moment, exact.second, old.second, grad, constant(p, beta2));
    op_copy(p, exact.first, out.first);
    op_copy(p, exact.second, out.second);
    return exact;
}

void op_adamw(plan *p, const adamw_settings *settings, const view *weight, const view *grad,
              const view *first, const view *second, const view *peak, const view *steps_taken)
{
    double step = scalar_real(scalar_in(p, steps_taken, 0)) + 1;
    if (settings->amsgrad)
        want_given(p, peak, "with amsgrad, the largest second moment");
    want_same_shape(p, grad, weight);
    grad = settings->maximize ? mapped(p, &formula_negate, grad) : grad;
    moments stored = {first, second};
    moments exact = next_moments(p, stored, grad, settings->beta1, settings->beta2, stored);
    const view *square = exact.second;
    if (settings->amsgrad) {
        square = mapped(p, &formula_maximum, peak, square);
        want_same_shape(p, peak, weight);
        op_copy(p, square, peak);
    } else {
        leave_untouched(p, peak);
    }
    op_map(p, &formula_adam_step, weight, weight, exact.first, square,
           constant(p, 1 - settings->rate * settings->weight_decay),
           constant(p, settings->rate / (1 - pow(settings->beta1, step))),
           constant(p, 1 / sqrt(1 - pow(settings->beta2, step))), constant(p, settings->eps));
}

void op_fused_adamw(plan *p, const adamw_settings *settings, const view_list *weights,
                    const view_list *grads, const view_list *firsts, const view_list *seconds,
                    const view_list *peaks, const view_list *steps, const view *grad_scale,
                    const view *found_inf)
{
    if (settings->amsgrad && !peaks)
        plan_refuse(p, "amsgrad is set, so maxExpAvgSqsRef must not be null");
    peaks = settings->amsgrad ? peaks : NULL;
    const view_list *lists[] = {weights, grads, firsts, seconds, peaks, steps};
    int64_t members = want_members(p, 6, lists);
    if (is_given(found_inf) && scalar_real(found_inf) == 1)
        return;
    for (int64_t i = 0; i < members; i++) {
        arena mark = p->memory;
        want_same_dtype(p, weights->items[i], weights->items[0]);
        want_same_dtype(p, steps->items[i], steps->items[0]);
        const view *grad = grads->items[i];
        if (is_given(grad_scale))
            grad = mapped(p, &formula_divide, grad, scalar_in(p, grad_scale, 0));
        op_adamw(p, settings, weights->items[i], grad, firsts->items[i], seconds->items[i],
                 peaks ? peaks->items[i] : NULL, steps->items[i]);
        plan_rewind(p, mark);
    }
}

static void sgd_step(plan *p, const sgd_settings *settings, const view *weight, const view *grad,
                     const view *velocity, const view *grad_scale)
{
    want_same_shape(p, grad, weight);
    if (is_given(grad_scale))
        op_map(p, &formula_divide, grad, grad, scalar_in(p, grad_scale, 0));
    grad = settings->maximize ? mapped(p, &formula_negate, grad) : grad;
    if (settings->weight_decay != 0)
        grad = mapped(p, &formula_add_scaled, grad, weight, constant(p, settings->weight_decay));
    if (velocity) {
        const view *momentum = constant(p, settings->momentum);
        const view *moving = grad;
        if (!settings->is_first_step) {
            moving = mapped(p, &formula_multiply, velocity, momentum);
            op_map(p, &formula_add_scaled, moving, moving, grad,
                   constant(p, 1 - settings->dampening));
        }
        want_same_shape(p, velocity, weight);
        op_copy(p, moving, velocity);
        grad = settings->nesterov ? mapped(p, &formula_add_scaled, grad, moving, momentum) : moving;
    }
    op_map(p, &formula_subtract_scaled, weight, weight, grad, constant(p, settings->rate));
}

void op_fused_sgd(plan *p, const sgd_settings *settings, const view_list *weights,
                  const view_list *grads, const view_list *velocities, const view *grad_scale)
{
    if (settings->nesterov && (settings->momentum == 0 || settings->dampening != 0))
        plan_refuse(p, "nesterov needs a momentum, and a dampening of 0");
    velocities = velocities && velocities->count > 0 ? velocities : NULL;
    if (settings->momentum != 0)
        want_given(p, velocities, "momentumBufferListOptionalRef");
    else if (velocities)
        plan_refuse(p, "momentum is 0, so %s must be null or empty", velocities->name);
    int64_t members = want_members(p, 3, (const view_list *[]){weights, grads, velocities});
    for (int64_t i = 0; i < members && !refused(p); i++) {
        arena mark = p->memory;
        want_same_dtype(p, weights->items[i], weights->items[0]);
        const view *velocity = velocities ? velocities->items[i] : NULL;
        if (velocities)
            want_given(p, velocity, "a member of momentumBufferListOptionalRef");
        sgd_step(p, settings, weights->items[i], grads->items[i], velocity, grad_scale);
        plan_rewind(p, mark);
    }
}

void op_adam(plan *p, const adam_arguments *call)
{
    want_same_shape(p, call->grad, call->var);
    double beta1 = scalar_real(call->beta1);
    moments exact = next_moments(p, (moments){call->m, call->v}, call->grad, beta1,
                                 scalar_real(call->beta2), (moments){call->m_out, call->v_out});
    if (call->use_nesterov)
        exact.first = mapped(p, &formula_lerp, exact.first, call->grad, constant(p, 1 - beta1));
    double rate = scalar_real(call->lr) * sqrt(1 - scalar_real(call->beta2_power)) /
                  (1 - scalar_real(call->beta1_power));
    op_map(p, &formula_adam_step, call->var_out, call->var, exact.first, exact.second,
           constant(p, 1), constant(p, rate), constant(p, 1), scalar_in(p, call->epsilon, 0));
}

void op_ema_adam(plan *p, const ema_adam_arguments *call)
{
    const view *weight = call->var_ref;
    const view *grad = call->grad;
    want_same_shape(p, grad, weight);
    want_same_shape(p, call->s_ref, weight);
    if (call->mode == 0)
        grad = mapped(p, &formula_add_scaled, grad, weight, constant(p, call->weight_decay));
    moments stored = {call->m_ref, call->v_ref};
    moments exact = next_moments(p, stored, grad, call->beta1, call->beta2, stored);
    double step = scalar_real(scalar_in(p, call->step, 0));
    double first_bias = call->bias_correction ? 1 - pow(call->beta1, step) : 1;
    double second_bias = call->bias_correction ? 1 - pow(call->beta2, step) : 1;
    const view *moved = dense_output(p, weight, DT_F32);
    op_map(p, &formula_adam_step, moved, weight, exact.first, exact.second,
           constant(p, call->mode == 1 ? 1 - call->lr * call->weight_decay : 1),
           constant(p, call->lr / first_bias), constant(p, 1 / sqrt(second_bias)),
           constant(p, call->eps));
    op_copy(p, moved, weight);
    op_map(p, &formula_lerp, call->s_ref, moved, call->s_ref, constant(p, call->ema_decay));
}

void op_ftrl(plan *p, const ftrl_arguments *call)
{
    const view *weight = call->var_ref;
    want_same_shape(p, call->grad, weight);
    want_same_shape(p, call->accum_ref, weight);
    want_same_shape(p, call->linear_ref, weight);
    const view *rate = scalar_in(p, call->lr, 0);
    const view *power = constant(p, -scalar_real(call->lr_power));
    const view *sum =
        mapped(p, &formula_add_product, call->accum_ref, call->grad, call->grad, constant(p, 1));
    const view *scale = mapped(p, &formula_power, sum, power);
    const view *linear = mapped(p, &formula_ftrl_linear, call->linear_ref, call->grad, weight,
                                call->accum_ref, scale, power, rate);
    op_map(p, &formula_ftrl_weight, weight, linear, scale, rate, scalar_in(p, call->l1, 0),
           scalar_in(p, call->l2, 0));
    op_copy(p, sum, call->accum_ref);
    op_copy(p, linear, call->linear_ref);
}

void op_unscale(plan *p, const view *grad, const view *found_inf, const view *inverse_scale)
{
    if (holds_flag(p, mapped(p, &formula_is_finite, grad), false))
        op_fill(p, 1, found_inf);
    op_map(p, &formula_multiply, grad, grad, scalar_in(p, inverse_scale, 0));
}

void op_update_scale(plan *p, const view *scale, const view *tracker, const view *found_inf,
                     double growth, double backoff, int64_t interval, const view *new_scale,
                     const view *new_tracker)
{
    want_elements(p, new_scale, 1);
    want_elements(p, new_tracker, 1);
    double value = scalar_real(scale);
    int64_t clean_steps = scalar_integer(tracker) + 1;
    if (scalar_real(found_inf) != 0) {
        value *= backoff;
        clean_steps = 0;
    } else if (clean_steps == interval) {
        /* In float32 whatever the type, so a float16 scale may grow to infinity. */
        value = isfinite((float)(value * growth)) ? value * growth : value;
        clean_steps = 0;
    }
    op_fill(p, value, new_scale);
    op_fill(p, (double)clean_steps, new_tracker);
}
