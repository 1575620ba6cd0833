#include "ops/quant/routing.h"

#include <math.h>

#include "formulas/activation.h"
#include "formulas/arithmetic.h"
#include "ops/norm/softmax.h"
#include "ops/order/sort.h"
#include "ops/reduce/reduce.h"

/* Of ranks [tokens, groups, experts], hides each group that its token does not keep. */
static void hide_groups(plan *p, const view *ranks, routing how)
{
    int64_t tokens = ranks->shape[0];
    int64_t count = how.group_ranking + 1;
    const view *best = temporary(p, DT_F32, 3, (int64_t[]){tokens, how.groups, count});
    op_topk(p, ranks, count, 2, true, best, NULL);
    const view *merits = summed(p, best, AXIS(2));
    const view *order = temporary_like(p, DT_I64, merits);
    op_sort(p, merits, 1, true, NULL, order);
    for (int64_t token = 0; token < tokens && computing(p); token++) {
        const int64_t *groups = (const int64_t *)order->data + token * how.groups;
        for (int64_t place = how.kept_groups; place < how.groups; place++) {
            float *group =
                (float *)ranks->data + (token * how.groups + groups[place]) * ranks->shape[2];
            for (int64_t i = 0; i < ranks->shape[2]; i++)
                group[i] = -INFINITY;
        }
    }
}

void op_route(plan *p, const view *x, const view *bias, routing how, const view *weights,
              const view *chosen, bool keeps_scores, const view *scores_out)
{
    want_rank(p, x, 2, 2);
    int64_t width = size_at(x, 1);
    want_range(p, "normType", how.scoring, 0, 1);
    want_range(p, "groupSelectMode", how.group_ranking, 0, 1);
    want_range(p, "groupCount", how.groups, 1, width);
    want_range(p, "kGroup", how.kept_groups, 1, how.groups);
    if (refused(p))
        return;
    want_range(p, "k", how.experts, 1, width / how.groups * how.kept_groups);
    want_shape(p, weights, 2, (int64_t[]){x->shape[0], how.experts});
    want_same_shape(p, chosen, weights);
    const view *scores = temporary_like(p, DT_F32, x);
    if (how.scoring == 0)
        op_softmax(p, dense_input(p, x, DT_F32), 1, false, scores);
    else
        op_map(p, &formula_sigmoid, scores, x);
    const view *ranks = temporary_like(p, DT_F32, x);
    op_map(p, &formula_add, ranks, scores, is_given(bias) ? bias : constant(p, 0));
    const view *grouped = view_split(p, ranks, 1, how.groups);
    if (how.kept_groups < how.groups && !refused(p))
        hide_groups(p, grouped, how);
    const view *indices = temporary_like(p, DT_I64, chosen);
    const view *picked = temporary_like(p, DT_F32, chosen);
    op_topk(p, ranks, how.experts, 1, true, picked, indices);
    for (int64_t i = 0, count = computing(p) ? element_count(picked) : 0; i < count; i++) {
        int64_t at = i / how.experts * width + ((const int64_t *)indices->data)[i];
        ((float *)picked->data)[i] = ((const float *)scores->data)[at];
    }
    /* Softmax scores stay shares of all the experts, and not of the chosen ones. */
    if (how.scoring == 1) {
        const view *total = summed(p, picked, AXIS(1));
        op_map(p, &formula_divide, picked, picked,
               mapped(p, &formula_add, total, constant(p, how.epsilon)));
    }
    op_map(p, &formula_multiply, weights, picked, constant(p, how.factor));
    op_copy(p, indices, chosen);
    if (!keeps_scores) {
        leave_untouched(p, scores_out);
    } else if (want_given(p, scores_out, "outOut")) {
        want_same_shape(p, scores_out, x);
        op_copy(p, scores, scores_out);
    }
}
