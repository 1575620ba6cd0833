#include "ops/moe/routing_map.h"

#include "ops/moe/rows.h"
#include "ops/primitives/ignored.h"

/* A cell is a position in the map, in row-major order. */

/* The cell of each of `rows` rows, expert by expert. With a capacity, each expert has that many
 * rows, which tokens that did not choose it fill up. */
static const view *cells_by_expert(plan *p, const view *map, int64_t rows, int64_t capacity)
{
    const view *cells = new_table(p, rows);
    const view *marks = dense_input(p, view_transpose(p, map, 0, 1), map->dtype);
    int64_t tokens = size_at(map, 0);
    int64_t experts = computing(p) && rows > 0 ? map->shape[1] : 0;
    for (int64_t expert = 0, row = 0; expert < experts; expert++) {
        int64_t end = capacity ? row + capacity : rows;
        for (int pass = 0; pass < (capacity ? 2 : 1); pass++) {
            for (int64_t token = 0; token < tokens && row < end; token++) {
                if ((marks->data[expert * tokens + token] == 0) == pass)
                    entries(cells)[row++] = token * experts + expert;
            }
        }
    }
    return cells;
}

/* The cell of each slot. A token with too many choices faults. */
static const view *cells_by_token(plan *p, const view *map, int64_t choices)
{
    const view *cells = new_table(p, size_at(map, 0) * choices);
    const view *marks = dense_input(p, map, map->dtype);
    int64_t experts = size_at(map, 1);
    for (int64_t token = 0; computing(p) && is_given(map) && token < map->shape[0]; token++) {
        int64_t taken = 0;
        for (int64_t cell = token * experts; cell < (token + 1) * experts; cell++) {
            if (marks->data[cell] && taken++ < choices)
                entries(cells)[token * choices + taken - 1] = cell;
        }
        if (taken > choices) {
            plan_refuse(p,
                        "row %" PRId64 " of %s marks %" PRId64
                        " experts, but a token has room for %" PRId64,
                        token, map->name, taken, choices);
        }
    }
    return cells;
}

/* The cell of each padded row, from its token. */
static const view *padded_cells(plan *p, const view *tokens, int64_t experts)
{
    const view *cells = new_table(p, element_count(tokens));
    int64_t capacity = experts > 0 ? element_count(tokens) / experts : 0;
    for (int64_t row = 0; computing(p) && row < capacity * experts; row++) {
        if (entries(tokens)[row] != NO_ROW)
            entries(cells)[row] = entries(tokens)[row] * experts + row / capacity;
    }
    return cells;
}

/* The cells of `out` get `values`, and the others 0. */
static void scatter_cells(plan *p, const view *values, const view *cells, const view *out)
{
    if (computing(p) && out) {
        const view *sources = inverted(p, cells, element_count(out));
        copy_reshaped(p, gathered(p, flattened(p, values), sources), out);
    }
}

static int64_t want_choices(plan *p, int64_t slots, int64_t tokens)
{
    int64_t choices = tokens > 0 ? slots / tokens : 0;
    want_range(p, "the number of a token's experts", choices, 0, MOST_CHOICES);
    return refused(p) ? 0 : choices;
}

static void want_probability_dtype(plan *p, const view *probs, const view *tokens)
{
    if (probs && (tokens->dtype != DT_BF16 || probs->dtype != DT_F32))
        want_same_dtype(p, probs, tokens);
}

static const view *slot_rows(plan *p, const view *places, int64_t rows)
{
    const view *table = table_of(p, places, NO_ROW, INT64_MAX);
    keep_window(p, table, 0, rows);
    return table;
}

