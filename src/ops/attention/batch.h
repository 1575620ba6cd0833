/* What the inference and the training operators share: layouts, sparse modes, and cutting a batch
 * into the sequences that op_attention takes. */
#ifndef ACLSHIM_OPS_ATTENTION_BATCH_H
#define ACLSHIM_OPS_ATTENTION_BATCH_H

#include "ops/attention/attention.h"

enum {
    SPARSE_BAND_AND_MASK,
    SPARSE_MASK,
    SPARSE_CAUSAL_FROM_START,
    SPARSE_CAUSAL_FROM_END,
    SPARSE_BAND_FROM_END,
};

typedef struct sparsity {
    int64_t mode;
    int64_t before; /* preTokens */
    int64_t after;  /* nextTokens */
} sparsity;

/* Where a sequence lies in views of [B, N, S, ...]. Sequences laid end to end have B of 1. */
typedef struct extent {
    int64_t batch;
    int64_t start;
    int64_t length;
} extent;

/* Null, for an optional tensor or list that is empty. */
const view *if_given(const view *v);
const int_list *if_listed(const int_list *list);

/* For arguments that are not implemented: a tensor must be null, and a list's items 0. */
void want_unused(plan *p, const view *v);
void want_no_offsets(plan *p, const int_list *starts);

/* `v`, whose axes the letters of `layout` name up to its end or an underscore, as [B, N, S, D]. */
const view *by_heads(plan *p, const view *v, const char *layout, int64_t heads);

/* `v`, which is [B, N, S] or [B, N, S, D], as one sequence's [N, length] or [N, length, D]. */
const view *sequence_of(plan *p, const view *v, extent where);

/* Running totals that must not pass `limit`. Returns the longest of the lengths. */
int64_t want_running_totals(plan *p, const int_list *totals, int64_t limit);
extent extent_in_totals(const int_list *totals, int64_t index);

/* A mask or a shift as [B or 1, N or 1, at least Sq or 1, at least Skv]. */
const view *want_score_mask(plan *p, const view *mask, const int64_t scores[4]);

/* Whether it has the fixed shape that the causal and band modes take. */
bool is_triangle(const view *mask);

/* Checks the mode and its mask. Returns the mask if it must be read, and settles `sparse->mode`. */
const view *want_sparsity(plan *p, sparsity *sparse, const view *mask);

/* Gives a sequence its band, and cuts its bias and hidden from what want_score_mask returned. */
void place_masks(plan *p, attention *sequence, sparsity sparse, int64_t batch, int64_t queries,
                 int64_t keys);

#endif
