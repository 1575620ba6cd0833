#include "ops/norm/batch.h"

#include "formulas/arithmetic.h"
#include "formulas/division.h"
#include "formulas/norm.h"
#include "ops/formats/labels.h"
#include "ops/reduce/terms.h"

static axis_set all_but_channels(const view *x)
{
    return axes_from(x, 0) & ~AXIS(1);
}

/* A vector, shaped to broadcast along the channels of `x`; NULL if it is not given. */
static const view *by_channel(plan *p, const view *v, const view *x)
{
    int64_t channels = size_at(x, 1);
    if (!v || (element_count(v) == 0 && channels > 0))
        return NULL;
    want_shape(p, v, 1, &channels);
    for (int axis = 2; axis < x->rank; axis++)
        v = view_unsqueeze(p, v, v->rank);
    return view_with_rank(p, v, x->rank);
}

static const view *by_channel_or(plan *p, const view *v, const view *x, double absent)
{
    const view *given = by_channel(p, v, x);
    return given ? given : constant(p, absent);
}

static const view *running_rstd(plan *p, const view *variance, const view *x, double epsilon)
{
    return mapped(p, &formula_rstd_of, by_channel_or(p, variance, x, 1), constant(p, epsilon));
}

static void update_running(plan *p, const view *x, batch_weights weights, double momentum,
                           const view *mean, const view *variance, double count)
{
    const view *running = by_channel(p, weights.running_mean, x);
    if (running)
        op_map(p, &formula_lerp, running, running, mean, constant(p, momentum));
    running = by_channel(p, weights.running_variance, x);
    const view *unbiased = mapped(p, &formula_multiply, variance, constant(p, count / (count - 1)));
    if (running)
        op_map(p, &formula_lerp, running, running, unbiased, constant(p, momentum));
}

void op_batch_norm(plan *p, const view *x, batch_weights weights, bool training, double momentum,
                   double epsilon, const view *y, const view *saved_mean,
                   const view *saved_variance)
{
    axis_set axes = all_but_channels(x);
    want_same_shape(p, y, x);
    if (!training) {
        leave_untouched(p, saved_mean);
        leave_untouched(p, saved_variance);
        leave_unwritten(p, weights.running_mean);
        leave_unwritten(p, weights.running_variance);
        map_as(p, &formula_standardise, wide_float(x), y, x,
               by_channel_or(p, weights.running_mean, x, 0),
               running_rstd(p, weights.running_variance, x, epsilon),
               by_channel_or(p, weights.gamma, x, 1), by_channel_or(p, weights.beta, x, 0));
        return;
    }
    want_given(p, saved_mean, "in training, saveMean");
    want_given(p, saved_variance, "in training, saveInvstd");
    norm_statistics batch = {.mean = temporary_reduced(p, wide_float(x), x, axes),
                             .variance = temporary_reduced(p, wide_float(x), x, axes)};
    op_normalise(p, x, axes, by_channel(p, weights.gamma, x), by_channel(p, weights.beta, x),
                 epsilon, true, y, batch);
    op_copy(p, batch.mean, by_channel(p, saved_mean, x));
    op_copy(p, batch.variance, by_channel(p, saved_variance, x));
    if (is_given(x)) {
        update_running(p, x, weights, momentum, batch.mean, batch.variance,
                       (double)element_count_over(x, axes));
    } else {
        op_fill(p, 0, saved_mean);
    }
}

