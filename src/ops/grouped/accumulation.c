#include "ops/grouped/accumulation.h"

#include "formulas/arithmetic.h"
#include "ops/grouped/groups.h"
#include "ops/matmul/multiply.h"
#include "ops/moe/rows.h"
#include "ops/reduce/reduce.h"

enum {
    MAX_ADAPTER_RANK = 128
};

void op_add_group_products(plan *p, const view *x, const view *weight, const view *list,
                           int64_t listing, const view *y)
{
    int64_t shape[] = {list->shape[0], x->shape[1], weight->shape[1]};
    want_size(p, weight, 0, x->shape[0]);
    if (y->rank == 3)
        want_size(p, y, 0, shape[0]);
    const view *sums = reshaped_input(p, y, 3, shape);
    const group *groups =
        lay_out_groups(p, list, (group_listing)listing, shape[0], x->shape[0], NULL);
    for (int64_t i = 0; groups && i < shape[0] && computing(p); i++) {
        arena mark = p->memory;
        const view *sum = view_select(p, sums, 0, i);
        if (groups[i].size > 0) {
            op_multiply_add(p, view_transpose(p, group_rows(p, x, groups[i]), 0, 1),
                            group_rows(p, weight, groups[i]), 1, sum, 1, sum);
        }
        plan_rewind(p, mark);
    }
    copy_reshaped(p, sums, y);
}

void op_group_sums(plan *p, const view *grad, const view *list, int64_t listing, const view *out)
{
    int64_t count = size_at(list ? list : grad, 0);
    want_rank(p, grad, list ? 2 : 3, list ? 2 : 3);
    want_shape(p, out, 2, (int64_t[]){count, size_at(grad, -1)});
    if (!list) {
        op_sum(p, grad, AXIS(1), view_unsqueeze(p, out, 1));
        return;
    }
    const group *groups =
        lay_out_groups(p, list, (group_listing)listing, count, size_at(grad, 0), NULL);
    for (int64_t i = 0; groups && i < count && computing(p); i++) {
        arena mark = p->memory;
        op_sum(p, group_rows(p, grad, groups[i]), AXIS(0), view_narrow(p, out, 0, i, 1));
        plan_rewind(p, mark);
    }
}

/* x @ weight[adapter, layer].T */
static void apply_adapter(plan *p, const view *x, const view *weight, int64_t adapter,
                          int64_t layer, const view *out)
{
    const view *matrix = view_select(p, view_select(p, weight, 0, adapter), 0, layer);
    op_multiply(p, x, view_transpose(p, matrix, 0, 1), out);
}

void op_add_lora(plan *p, const lora_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *a = call->weight_a;
    const int64_t *b = call->weight_b->shape;
    int64_t rows = call->y->shape[0];
    want_size(p, call->x, 0, rows);
    want_shape(p, call->indices, 1, &rows);
    want_same_shape(p, call->out, call->y);
    want_shape(p, a, 4, (int64_t[]){b[0], b[1], b[3], call->x->shape[1]});
    if (a)
        want_range(p, "the adapters' rank", b[3], 0, MAX_ADAPTER_RANK);
    else
        want_size(p, call->x, 1, b[3]);
    want_range(p, "layerIdx", call->layer_idx, 0, b[1] - 1);
    want_range(p, "yOffset", call->y_offset, 0, call->y->shape[1] - b[2]);
    /* A card checks this, and then always adds as many columns as the weight has. */
    want_range(p, "ySliceSize", call->y_slice_size, 0, b[2]);
    if (!computing(p))
        return;
    const view *adapters = table_of(p, call->indices, INT64_MIN, b[0]);
    keep_window(p, adapters, 0, b[0]);
    const view *order = sorted_order(p, adapters);
    const view *counts = histogram(p, adapters, b[0], false);
    const view *x = gathered(p, call->x, order);
    const view *inner = a ? temporary(p, DT_F16, 2, (int64_t[]){rows, b[3]}) : x;
    const view *sums = temporary(p, DT_F32, 2, (int64_t[]){rows, b[2]});
    group at = {.start = rows};
    for (at.number = b[0] - 1; at.number >= 0 && computing(p); at.number--) {
        at.size = entries(counts)[at.number];
        at.start -= at.size;
        if (a)
            apply_adapter(p, group_rows(p, x, at), a, at.number, call->layer_idx,
                          group_rows(p, inner, at));
        apply_adapter(p, group_rows(p, inner, at), call->weight_b, at.number, call->layer_idx,
                      group_rows(p, sums, at));
    }
    op_fill(p, 0, view_narrow(p, sums, 0, 0, at.start));
    const view *added = gathered(p, sums, inverted(p, order, rows));
    /* The kernel adds into y, where torch-npu reads the result, and never writes out. */
    const view *columns = view_narrow(p, call->y, 1, call->y_offset, b[2]);
    map_as(p, &formula_add_scaled, DT_F32, columns, columns, added, constant(p, call->scale));
}
