#include "ops/moe/finalising.h"

#include "formulas/arithmetic.h"
#include "ops/moe/rows.h"
#include "ops/primitives/ignored.h"

/* The bits of dropPadMode. */
enum {
    PADS = 1,
    SLOTS_BY_TOKEN = 2, /* or else every token's first choice comes first */
};

/* Routing with an activeNum leaves slots whose rows it did not make. */
static const view *row_table(plan *p, const view *places, int64_t rows, bool pads)
{
    int64_t count = element_count(places);
    const view *table = table_of(p, places, NO_ROW, pads || rows > count ? rows : count);
    keep_window(p, table, 0, rows);
    return table;
}

/* The same sum as `terms`, over the experts' biases. */
static row_sum bias_terms(plan *p, row_sum terms, const view *bias, const view *experts,
                          const view *tokens)
{
    if (!experts) {
        plan_refuse(p, "%s is given without the experts' indices", bias->name);
        return terms;
    }
    want_size(p, bias, 1, size_at(tokens, 1));
    want_shape(p, experts, 2, (int64_t[]){size_at(tokens, 0), terms.choices});
    terms.rows = bias;
    terms.table = table_of(p, experts, 0, bias->shape[0]);
    return terms;
}

static void want_scale_dtype(plan *p, const view *scales, const view *rows)
{
    if (scales && (rows->dtype != DT_BF16 || scales->dtype != DT_F32))
        want_same_dtype(p, scales, rows);
}

static void report_special_experts(plan *p, const finalising_arguments *call)
{
    const int_list *ranges[] = {call->zero_expert_range, call->copy_expert_range,
                                call->constant_expert_range};
    for (size_t i = 0; i < sizeof ranges / sizeof ranges[0]; i++) {
        if (ranges[i] && ranges[i]->count == 2 && ranges[i]->items[0] < ranges[i]->items[1]) {
            warn_ignored(p, plan_text(p, "a 910B does not read %s, and treats all experts alike",
                                      ranges[i]->name));
        }
    }
}

void op_finalise(plan *p, const finalising_arguments *call)
{
    const view *out = call->out;
    const view *places = call->expanded_row_idx;
    bool pads = call->drop_pad_mode & PADS;
    want_scale_dtype(p, call->scales, call->expanded_x);
    p->refusal_status = ACLNN_ERR_INNER_NULLPTR;
    want_rank(p, call->expanded_x, pads ? 3 : 2, pads ? 3 : 2);
    int64_t choices = call->scales ? call->scales->shape[1] : call->k > 0 ? call->k : 1;
    if (call->k > 1)
        want_size(p, call->scales, 1, call->k);
    want_range(p, "the number of a token's experts", choices, 1, INT32_MAX);
    if (refused(p))
        return;
    int64_t tokens = call->scales ? call->scales->shape[0] : places->shape[0] / choices;
    want_size(p, places, 0, tokens * choices);
    want_shape(p, out, 2, (int64_t[]){tokens, size_at(call->expanded_x, -1)});
    want_same_shape(p, call->x1, out);
    want_same_shape(p, call->x2, out);
    if (call->x2 && !call->x1)
        plan_refuse(p, "%s is given without x1", call->x2->name);
    if (call->bias)
        want_range(p, "the number of rows of the bias", call->bias->shape[0], choices, INT64_MAX);
    report_special_experts(p, call);
    const view *rows = input_rows(p, call->expanded_x, pads ? 2 : 1);
    const view *table = row_table(p, places, size_at(rows, 0), pads);
    if (!(call->drop_pad_mode & SLOTS_BY_TOKEN))
        table = dense_input(p, view_transpose(p, view_split(p, table, 0, choices), 0, 1), DT_I64);
    row_sum terms = {.rows = rows, .table = table, .weights = call->scales, .choices = choices};
    const view *addends[] = {call->x1, call->x2, NULL};
    if (call->bias) {
        row_sum biases = bias_terms(p, terms, call->bias, call->expert_idx, out);
        addends[2] = temporary_like(p, DT_F32, out);
        sum_rows(p, &biases, addends[2]);
    }
    const view *sums = call->x1 || call->bias ? temporary_like(p, DT_F32, out) : out;
    sum_rows(p, &terms, sums);
    for (size_t i = 0; i < sizeof addends / sizeof addends[0]; i++) {
        if (addends[i])
            map_as(p, &formula_add, DT_F32, sums, sums, addends[i]);
    }
    op_copy(p, sums, out);
}

void op_finalise_backward(plan *p, const finalising_backward_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_NULLPTR;
    const view *grad = call->grad_y;
    const view *out = call->grad_expanded_x_out;
    bool pads = call->drop_pad_mode;
    int64_t count = call->expanded_row_idx->shape[0];
    int64_t choices = call->scales ? call->scales->shape[1] : 1;
    want_size(p, call->scales, 0, grad->shape[0]);
    want_size(p, call->scales ? call->expanded_row_idx : grad, 0,
              call->scales ? element_count(call->scales) : count);
    if (pads) {
        want_range(p, "with padding, expertNum", call->expert_num, 1, INT32_MAX);
        want_range(p, "with padding, expertCapacity", call->expert_capacity, 1, INT32_MAX);
        want_shape(p, out, 3, (int64_t[]){call->expert_num, call->expert_capacity, grad->shape[1]});
    } else {
        bool is_cut = call->active_num > 0 && call->active_num < count;
        want_resized(p, out, grad, 0, is_cut ? call->active_num : count);
    }
    const view *rows = output_rows(p, out, pads ? 2 : 1);
    row_sum terms = {.table = row_table(p, call->expanded_row_idx, size_at(rows, 0), pads),
                     .weights = call->scales,
                     .choices = choices};
    if (!call->scales) {
        leave_untouched(p, call->grad_scales_out);
    } else if (want_given(p, call->expanded_x, "expandedXOptional")) {
        want_same_shape(p, call->expanded_x, out);
        want_same_shape(p, call->grad_scales_out, call->scales);
        terms.rows = input_rows(p, call->expanded_x, pads ? 2 : 1);
        const view *dots = weight_gradient(p, grad, &terms);
        if (call->bias) {
            if (pads)
                want_size(p, call->bias, 0, call->expert_num);
            row_sum biases = bias_terms(p, terms, call->bias, call->expert_idx, grad);
            op_map(p, &formula_add, dots, dots, weight_gradient(p, grad, &biases));
        }
        op_copy(p, dots, call->grad_scales_out);
    }
    spread_gradient(p, grad, &terms, rows);
    copy_reshaped(p, rows, out);
}
