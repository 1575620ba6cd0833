#include "ops/moe/permutation.h"

#include "base/rounding.h"
#include "ops/moe/rows.h"

enum {
    MOST_SLOTS = (1 << 24) - 2, /* a card sorts indices as floats */
};

/* The first sorted row that this device holds, and how many it does. */
typedef struct window {
    int64_t first;
    int64_t count;
} window;

static window want_window(plan *p, const int_list *range, int64_t slots)
{
    want_count(p, range->name, range->count, 2, 2);
    if (!refused(p)) {
        want_range(p, "the start of the range", range->items[0], 0, slots);
        want_range(p, "the end of the range", range->items[1], range->items[0], slots);
    }
    return refused(p) ? (window){0} : (window){range->items[0], range->items[1] - range->items[0]};
}

void op_permute_tokens(plan *p, const permutation_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *out = call->permute_tokens_out;
    const view *probs = call->range ? call->probs : NULL;
    int64_t slots = element_count(call->indices);
    int64_t choices = size_at(call->indices, 1);
    want_size(p, call->indices, 0, call->tokens->shape[0]);
    want_range(p, "the number of a token's experts", choices, 0, MOST_CHOICES);
    want_range(p, "the number of indices", slots, 0, MOST_SLOTS);
    window kept =
        call->range ? want_window(p, call->range, slots) : (window){0, call->num_out_tokens};
    /* As in a slice, but that 0 keeps every row. */
    int64_t rows = least(kept.count > 0 ? kept.count : kept.count + slots, slots);
    rows = rows < 0 ? 0 : rows;
    infer_resized(p, out, call->tokens, 0, rows);
    want_rank(p, out, 2, OPERATOR_MAX_RANK);
    want_shape(p, call->sorted_indices_out, 1, &slots);
    const view *tokens = input_rows(p, call->tokens, 1);
    const view *permuted = output_rows(p, out, 1);
    want_resized(p, permuted, tokens, 0, rows);
    const view *order = sorted_order(p, table_of(p, call->indices, INT64_MIN, INT64_MAX));
    const view *places = inverted(p, order, slots);
    op_copy(p, places, call->sorted_indices_out);
    keep_window(p, places, kept.first, rows);
    const view *sources = inverted(p, places, rows);
    if (probs) {
        want_same_shape(p, probs, call->indices);
        want_same_dtype(p, call->permute_probs_out, probs);
        want_shape(p, call->permute_probs_out, 1, &rows);
        gather_rows(p, flattened(p, probs), sources, call->permute_probs_out);
    } else {
        leave_untouched(p, call->permute_probs_out);
    }
    gather_rows(p, tokens, tokens_of(p, sources, choices), permuted);
    copy_reshaped(p, permuted, out);
}

/* A slot whose row is past the last, or outside the range, is skipped. Without a range a card would
 * read before the tensor for a negative one, unless its weight is 0. */
static const view *row_table(plan *p, const view *places, const view *weights,
                             const int_list *range, int64_t rows)
{
    window kept = range ? want_window(p, range, INT32_MAX) : (window){0, rows};
    const view *table = table_of(p, places, INT64_MIN, INT64_MAX);
    weights = dense_input(p, weights, DT_F32);
    for (int64_t i = 0; !range && i < entry_count(p, table); i++) {
        if (entries(table)[i] < 0 && (!weights || ((const float *)weights->data)[i] != 0))
            fault_on_index(p, places, i, entries(table)[i], 0, element_count(table) - 1);
    }
    keep_window(p, table, kept.first, least(kept.count, rows));
    return table;
}

/* How many tokens the slots belong to. */
static int64_t want_tokens(plan *p, const view *places, const view *probs, int64_t choices)
{
    want_range(p, "the number of a token's experts", choices, 1, MOST_CHOICES);
    if (refused(p))
        return 0;
    int64_t tokens = element_count(places) / choices;
    if (tokens * choices != element_count(places)) {
        plan_refuse(p, "%s must have %" PRId64 " elements for each token", describe(p, places),
                    choices);
    }
    want_shape(p, probs, 2, (int64_t[]){tokens, choices});
    return tokens;
}

static const view *sum_choices(plan *p, const unpermutation_arguments *call, const view *probs,
                               int64_t choices)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *rows = call->permuted_tokens;
    want_resized(p, call->out, rows, 0, want_tokens(p, call->sorted_indices, probs, choices));
    row_sum terms = {.rows = rows,
                     .table =
                         row_table(p, call->sorted_indices, probs, call->range, rows->shape[0]),
                     .weights = probs,
                     .skips_unweighted = true,
                     .choices = choices};
    sum_rows(p, &terms, call->out);
    return terms.table;
}

void op_unpermute_tokens(plan *p, const unpermutation_arguments *call)
{
    int64_t implied = call->probs ? call->probs->shape[1] : 1;
    sum_choices(p, call, call->probs, call->range ? call->num_topk : implied);
}

void op_permute_tokens_backward(plan *p, const unpermutation_arguments *call)
{
    const view *probs = call->range ? call->permuted_probs : NULL;
    const view *out = call->probs_grad_out;
    if (probs)
        want_shape(p, probs, 1, call->permuted_tokens->shape);
    const view *table = sum_choices(p, call, NULL, call->num_topk);
    if (probs && !refused(p)) {
        want_same_dtype(p, out, probs);
        infer_shape(p, out, 2, (int64_t[]){call->out->shape[0], call->num_topk});
        want_elements(p, out, element_count(call->sorted_indices));
        copy_reshaped(p, gathered(p, probs, table), out);
    } else {
        leave_untouched(p, out);
    }
}

void op_unpermute_tokens_backward(plan *p, const unpermutation_backward_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *grad = call->unpermuted_tokens_grad;
    const view *out = call->permuted_tokens_grad_out;
    const view *probs = call->probs;
    int64_t choices = probs ? probs->shape[1] : call->range ? call->topk_num : 1;
    want_size(p, grad, 0, want_tokens(p, call->sorted_indices, probs, choices));
    if (probs && want_given(p, call->permuted_tokens, "the permuted tokens"))
        want_same_shape(p, out, call->permuted_tokens);
    else if (is_given(call->permuted_tokens))
        infer_shape_of(p, out, call->permuted_tokens);
    infer_resized(p, out, grad, 0,
                  call->range ? want_window(p, call->range, INT32_MAX).count
                              : element_count(call->sorted_indices));
    want_same_but_along(p, out, grad, 0);
    row_sum terms = {.rows = call->permuted_tokens,
                     .table =
                         row_table(p, call->sorted_indices, probs, call->range, size_at(out, 0)),
                     .weights = probs,
                     .choices = choices};
    if (probs) {
        want_same_dtype(p, call->probs_grad_out, probs);
        copy_same_shape(p, weight_gradient(p, grad, &terms), call->probs_grad_out);
    } else {
        leave_untouched(p, call->probs_grad_out);
    }
    spread_gradient(p, grad, &terms, out);
}