void op_permute_by_map(plan *p, const map_permutation_arguments *call)
{
    const view *map = call->routing_map;
    want_size(p, map, 0, call->tokens->shape[0]);
    want_range(p, "numOutTokens", call->num_out_tokens, 0, element_count(map));
    want_probability_dtype(p, call->probs, call->tokens);
    want_same_shape(p, call->probs, map);
    int64_t owners = map->shape[call->drop_and_pad ? 1 : 0];
    int64_t share = owners > 0 ? call->num_out_tokens / owners : 0;
    int64_t rows = share * owners;
    want_resized(p, call->permute_tokens_out, call->tokens, 0, rows);
    want_shape(p, call->sorted_indices_out, 1, &rows);
    if (call->probs && want_given(p, call->permute_probs_out, "permuteProbsOutOptional")) {
        want_same_dtype(p, call->permute_probs_out, call->probs);
        want_shape(p, call->permute_probs_out, 1, &rows);
    } else {
        leave_untouched(p, call->permute_probs_out);
    }
    const view *cells = cells_by_expert(p, map, rows, call->drop_and_pad ? share : 0);
    const view *tokens = tokens_of(p, cells, map->shape[1]);
    if (call->drop_and_pad) {
        op_copy(p, tokens, call->sorted_indices_out);
    } else {
        const view *places = cells_by_token(p, map, want_choices(p, rows, owners));
        const view *row_of_cell = inverted(p, cells, element_count(map));
        for (int64_t slot = 0, end = entry_count(p, places); slot < end; slot++) {
            if (entries(places)[slot] != NO_ROW)
                entries(places)[slot] = entries(row_of_cell)[entries(places)[slot]];
        }
        op_copy(p, places, call->sorted_indices_out);
    }
    gather_rows(p, call->tokens, tokens, call->permute_tokens_out);
    if (call->probs)
        gather_rows(p, flattened(p, call->probs), cells, call->permute_probs_out);
}

void op_permute_by_map_backward(plan *p, const map_permutation_backward_arguments *call)
{
    const view *grad = call->permuted_token_output_grad;
    const view *probs = call->permuted_probs_output_grad;
    const view *out = call->tokens_grad_out;
    int64_t rows = grad->shape[0];
    int64_t map_shape[] = {call->tokens_num, call->num_experts};
    want_resized(p, out, grad, 0, call->tokens_num);
    want_size(p, call->sorted_indices, 0, rows);
    want_probability_dtype(p, probs, grad);
    if (probs) {
        want_size(p, probs, 0, rows);
        want_same_dtype(p, call->probs_grad_out, probs);
        want_shape(p, call->probs_grad_out, 2, map_shape);
    } else {
        leave_untouched(p, call->probs_grad_out);
    }
    const view *cells = NULL;
    if (call->drop_and_pad) {
        const view *tokens = table_of(p, call->sorted_indices, 0, call->tokens_num);
        scatter_rows(p, grad, NULL, tokens, out);
        cells = probs ? padded_cells(p, tokens, call->num_experts) : NULL;
    } else {
        if (probs && want_given(p, call->routing_map, "routingMapOptional")) {
            want_shape(p, call->routing_map, 2, map_shape);
            cells = cells_by_expert(p, call->routing_map, rows, 0);
        }
        sum_rows(p,
                 &(row_sum){.rows = grad,
                            .table = slot_rows(p, call->sorted_indices, rows),
                            .choices = want_choices(p, rows, call->tokens_num)},
                 out);
    }
    if (cells)
        scatter_cells(p, probs, cells, call->probs_grad_out);
}

static void unpermute_padded(plan *p, const map_unpermutation_arguments *call, int64_t count)
{
    const view *tokens = table_of(p, call->sorted_indices, 0, count);
    const view *weights = NULL;
    want_size(p, call->permuted_tokens, 0, call->sorted_indices->shape[0]);
    if (call->probs) {
        const view *cells = padded_cells(p, tokens, call->probs->shape[1]);
        weights = gathered(p, flattened(p, call->probs), cells);
        copy_same_shape(p, weights, call->permute_probs);
    }
    const view *order = sorted_order(p, tokens);
    copy_same_shape(p, order, call->out_index);
    copy_same_shape(p, gathered(p, tokens, order), call->permute_token_id);
    scatter_rows(p, call->permuted_tokens, weights, tokens, call->unpermuted_tokens);
}

/* A card lists the marked probabilities with no gaps, and gives the nth to the nth slot. */
static void close_gaps(plan *p, const view *cells)
{
    bool has_moved = false;
    for (int64_t slot = 0, next = 0; slot < entry_count(p, cells); slot++) {
        int64_t cell = entries(cells)[slot];
        entries(cells)[slot] = NO_ROW;
        if (cell != NO_ROW) {
            has_moved |= next != slot;
            entries(cells)[next++] = cell;
        }
    }
    if (has_moved) {
        warn_misread(p, "a row of routingMapOptional marks fewer experts than the others, so a "
                        "910B gives later tokens the wrong probabilities");
    }
}

