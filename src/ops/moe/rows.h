/* Moving and summing the rows of matrices by tables, at the cost of what is moved.
 *
 * A table is a contiguous int64 vector of the plan's own. Each entry is a row, or NO_ROW. A slot is
 * one token's choice of one expert. */
#ifndef ACLSHIM_OPS_MOE_ROWS_H
#define ACLSHIM_OPS_MOE_ROWS_H

#include "ops/operator.h"

enum {
    NO_ROW = -1,
    MOST_CHOICES = 512, /* of one token, in the permuting operators */
};

static inline int64_t *entries(const view *table)
{
    return (int64_t *)table->data;
}

/* The bound of a loop over a table's entries: 0 unless computing. */
static inline int64_t entry_count(const plan *p, const view *table)
{
    return computing(p) ? element_count(table) : 0;
}

/* Full of NO_ROW. */
const view *new_table(plan *p, int64_t count);

/* A copy of `indices` in row-major order. One outside [lowest, limit) faults. */
const view *table_of(plan *p, const view *indices, int64_t lowest, int64_t limit);

/* Counts entries from `first`, and drops those that are not among the next `count`. */
void keep_window(plan *p, const view *table, int64_t first, int64_t count);

/* For each of `rows` rows, the position of the entry that names it. */
const view *inverted(plan *p, const view *table, int64_t rows);

/* Each slot's token. */
const view *tokens_of(plan *p, const view *slots, int64_t choices);

/* The positions of the keys in rising order, the earlier of equal ones first. */
const view *sorted_order(plan *p, const view *keys);

/* How often each of `count` rows is named, or with `accumulates` it or an earlier one. */
const view *histogram(plan *p, const view *table, int64_t count, bool accumulates);

/* to[i] = from[table[i]], or zeros, for matrices or vectors. `to` may be null, and shorter than the
 * table. */
void gather_rows(plan *p, const view *from, const view *table, const view *to);

/* The same as a temporary. NULL for NULL. */
const view *gathered(plan *p, const view *from, const view *table);

/* A row of `out` is the sum of weights[slot] * rows[table[slot]] over its slots, in float32. */
typedef struct row_sum {
    const view *rows;
    const view *table;
    const view *weights;   /* may be null */
    bool skips_unweighted; /* a row of weight 0 is not read, so it may hold NaN */
    int64_t choices;       /* how many slots each sum has, unless there are `ends` */
    const view *ends;      /* a table of the slot after each sum's last */
} row_sum;

void sum_rows(plan *p, const row_sum *terms, const view *out);

/* out[t] is the sum of weights[i] * rows[i] wherever targets[i] is t. */
void scatter_rows(plan *p, const view *rows, const view *weights, const view *targets,
                  const view *out);

/* The gradients of sum_rows: for its rows, and as float32 [tokens, choices] for its weights. */
void spread_gradient(plan *p, const view *grad, const row_sum *terms, const view *out);
const view *weight_gradient(plan *p, const view *grad, const row_sum *terms);

/* The shape with its axes before `axis` as rows, and the others as columns. Finish an output with
 * copy_reshaped. */
const view *input_rows(plan *p, const view *v, int axis);
const view *output_rows(plan *p, const view *v, int axis);

#endif
