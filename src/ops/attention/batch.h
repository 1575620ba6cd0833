/* What the inference and the training operators share: layouts, and cutting a batch
 * into the sequences that op_attention takes. */
#ifndef ACLSHIM_OPS_ATTENTION_BATCH_H
#define ACLSHIM_OPS_ATTENTION_BATCH_H

#include "ops/attention/attention.h"

/* Where a sequence lies in views of [B, N, S, ...]. Sequences laid end to end have B of 1. */
typedef struct extent {
    int64_t batch;
    int64_t start;
    int64_t length;
} extent;

/* Null, for an optional list that is empty. */
const int_list *if_listed(const int_list *list);

/* In a GetMaxWorkspaceSize, which does not read the lengths of sequences. */
bool only_sizes_workspace(const plan *p);

/* `v`, whose axes the letters of `layout` name up to its end or an underscore, as [B, N, S, D]. */
const view *by_heads(plan *p, const view *v, const char *layout, int64_t heads);

/* The same, for one that must then have this shape. It infers an output. */
const view *want_by_heads(plan *p, const view *v, const char *layout, const int64_t shape[4]);

/* `v`, which is [B, N, S] or [B, N, S, D], as one sequence's [N, length] or [N, length, D]. */
const view *sequence_of(plan *p, const view *v, extent where);

/* Running totals that must not pass `limit`. Returns the longest of the lengths. */
int64_t want_running_totals(plan *p, const int_list *totals, int64_t limit);
extent extent_in_totals(const int_list *totals, int64_t index);

#endif
