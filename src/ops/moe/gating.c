#include "ops/moe/gating.h"

#include <math.h>

#include "formulas/activation.h"
#include "formulas/arithmetic.h"
#include "ops/norm/softmax.h"
#include "ops/order/sort.h"
#include "ops/reduce/reduce.h"

/* The vendor's numbers for normType. */
enum {
    SCORES_BY_SOFTMAX,
    SCORES_BY_SIGMOID,
};

/* Of ranks [tokens, groups, experts], hides each group that its token does not keep. */
static void hide_groups(plan *p, const view *ranks, const routing_arguments *call)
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

void op_route(plan *p, const routing_arguments *call)
{
    const view *x = call->x;
    int64_t width = size_at(x, 1);
    want_range(p, "groupCount", call->group_count, 1, width);
    want_range(p, "kGroup", call->k_group, 1, call->group_count);
    if (refused(p))
        return;
    want_range(p, "k", call->k, 1, width / call->group_count * call->k_group);
    want_shape(p, call->y_out, 2, (int64_t[]){x->shape[0], call->k});
    want_same_shape(p, call->expert_idx_out, call->y_out);
    const view *scores = temporary_like(p, DT_F32, x);
    if (call->norm_type == SCORES_BY_SOFTMAX)
        op_softmax(p, dense_input(p, x, DT_F32), 1, false, scores);
    else
        op_map(p, &formula_sigmoid, scores, x);
    const view *ranks = temporary_like(p, DT_F32, x);
    op_map(p, &formula_add, ranks, scores, is_given(call->bias) ? call->bias : constant(p, 0));
    const view *grouped = view_split(p, ranks, 1, call->group_count);
    if (call->k_group < call->group_count && !refused(p))
        hide_groups(p, grouped, call);
    const view *indices = temporary_like(p, DT_I64, call->expert_idx_out);
    const view *picked = temporary_like(p, DT_F32, call->expert_idx_out);
    op_topk(p, ranks, call->k, 1, true, picked, indices);
    for (int64_t i = 0, count = computing(p) ? element_count(picked) : 0; i < count; i++) {
        int64_t at = i / call->k * width + ((const int64_t *)indices->data)[i];
        ((float *)picked->data)[i] = ((const float *)scores->data)[at];
    }
    /* Softmax scores stay shares of all the experts, and not of the chosen ones. */
    if (call->norm_type == SCORES_BY_SIGMOID) {
        const view *total = summed(p, picked, AXIS(1));
        op_map(p, &formula_divide, picked, picked,
               mapped(p, &formula_add, total, constant(p, call->eps)));
    }
    op_map(p, &formula_multiply, call->y_out, picked, constant(p, call->routed_scaling_factor));
    op_copy(p, indices, call->expert_idx_out);
    if (!call->out_flag) {
        leave_untouched(p, call->out_out);
    } else if (want_given(p, call->out_out, "outOut")) {
        want_same_shape(p, call->out_out, x);
        op_copy(p, scores, call->out_out);
    }
}