void op_batch_norm_backward(plan *p, const view *grad, const view *x, batch_weights weights,
                            const view *saved_mean, const view *saved_variance, bool training,
                            double epsilon, norm_gradients out)
{
    axis_set axes = all_but_channels(x);
    const view *statistics[2][2] = {{weights.running_mean, weights.running_variance},
                                    {saved_mean, saved_variance}};
    for (int i = 0; i < 2; i++) {
        by_channel(p, statistics[!training][i], x);
        leave_untouched(p, statistics[!training][i]);
    }
    const view *kept = temporary_reduced(p, wide_float(x), x, axes);
    norm_statistics used = {kept, temporary_like(p, kept->dtype, kept), NULL};
    op_copy(p, by_channel_or(p, statistics[training][0], x, 0), used.mean);
    op_copy(p, running_rstd(p, statistics[training][1], x, epsilon), used.rstd);
    const view *gamma = by_channel(p, weights.gamma, x);
    norm_gradients shaped = {training ? out.x : NULL, by_channel(p, out.gamma, x),
                             by_channel(p, out.beta, x)};
    op_normalise_backward(p, grad, x, axes, gamma, used, shaped);
    const view *scale = gamma ? mapped(p, &formula_multiply, used.rstd, gamma) : used.rstd;
    if (!training)
        op_map(p, &formula_multiply, out.x, grad, scale);
}

void op_batch_norm_of_sums(plan *p, const view *x, const view *sum, const view *sum_of_squares,
                           batch_weights weights, double momentum, double epsilon, const view *y,
                           const view *mean, const view *variance)
{
    double count = (double)element_count_over(x, all_but_channels(x));
    const view *centre =
        mapped(p, &formula_divide, by_channel_or(p, sum, x, 0), constant(p, count));
    const view *spread = mapped(p, &formula_variance_of, by_channel_or(p, sum_of_squares, x, 0),
                                constant(p, count), centre);
    want_same_shape(p, y, x);
    map_as(p, &formula_standardise, wide_float(x), y, x, centre,
           mapped(p, &formula_rstd_of, spread, constant(p, epsilon)),
           by_channel_or(p, weights.gamma, x, 1), by_channel_or(p, weights.beta, x, 0));
    op_copy(p, centre, by_channel(p, mean, x));
    op_copy(p, spread, by_channel(p, variance, x));
    update_running(p, x, weights, momentum, centre, spread, count);
}

void op_batch_input_gradient(plan *p, const view *grad, const view *x, const view *gamma,
                             const view *mean, const view *variance, double epsilon,
                             norm_gradients gradients)
{
    want_same_shape(p, grad, x);
    want_same_shape(p, gradients.x, x);
    const view *rstd = running_rstd(p, variance, x, epsilon);
    map_as(p, &formula_batch_gradient, wide_float(x), gradients.x, grad, x,
           by_channel_or(p, mean, x, 0), rstd, by_channel_or(p, gamma, x, 1),
           by_channel_or(p, gradients.beta, x, 0),
           mapped(p, &formula_divide, by_channel_or(p, gradients.gamma, x, 0), rstd),
           constant(p, (double)element_count_over(x, all_but_channels(x))));
}

void op_batch_statistics(plan *p, const view *x, double epsilon, const view *mean, const view *rstd)
{
    op_normalise(p, x, all_but_channels(x), NULL, NULL, epsilon, true, NULL,
                 (norm_statistics){by_channel(p, mean, x), by_channel(p, rstd, x), NULL});
}

void op_batch_sums(plan *p, const view *x, const view *sum, const view *sum_of_squares)
{
    /* Of the batch norms, a 910B heeds the label only here. */
    if (has_channels_last(x))
        x = view_move_axis(p, x, 3, 1);
    axis_set axes = all_but_channels(x);
    op_sum(p, x, axes, by_channel(p, sum, x));
    op_sum_terms_to(p, (term_list){&formula_square, {x}}, by_channel(p, sum_of_squares, x));
}

void op_batch_apply(plan *p, const view *x, const view *gamma, const view *beta, const view *mean,
                    const view *rstd, const view *y)
{
    infer_dtype(p, y, x->dtype);
    op_map(p, &formula_standardise, y, x, by_channel(p, mean, x), by_channel(p, rstd, x),
           by_channel_or(p, gamma, x, 1), by_channel_or(p, beta, x, 0));
}