void op_unpermute_by_map(plan *p, const map_unpermutation_arguments *call)
{
    const view *probs = call->probs;
    const view *rows = call->permuted_tokens;
    if (!probs && want_given(p, call->restore_shape, "restoreShapeOptional"))
        want_count(p, call->restore_shape->name, call->restore_shape->count, 2, 2);
    if (refused(p))
        return;
    int64_t count = probs ? probs->shape[0] : call->restore_shape->items[0];
    want_range(p, "the number of tokens", count, 0, INT32_MAX);
    want_resized(p, call->unpermuted_tokens, rows, 0, count);
    want_probability_dtype(p, probs, rows);
    if (probs)
        want_same_dtype(p, call->permute_probs, probs);
    else
        leave_untouched(p, call->permute_probs);
    if (call->padded_mode) {
        unpermute_padded(p, call, count);
        return;
    }
    leave_untouched(p, call->out_index);
    leave_untouched(p, call->permute_token_id);
    p->refusal_status = ACLNN_ERR_INNER_NULLPTR;
    row_sum terms = {.rows = rows,
                     .table = slot_rows(p, call->sorted_indices, rows->shape[0]),
                     .skips_unweighted = true,
                     .choices = want_choices(p, call->sorted_indices->shape[0], count)};
    if (probs && want_given(p, call->routing_map, "routingMapOptional")) {
        want_same_shape(p, call->routing_map, probs);
        if (refused(p))
            return;
        const view *cells = cells_by_token(p, call->routing_map, terms.choices);
        close_gaps(p, cells);
        terms.weights = gathered(p, flattened(p, probs), cells);
        copy_same_shape(p, terms.weights, call->permute_probs);
    }
    sum_rows(p, &terms, call->unpermuted_tokens);
}

void op_unpermute_by_map_backward(plan *p, const map_unpermutation_backward_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *grad = call->unpermuted_tokens_grad;
    const view *probs = call->probs;
    const view *out = call->permuted_tokens_grad_out;
    int64_t rows = call->out_index->shape[0];
    want_same_shape(p, call->permute_token_id, call->out_index);
    want_resized(p, out, grad, 0, rows);
    want_probability_dtype(p, probs, grad);
    if (!probs) {
        leave_untouched(p, call->probs_grad_out);
    } else if (!call->routing_map || !call->permuted_tokens) {
        plan_refuse(p, "%s needs routingMapOptional and permutedTokensOptional", probs->name);
    } else {
        want_size(p, probs, 0, grad->shape[0]);
        want_same_shape(p, call->routing_map, probs);
        want_same_shape(p, call->permuted_tokens, out);
        infer_dtype(p, call->probs_grad_out, probs->dtype);
        want_same_shape(p, call->probs_grad_out, probs);
        want_range(p, "the number of rows", rows, 0, element_count(probs));
    }
    if (refused(p))
        return;
    row_sum terms = {.rows = call->permuted_tokens, .choices = 1};
    const view *cells = NULL;
    if (call->drop_and_pad) {
        /* Each row is then a token of its own, with one choice. */
        terms.table = table_of(p, call->out_index, 0, rows);
        const view *tokens = table_of(p, call->permute_token_id, 0, grad->shape[0]);
        grad = gathered(p, grad, tokens);
        if (probs) {
            const view *by_row = gathered(p, tokens, inverted(p, terms.table, rows));
            cells = gathered(p, padded_cells(p, by_row, probs->shape[1]), terms.table);
        }
    } else {
        terms.choices = want_choices(p, rows, grad->shape[0]);
        want_size(p, call->out_index, 0, grad->shape[0] * terms.choices);
        terms.table = table_of(p, call->out_index, NO_ROW, rows);
        cells = probs ? cells_by_token(p, call->routing_map, terms.choices) : NULL;
    }
    if (cells) {
        terms.weights = gathered(p, flattened(p, probs), cells);
        scatter_cells(p, weight_gradient(p, grad, &terms), cells, call->probs_grad_out);
    }
    spread_gradient(p, grad, &terms, out);
}
