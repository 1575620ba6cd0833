#include "ops/norm/modulation.h"

#include "formulas/arithmetic.h"
#include "formulas/norm.h"
#include "ops/norm/rules.h"
#include "ops/reduce/reduce.h"

void op_scale(plan *p, const view *x, const view *scale, const view *bias, int64_t dim,
              int64_t count, bool uses_count, const view *out)
{
    int first = want_axis(p, x, dim);
    want_same_shape(p, bias, scale);
    want_same_shape(p, out, x);
    if (!uses_count)
        count = element_count(scale) == 1 ? 0 : scale->rank;
    else if (count == -1)
        count = x->rank - first;
    want_range(p, "the number of scaled axes", count, 0, x->rank - first);
    if (refused(p))
        return;
    if (count > 0)
        want_shape(p, scale, (int)count, x->shape + first);
    int64_t shape[VIEW_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        shape[axis] = axis >= first && axis < first + count ? x->shape[axis] : 1;
    scale = reshaped_input(p, scale, x->rank, shape);
    if (bias)
        op_map(p, &formula_affine, out, x, scale, reshaped_input(p, bias, x->rank, shape));
    else
        op_map(p, &formula_multiply, out, x, scale);
}

/* With an axis of size 1 for the tokens, if it has none. */
static const view *for_all_tokens(plan *p, const view *v, const view *x)
{
    want_rank(p, x, 2, OPERATOR_MAX_RANK);
    if (!v || refused(p))
        return v;
    if (v->rank == x->rank - 1)
        v = view_unsqueeze(p, v, v->rank - 1);
    const view *row = temporary_reduced(p, x->dtype, x, AXIS(x->rank - 2));
    want_shape(p, v, row->rank, row->shape);
    return v;
}

static const view *factor_of(plan *p, const view *scale, const view *x)
{
    const view *one = constant(p, 1);
    return scale ? mapped(p, &formula_add, for_all_tokens(p, scale, x), one) : one;
}

void op_modulate(plan *p, const view *x, const view *scale, const view *shift, const view *out)
{
    op_map(p, &formula_affine, out, x, factor_of(p, scale, x),
           shift ? for_all_tokens(p, shift, x) : constant(p, 0));
}

void op_modulate_backward(plan *p, const view *grad, const view *x, const view *scale,
                          const view *shift, norm_gradients out)
{
    want_same_shape(p, grad, x);
    leave_untouched(p, shift);
    infer_shape_of(p, out.gamma, scale);
    infer_shape_of(p, out.beta, shift);
    /* The vendor's kernel and page leave out the 1 that the forward operator adds. */
    op_map(p, &formula_multiply, out.x, grad, scale ? for_all_tokens(p, scale, x) : constant(p, 1));
    if (!scale)
        leave_untouched(p, out.gamma);
    else if (want_given(p, out.gamma, "grad_scale"))
        op_sum_to(p, mapped(p, &formula_multiply, grad, x), for_all_tokens(p, out.gamma, x));
    if (!shift)
        leave_untouched(p, out.beta);
    else if (want_given(p, out.beta, "grad_shift"))
        op_sum_to(p, grad, for_all_tokens(p, out.beta, x));
}

void op_adaptive_layer_norm(plan *p, const view *x, const view *scale, const view *shift,
                            const view *gamma, const view *beta, double epsilon, const view *out,
                            norm_statistics statistics)
{
    int64_t width = size_at(x, -1);
    want_shape(p, gamma, 1, &width);
    want_shape(p, beta, 1, &width);
    want_weight_dtype(p, gamma, x);
    want_weight_dtype(p, beta, x);
    const view *normalised = temporary_like(p, DT_F32, x);
    op_normalise(p, x, AXIS(want_axis(p, x, -1)), gamma, beta, epsilon, true, normalised,
                 statistics);
    op_modulate(p, normalised, scale, shift, out);
}

void op_adaptive_layer_norm_backward(plan *p, const adaptive_gradient_arguments *call)
{
    const view *x = call->input;
    const view *grad = call->grad_out;
    const view *model = call->weight ? call->weight : call->bias;
    int64_t width = size_at(x, -1);
    want_size(p, x, -1, call->normalized_shape->items[0]);
    want_same_shape(p, grad, x);
    const view *vectors[] = {call->weight, call->bias, call->grad_weight_out, call->grad_bias_out};
    for (int i = 0; i < 4; i++) {
        want_shape(p, vectors[i], 1, &width);
        want_same_dtype(p, vectors[i], model ? model : x);
    }
    want_weight_dtype(p, model, x);
    want_same_shape(p, call->mean, temporary_reduced(p, x->dtype, x, AXIS(x->rank - 1)));
    want_same_shape(p, call->rstd, call->mean);
    want_same_shape(p, call->grad_scale_out, call->scale);
    want_same_shape(p, call->grad_shift_out, call->shift);
    for_all_tokens(p, call->shift, x);
    leave_untouched(p, call->shift);
    if (call->grad_scale_out) {
        const view *terms = mapped(p, &formula_standardise, x, call->mean, call->rstd,
                                   call->weight ? call->weight : constant(p, 1),
                                   call->bias ? call->bias : constant(p, 0));
        op_map(p, &formula_multiply, terms, terms, grad);
        op_sum_to(p, terms, for_all_tokens(p, call->grad_scale_out, x));
    }
    if (call->grad_shift_out)
        op_sum_to(p, grad, for_all_tokens(p, call->grad_shift_out, x));
    op_normalise_backward(
        p, mapped(p, &formula_multiply, grad, factor_of(p, call->scale, x)), x, AXIS(x->rank - 1),
        call->weight, (norm_statistics){call->mean, call->rstd, NULL},
        (norm_gradients){call->grad_input_out, call->grad_weight_out, call->grad_bias_out});
}
