#include "ops/pointwise/optimiser.h"

#include "formulas/arithmetic.h"
#include "formulas/optimiser.h"
#include "formulas/sign.h"
#include "ops/pointwise/logic.h"

void op_adamw(plan *p, const adamw_settings *settings, const view *weight, const view *grad,
              const view *first, const view *second, const view *peak, const view *steps_taken)
{
    double step = scalar_real(scalar_in(p, steps_taken, 0)) + 1;
    if (settings->amsgrad)
        want_given(p, peak, "with amsgrad, the largest second moment");
    want_same_shape(p, grad, weight);
    want_same_shape(p, first, weight);
    want_same_shape(p, second, weight);
    /* The step uses the moments before they are rounded to a 16-bit type. */
    const view *mean = dense_output(p, first, wide_float(weight));
    const view *square = dense_output(p, second, wide_float(weight));
    grad = settings->maximize ? mapped(p, &formula_negate, grad) : grad;
    op_map(p, &formula_lerp, mean, first, grad, constant(p, 1 - settings->beta1));
    op_map(p, &formula_second_moment, square, second, grad, constant(p, settings->beta2));
    op_copy(p, mean, first);
    op_copy(p, square, second);
    if (settings->amsgrad) {
        square = mapped(p, &formula_maximum, peak, square);
        want_same_shape(p, peak, weight);
        op_copy(p, square, peak);
    } else {
        leave_untouched(p, peak);
    }
    op_map(p, &formula_adam_step, weight, weight, mean, square,
           constant(p, 1 - settings->rate * settings->weight_decay),
           constant(p, settings->rate / (1 - pow(settings->beta1, step))),
           constant(p, 1 / sqrt(1 - pow(settings->beta2, step))), constant(p, settings->eps));
}

void op_fused_adamw(plan *p, const adamw_settings *settings, const view_list *weights,
                    const view_list *grads, const view_list *firsts, const view_list *seconds,
                    const view_list *peaks, const view_list *steps, const view *grad_scale,
                    const view *found_inf)
{
    peaks = settings->amsgrad ? peaks : NULL;
    const view_list *lists[] = {weights, grads, firsts, seconds, peaks, steps};
    int64_t members = want_members(p, 6, lists);
    if (is_given(found_inf) && scalar_real(found_inf) == 1)
        return;
    for (int64_t i = 0; i < members; i++) {
        arena mark = p->memory;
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
        const view *velocity = velocities ? velocities->items[i] : NULL;
        if (velocities)
            want_given(p, velocity, "a member of momentumBufferListOptionalRef");
        sgd_step(p, settings, weights->items[i], grads->items[i], velocity, grad_scale);
        plan_rewind(p, mark);
    }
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
        const view *grown = dense_input(p, constant(p, value * growth), new_scale->dtype);
        value = isfinite(scalar_real(grown)) ? value * growth : value;
        clean_steps = 0;
    }
    op_fill(p, value, new_scale);
    op_fill(p, (double)clean_steps, new_tracker);
}
