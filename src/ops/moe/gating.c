#include "ops/moe/gating.h"

#include <math.h>

#include "base/rounding.h"
#include "formulas/activation.h"
#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "ops/moe/rows.h"
#include "ops/norm/softmax.h"
#include "ops/order/sort.h"
#include "ops/primitives/ignored.h"
#include "ops/reduce/reduce.h"

/* The vendor's numbers for normType. */
enum {
    SCORES_BY_SOFTMAX,
    SCORES_BY_SIGMOID,
};

enum {
    MOST_EXPERTS = 2048,
    GROUP_PADDING = 32,
    MOST_SINKHORN_ROUNDS = 10000,
};

static const double SINKHORN_EPSILON = 1e-8;
static const double USUAL_SINKHORN_TOLERANCE = 1e-4;

/* Of ranks [tokens, groups, experts], hides each group that its token does not keep. */
static void hide_groups(plan *p, const view *ranks, const gating_arguments *call)
{
    int64_t tokens = ranks->shape[0];
    int64_t count = call->group_select_mode + 1; /* a group ranks by its best one or two */
    const view *best = temporary(p, DT_F32, 3, (int64_t[]){tokens, call->group_count, count});
    op_topk(p, ranks, count, 2, true, best, NULL);
    const view *merits = summed(p, best, AXIS(2));
    const view *order = temporary_like(p, DT_I64, merits);
    op_sort(p, merits, 1, true, NULL, order);
    for (int64_t token = 0; token < tokens && computing(p); token++) {
        const int64_t *groups = (const int64_t *)order->data + token * call->group_count;
        for (int64_t place = call->k_group; place < call->group_count; place++) {
            float *group = (float *)ranks->data +
                           (token * call->group_count + groups[place]) * ranks->shape[2];
            for (int64_t i = 0; i < ranks->shape[2]; i++)
                group[i] = -INFINITY;
        }
    }
}

/* Whether some groups are left out. A group of one expert never needs to be. */
static bool want_groups(plan *p, const gating_arguments *call)
{
    int64_t width = call->x->shape[1];
    want_range(p, "groupCount", call->group_count, 1, width);
    want_range(p, "kGroup", call->k_group, 1, call->group_count);
    if (refused(p))
        return false;
    int64_t size = width / call->group_count;
    if (width % call->group_count != 0) {
        plan_refuse(p, "groupCount is %" PRId64 ", but must divide the %" PRId64 " experts",
                    call->group_count, width);
    }
    want_range(p, "the size of a group", size, call->group_select_mode + 1, width);
    want_range(p, "k", call->k, 1, size * call->k_group);
    if (call->k_group == call->group_count || size == 1)
        return false;
    want_range(p, "the number of experts, with each group padded to a multiple of 32,",
               call->group_count * round_up(size, GROUP_PADDING), 1, MOST_EXPERTS);
    return true;
}

/* Turns each row's experts into positions in the whole of a matrix `width` wide. */
static const view *positions_of(plan *p, const view *experts, int64_t width)
{
    const view *table = table_of(p, experts, 0, width);
    for (int64_t i = 0, end = entry_count(p, table); i < end; i++)
        entries(table)[i] += i / experts->shape[1] * width;
    return table;
}

static const view *picked_scores(plan *p, const view *scores, const view *experts)
{
    const view *table = positions_of(p, experts, size_at(scores, 1));
    return reshaped_input(p, gathered(p, flattened(p, scores), table), 2, experts->shape);
}

static const view *choose_experts(plan *p, const gating_arguments *call, const view *scores,
                                  bool has_groups)
{
    if (call->input_ids && call->tid2eid && !has_groups) {
        want_size(p, call->input_ids, 0, call->x->shape[0]);
        want_size(p, call->tid2eid, 1, call->k);
        view *experts =
            view_edit(p, gathered(p, call->tid2eid,
                                  table_of(p, call->input_ids, 0, call->tid2eid->shape[0])));
        if (experts)
            experts->name = "the choice from tid2eidOptional";
        return experts ? experts : scores;
    }
    if (call->input_ids && call->tid2eid)
        warn_ignored(p, "a 910B does not read tid2eidOptional when kGroup is below groupCount");
    const view *ranks = temporary_like(p, DT_F32, scores);
    op_map(p, &formula_add, ranks, scores, is_given(call->bias) ? call->bias : constant(p, 0));
    const view *grouped = has_groups ? view_split(p, ranks, 1, call->group_count) : NULL;
    if (grouped && !refused(p))
        hide_groups(p, grouped, call);
    const view *experts = temporary_like(p, DT_I64, call->y_out);
    op_topk(p, ranks, call->k, 1, true, temporary_like(p, DT_F32, experts), experts);
    return experts;
}

void op_gate(plan *p, const gating_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *x = call->x;
    bool has_groups = want_groups(p, call);
    want_shape(p, if_given(call->bias), 1, &x->shape[1]);
    want_shape(p, call->y_out, 2, (int64_t[]){x->shape[0], call->k});
    want_same_shape(p, call->expert_idx_out, call->y_out);
    const view *scores = temporary_like(p, DT_F32, x);
    if (call->norm_type == SCORES_BY_SOFTMAX)
        op_softmax(p, dense_input(p, x, DT_F32), 1, false, scores);
    else
        op_map(p, &formula_sigmoid, scores, x);
    const view *experts = choose_experts(p, call, scores, has_groups);
    const view *picked = picked_scores(p, scores, experts);
    if (call->norm_type == SCORES_BY_SIGMOID || call->renorm) {
        const view *total = summed(p, picked, AXIS(1));
        op_map(p, &formula_divide, picked, picked,
               mapped(p, &formula_add, total, constant(p, call->eps)));
    }
    op_map(p, &formula_multiply, call->y_out, picked, constant(p, call->routed_scaling_factor));
    op_copy(p, experts, call->expert_idx_out);
    if (!call->out_flag) {
        leave_untouched(p, call->out_out);
    } else if (want_given(p, call->out_out, "outOut")) {
        want_same_shape(p, call->out_out, x);
        op_copy(p, scores, call->out_out);
    }
}

