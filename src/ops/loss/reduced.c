#include "ops/loss/reduced.h"

#include "formulas/arithmetic.h"

void op_reduce_losses(plan *p, term_list losses, int64_t reduction, double count, const view *out)
{
    const view *model = shape_of_terms(p, losses);
    if (reduction == REDUCTION_NONE) {
        const view *const *in = losses.inputs;
        want_same_shape(p, out, model);
        if (losses.rule)
            map_truncating(p, losses.rule, out, in[0], in[1], in[2], in[3]);
        else
            op_copy(p, in[0], out);
        return;
    }
    if (dtype_in(out->dtype, INTEGRAL))
        infer_dtype(p, out, DT_F32);
    infer_shape(p, out, 0, NULL);
    want_elements(p, out, 1);
    double total = scalar_real(summed_terms(p, losses, axes_from(model, 0)));
    op_fill(p, reduction == REDUCTION_MEAN ? total / count : total, out);
}

void op_loss(plan *p, term_list losses, int64_t reduction, const view *out)
{
    op_reduce_losses(p, losses, reduction, (double)element_count(shape_of_terms(p, losses)), out);
}

void op_scalar_loss(plan *p, term_list losses, int64_t reduction, const view *out)
{
    op_loss(p, losses, reduction, out);
    if (reduction != REDUCTION_NONE)
        want_rank(p, out, 0, 0);
}

void op_divergence(plan *p, term_list losses, int64_t reduction, const view *out)
{
    if (reduction == REDUCTION_BATCH_MEAN)
        op_reduce_losses(p, losses, REDUCTION_MEAN, (double)size_at(shape_of_terms(p, losses), 0),
                         out);
    else
        op_loss(p, losses, reduction, out);
}

const view *loss_gradient(plan *p, const view *grad, int64_t reduction, const view *model)
{
    if (element_count(grad) == 1 && grad->rank > model->rank)
        grad = view_try_reshape(p, grad, 0, NULL);
    if (reduction != REDUCTION_MEAN)
        return grad;
    return mapped(p, &formula_divide, grad, constant_integer(p, element_count(model)));
}

void op_divergence_backward(plan *p, const view *grad, const view *x, const view *target,
                            int64_t reduction, bool is_log, bool by_target, const view *out)
{
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_broadcast(p, 2, (const view *[]){x, target}, shape);
    want_same_shape(p, out, by_target ? target : x);
    x = view_expand(p, x, rank, shape);
    if (reduction == REDUCTION_BATCH_MEAN)
        grad = mapped(p, &formula_divide, grad, constant_integer(p, size_at(x, 0)));
    grad = loss_gradient(p, grad, reduction == REDUCTION_BATCH_MEAN ? REDUCTION_SUM : reduction, x);
    grad = view_expand(p, grad, rank, shape);
    const view *flag = constant(p, is_log);
    op_sum_terms_to(p,
                    by_target
                        ? (term_list){&formula_divergence_target_backward, {grad, x, target, flag}}
                        : (term_list){&formula_divergence_backward, {grad, target, flag}},
                    out);
}

void op_logit_entropy_backward(plan *p, const logit_entropy_arguments *call, bool by_target)
{
    const view *x = call->self;
    want_same_shape(p, call->target, x);
    const view *grad = loss_gradient(p, call->grad_output, call->reduction, call->out);
    const view *weight = weight_or_one(p, call->weight, x);
    const view *positive = weight_or_one(p, call->pos_weight, x);
    if (by_target)
        op_map(p, &formula_logit_entropy_target_backward, call->out, grad, x, weight, positive);
    else
        op_map(p, &formula_logit_entropy_backward, call->out, grad, x, call->target, weight,
               positive);
}

void op_loss_by_rows(plan *p, term_list losses, int64_t reduction, const view *out)
{
    if (reduction == REDUCTION_NONE) {
        op_loss(p, losses, reduction, out);
        return;
    }
    const view *model = shape_of_terms(p, losses);
    axis_set rows = AXIS(want_axis(p, model, 0));
    const view *kept = want_reduced(p, out, model, rows, false);
    const view *totals = summed_terms(p, losses, rows);
    map_as(p, &formula_divide, totals->dtype, kept, totals,
           constant_integer(p, reduction == REDUCTION_MEAN ? size_at(model, 0) : 1));
}

const view *weight_or_one(plan *p, const view *weight, const view *x)
{
    want_expandable(p, weight, x);
    return weight ? weight : constant(p, 1);
}
