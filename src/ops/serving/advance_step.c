#include "ops/serving/advance_step.h"

#include "chip/chip.h"
#include "ops/primitives/ignored.h"

enum {
    MOST_PLAIN_SEQUENCES = 199999999,
};

/* Copies of the operands, so that a fault leaves them as they were. */
typedef struct step {
    int64_t *tokens;
    int64_t *positions;
    int64_t *lengths;
    int64_t *slots;
    const int64_t *sampled;
    const int64_t *table;
    int64_t columns; /* of the table */
} step;

static const view *copy_of(plan *p, const view *v)
{
    const view *copy = temporary_like(p, DT_I64, v);
    op_copy(p, v, copy);
    return copy;
}

static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static int64_t slot_in(int64_t block, int64_t position, int64_t block_size)
{
    return wrapping_sum((int64_t)((uint64_t)block * (uint64_t)block_size), position % block_size);
}

/* The column of the table that holds a position. False after a fault. */
static bool find_column(plan *p, const advance_step_arguments *a, int64_t position, int64_t columns,
                        int64_t *column)
{
    *column = position / a->block_size;
    if (position < 0 || *column >= columns)
        plan_refuse(p, "position %" PRId64 " lies outside %s, whose blocks hold %" PRId64 " tokens",
                    position, describe(p, a->block_tables), a->block_size);
    return computing(p);
}

/* A card has a core for each query, and finds every block from the table's first row. */
static void advance_plain(plan *p, const advance_step_arguments *a, step now)
{
    int64_t cores = current_chip()->vector_cores;
    for (int64_t i = a->num_queries; i < a->num_seqs; i += cores) {
        now.tokens[i] = now.positions[i] = 0;
        now.slots[i] = -1;
    }
    bool misreads = false;
    for (int64_t i = 0; i < a->num_queries && i < cores; i++) {
        int64_t column;
        if (!find_column(p, a, now.lengths[i], a->num_seqs * now.columns, &column))
            return;
        int64_t block = wrapping_sum(now.table[column], i * now.columns);
        misreads |= column < now.columns && block != now.table[i * now.columns + column];
        now.tokens[i] = now.sampled[i];
        now.positions[i] = now.lengths[i];
        now.lengths[i] = wrapping_sum(now.lengths[i], 1);
        now.slots[i] = slot_in(block, now.positions[i], a->block_size);
    }
    if (misreads)
        warn_misread(p, "a 910B takes row i of blockTables to be the first row plus i times its "
                        "length, but this table holds other blocks");
}

static void advance_speculative(plan *p, const advance_step_arguments *a, step now)
{
    const int64_t *drafts = (const int64_t *)copy_of(p, a->spec_token)->data;
    const int64_t *accepted = (const int64_t *)copy_of(p, a->accepted_num)->data;
    int64_t width = a->sampled_token_ids->shape[1];
    for (int64_t i = 0; computing(p) && i < a->num_seqs; i++) {
        const int64_t *sampled = now.sampled + i * width;
        int64_t valid = 0;
        while (valid < width && sampled[valid] >= 0)
            valid++;
        for (int64_t k = 0, at = i * width; k < width; k++, at++) {
            int64_t column;
            now.tokens[at] = k > 0 ? drafts[at - i - 1] : sampled[(valid + width - 1) % width];
            now.positions[at] = wrapping_sum(now.positions[at], wrapping_sum(accepted[i], 1));
            now.lengths[at] = wrapping_sum(now.positions[at], 1);
            if (!find_column(p, a, now.positions[at], now.columns, &column))
                return;
            now.slots[at] =
                slot_in(now.table[i * now.columns + column], now.positions[at], a->block_size);
        }
    }
}

void op_advance_step(plan *p, const advance_step_arguments *a)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    bool speculates = is_given(a->spec_token) && is_given(a->accepted_num);
    int64_t width = speculates ? size_at(a->spec_token, 1) + 1 : 1;
    want_size(p, a->block_tables, 0, a->num_seqs);
    want_shape(p, a->sampled_token_ids, 2,
               (int64_t[]){speculates ? a->num_seqs : a->num_queries, width});
    if (speculates) {
        want_shape(p, a->spec_token, 2, (int64_t[]){a->num_seqs, width - 1});
        want_shape(p, a->accepted_num, 1, &a->num_seqs);
        want_rank(p, a->block_tables, 2, 2);
    } else if (!refused(p)) {
        want_range(p, "numSeqs", a->num_seqs, a->num_queries + 1, MOST_PLAIN_SEQUENCES);
        if (a->num_queries > current_chip()->vector_cores)
            warn_ignored(p, plan_text(p, "numQueries is %" PRId64 ", but a 910B advances only %d",
                                      a->num_queries, current_chip()->vector_cores));
    }
    const view *const state[] = {a->input_tokens, a->input_positions, a->seq_lens, a->slot_mapping};
    const view *copies[4];
    for (int i = 0; i < 4 && !refused(p); i++) {
        want_rank(p, state[i], 1, speculates ? 1 : OPERATOR_MAX_RANK);
        want_size(p, state[i], 0, a->num_seqs * width);
    }
    for (int i = 0; i < 4; i++)
        copies[i] = copy_of(p, state[i]);
    const view *sampled = dense_input(p, a->sampled_token_ids, DT_I64);
    const view *table = dense_input(p, a->block_tables, DT_I64);
    if (!computing(p))
        return;
    step now = {(int64_t *)copies[0]->data,        (int64_t *)copies[1]->data,
                (int64_t *)copies[2]->data,        (int64_t *)copies[3]->data,
                (const int64_t *)sampled->data,    (const int64_t *)table->data,
                element_count(table) / a->num_seqs};
    if (speculates)
        advance_speculative(p, a, now);
    else
        advance_plain(p, a, now);
    for (int i = 0; i < 4; i++)
        op_copy(p, copies[i], state[i]);
}