void op_gate_backward(plan *p, const view *scores, const view *grad, const view *experts,
                      double factor, double epsilon, const view *out)
{
    want_size(p, grad, 0, scores->shape[0]);
    want_range(p, "k", grad->shape[1], 1, scores->shape[1]);
    want_same_shape(p, experts, grad);
    want_same_shape(p, out, scores);
    if (refused(p))
        return;
    const view *picked = picked_scores(p, scores, experts);
    const view *total = mapped(p, &formula_add, summed(p, picked, AXIS(1)), constant(p, epsilon));
    const view *scaled = mapped(p, &formula_multiply, grad, constant(p, factor));
    const view *weighted = summed(p, mapped(p, &formula_multiply, scaled, picked), AXIS(1));
    const view *centred =
        mapped(p, &formula_subtract, scaled, mapped(p, &formula_divide, weighted, total));
    const view *shares = mapped(p, &formula_divide, centred, total);
    const view *positions = positions_of(p, experts, scores->shape[1]);
    const view *spread = temporary_like(p, DT_F32, scores);
    op_fill(p, 0, spread);
    for (int64_t i = 0, end = entry_count(p, positions); i < end; i++)
        ((float *)spread->data)[entries(positions)[i]] += ((const float *)shares->data)[i];
    map_as(p, &formula_sigmoid_backward, DT_F32, out, spread, scores);
}

void op_softmax_gate(plan *p, const softmax_gating_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *x = call->x;
    int last = x->rank - 1;
    want_range(p, "k", call->k, 1, x->shape[last]);
    want_shape(p, call->finished, last, x->shape);
    want_resized(p, call->y_out, x, last, call->k);
    want_same_shape(p, call->expert_idx_out, call->y_out);
    want_same_shape(p, call->row_idx_out, call->y_out);
    const view *scores = dense_input(p, x, DT_F32);
    if (!call->renorm) {
        const view *logits = scores;
        scores = temporary_like(p, DT_F32, x);
        op_softmax(p, logits, last, false, scores);
    }
    const view *best = temporary_like(p, DT_F32, call->y_out);
    const view *experts = temporary_like(p, DT_I64, best);
    op_topk(p, scores, call->k, last, true, best, experts);
    if (call->renorm)
        op_softmax(p, best, last, false, call->y_out);
    else
        op_copy(p, best, call->y_out);
    if (call->finished) {
        map_as(p, &formula_choose, DT_I64, experts, view_unsqueeze(p, call->finished, last),
               constant_integer(p, x->shape[last]), experts);
    }
    op_copy(p, experts, call->expert_idx_out);
    if (call->row_idx_out) {
        for (int64_t i = 0, end = entry_count(p, experts); i < end; i++)
            entries(experts)[i] = i % call->k * (end / call->k) + i / call->k;
        op_copy(p, experts, call->row_idx_out);
    }
    if (call->output_softmax_result_flag && !call->renorm)
        copy_same_shape(p, scores, call->softmax_result_out);
    else
        leave_untouched(p, call->softmax_result_out);
}

/* The factors that give each line along `axis` its share, after the other axis's `factors`. */
static void balance(plan *p, const view *weights, const view *factors, int axis, const view *out)
{
    const view *sums = summed(p, mapped(p, &formula_multiply, weights, factors), AXIS(axis));
    op_map(p, &formula_divide, out, constant(p, 1 / (double)element_count(out)),
           mapped(p, &formula_add, sums, constant(p, SINKHORN_EPSILON)));
}

void op_sinkhorn(plan *p, const view *cost, const view *tolerance, const view *out)
{
    want_same_shape(p, out, cost);
    if (!computing(p))
        return;
    double enough = tolerance ? scalar_real(tolerance) : USUAL_SINKHORN_TOLERANCE;
    const view *weights = mapped(p, &formula_exp, cost);
    const view *by_row = temporary_reduced(p, DT_F32, cost, AXIS(1));
    const view *by_column = temporary_reduced(p, DT_F32, cost, AXIS(0));
    const view *earlier = temporary_like(p, DT_F32, by_column);
    op_fill(p, 1, by_column);
    double change = INFINITY;
    for (int round = 0; computing(p) && (round == 0 || change > enough); round++) {
        if (round == MOST_SINKHORN_ROUNDS) {
            plan_refuse(p, "the error is still %g after %d rounds, and tol is %g", change, round,
                        enough);
        }
        arena mark = p->memory;
        op_copy(p, by_column, earlier);
        balance(p, weights, by_column, 1, by_row);
        balance(p, weights, by_row, 0, by_column);
        change = 0;
        for (int64_t i = 0, end = entry_count(p, earlier); i < end; i++)
            change +=
                fabsf(((float *)earlier->data)[i] - ((float *)by_column->data)[i]) / (double)end;
        plan_rewind(p, mark);
    }
    op_map(p, &formula_multiply, out, mapped(p, &formula_multiply, weights, by_column), by_row);
}