void op_batch_pool_statistics(plan *p, const view *x, norm_statistics each, const view *counts,
                              batch_weights weights, double momentum, double epsilon,
                              norm_statistics pooled)
{
    want_shape(p, each.mean, 2, (int64_t[]){size_at(counts, 0), size_at(x, 1)});
    want_same_shape(p, each.rstd, each.mean);
    counts = view_unsqueeze(p, counts, 1);
    const view *total = summed(p, counts, AXIS(0));
    const view *mean = summed(p, mapped(p, &formula_multiply, each.mean, counts), AXIS(0));
    op_map(p, &formula_divide, mean, mean, total);
    const view *squares = mapped(p, &formula_pooled_squares, each.mean, each.rstd, counts, mean,
                                 constant(p, epsilon));
    const view *variance = mapped(p, &formula_divide, summed(p, squares, AXIS(0)), total);
    mean = by_channel(p, view_select(p, mean, 0, 0), x);
    variance = by_channel(p, view_select(p, variance, 0, 0), x);
    op_copy(p, mean, by_channel(p, pooled.mean, x));
    op_map(p, &formula_rstd_of, by_channel(p, pooled.rstd, x), variance, constant(p, epsilon));
    update_running(p, x, weights, momentum, mean, variance, scalar_real(total));
}

void op_batch_pool_sums(plan *p, const view *sums, const view *squares, const view *counts,
                        batch_weights weights, double momentum, double epsilon,
                        norm_statistics pooled)
{
    want_same_shape(p, squares, sums);
    want_shape(p, counts, 1, sums->shape);
    want_shape(p, weights.running_mean, 1, &sums->shape[1]);
    want_shape(p, weights.running_variance, 1, &sums->shape[1]);
    const view *total = summed(p, dense_input(p, counts, DT_F32), AXIS(0));
    const view *mean = mapped(p, &formula_divide, summed(p, sums, AXIS(0)), total);
    const view *variance = mapped(p, &formula_divide, summed(p, squares, AXIS(0)), total);
    op_map(p, &formula_subtract_scaled, variance, variance, mean, mean);
    op_copy(p, mean, by_channel(p, pooled.mean, sums));
    op_map(p, &formula_rstd_of, by_channel(p, pooled.rstd, sums), variance, constant(p, epsilon));
    update_running(p, sums, weights, momentum, mean, variance, scalar_real(total));
}

void op_batch_gradient_sums(plan *p, const view *grad, const view *x, norm_statistics saved,
                            const bool wanted[4], const view *const out[4])
{
    axis_set axes = all_but_channels(x);
    want_same_shape(p, grad, x);
    const view *terms =
        mapped(p, &formula_gamma_gradient, grad, x, by_channel(p, saved.mean, x), constant(p, 1));
    const view *sum = summed(p, grad, axes);
    const view *products = summed(p, terms, axes);
    const view *results[] = {
        sum, products, mapped(p, &formula_multiply, products, by_channel(p, saved.rstd, x)), sum};
    for (int i = 0; i < 4; i++) {
        if (!wanted[i])
            leave_untouched(p, out[i]);
        else if (want_given(p, out[i], "an output that is asked for"))
            op_copy(p, results[i], by_channel(p, out[i], x));
    }
}

void op_batch_apply_backward(plan *p, const view *grad, const view *x, norm_statistics saved,
                             const view *gamma, const view *sum, const view *sum_of_products,
                             const view *counts, const view *out)
{
    want_same_shape(p, grad, x);
    infer_dtype(p, out, x->dtype);
    op_map(p, &formula_batch_gradient, out, grad, x, by_channel(p, saved.mean, x),
           by_channel(p, saved.rstd, x), by_channel_or(p, gamma, x, 1), by_channel(p, sum, x),
           by_channel(p, sum_of_products, x),
           scalar_in(p, summed(p, counts, axes_from(counts, 0)), 0));
}
