#include "ops/activation/activation.h"

#include "ops/pointwise/arithmetic.h"
#include "ops/pointwise/scalars.h"
#include "ops/reduce/reduce.h"

activation gelu_form(int64_t approximate)
{
    if (approximate == 1)
        return (activation){&formula_gelu_tanh, &formula_gelu_tanh_backward};
    return (activation){&formula_gelu, &formula_gelu_backward};
}

const view *channel_slopes(plan *p, const view *self, const view *weight)
{
    int64_t channels = element_count(weight);
    if (channels != 1)
        want_elements(p, weight, size_at(self, 1));
    int64_t shape[VIEW_MAX_RANK];
    for (int axis = 0; axis < self->rank; axis++)
        shape[axis] = axis == 1 ? channels : 1;
    return reshaped_input(p, weight, self->rank, shape);
}

void op_prelu_backward(plan *p, const view *grad, const view *self, const view *weight,
                       const view *grad_input, const view *grad_weight)
{
    const view *slopes = channel_slopes(p, self, weight);
    const view *sums = temporary_like(p, wide_float(self), slopes);
    op_sum_to(p, mapped(p, &formula_slope_gradient, grad, self), sums);
    op_map(p, &formula_leaky_relu_backward, grad_input, grad, self, slopes);
    int64_t channels = element_count(weight);
    if (channels == 1)
        want_same_shape(p, grad_weight, weight);
    else
        want_shape(p, grad_weight, 1, &channels);
    copy_reshaped(p, sums, grad_weight);
}

void op_hardtanh(plan *p, const view *self, const view *low, const view *high, const view *out)
{
    want_dtype(p, low, FLOATS | SIGNED | ONLY(DT_U8));
    want_dtype(p, high, FLOATS | SIGNED | ONLY(DT_U8));
    if (scalar_real(low) > scalar_real(high))
        plan_refuse(p, "%s is %g, which is above %s", low->name, scalar_real(low), high->name);
    op_map(p, &formula_clamp, out, self, scalar_as(p, low, self->dtype),
           scalar_as(p, high, self->dtype));
}

void op_celu(plan *p, const view *self, const view *alpha, const view *out)
{
    if (scalar_real(alpha) == 0)
        plan_refuse(p, "alpha is 0, and the formula divides by it");
    op_map(p, &formula_celu, out, self, alpha);
}

/* With a negative slope, the result no longer tells which side the input was on. */
static void want_invertible(plan *p, const view *slope, bool is_result)
{
    if (is_result && scalar_real(slope) < 0) {
        plan_refuse(p, "%s is %g, but must not be negative when the result is given for the input",
                    slope->name, scalar_real(slope));
    }
}

void op_elu_backward(plan *p, const view *grad, const view *alpha, const view *scale,
                     const view *input_scale, bool is_result, const view *saved, const view *out)
{
    want_invertible(p, alpha, is_result);
    op_map(p, is_result ? &formula_elu_result_backward : &formula_elu_backward, out, grad, saved,
           alpha, scale, input_scale);
}

void op_leaky_relu_backward(plan *p, const view *grad, const view *saved, const view *slope,
                            bool is_result, const view *out)
{
    want_invertible(p, slope, is_result);
    op_map(p, &formula_leaky_relu_backward, out, grad, saved, slope);
}

void op_add_relu(plan *p, const view *self, const view *other, const view *alpha, const view *out)
{
    op_add(p, self, other, alpha, out);
    op_map(p, &formula_relu, out, out);
}

void op_gelu_backward(plan *p, const view *grad, const view *self, int64_t approximate,
                      const view *out)
{
    want_promotion_in(p, grad, self, FLOATS);
    want_dtype(p, out, ONLY(dtype_promote(grad->dtype, self->dtype)));
    op_map(p, gelu_form(approximate).backward, out, grad, self);
}

void op_relu_backward_by_mask(plan *p, const view *grad, const view *mask, const view *out)
{
    want_same_shape(p, out, grad);
    map_as(p, &formula_choose, grad->dtype, out, shaped_as(p, mask, grad), grad,
           constant_integer(p, 0));
}
