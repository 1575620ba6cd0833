/* Sparse modes, masks and shifts, for the inference and the training operators. */
#ifndef ACLSHIM_OPS_ATTENTION_MASKS_H
#define ACLSHIM_OPS_ATTENTION_MASKS_H

#include "ops/attention/attention.h"

enum {
    SPARSE_BAND_AND_MASK,
    SPARSE_MASK,
    SPARSE_CAUSAL_FROM_START,
    SPARSE_CAUSAL_FROM_END,
    SPARSE_BAND_FROM_END,
    SPARSE_PREFIX_IN_MASK,
    SPARSE_PREFIX,
    SPARSE_LAST_IS_BAND,  /* and the other sequences are causal from the end */
    SPARSE_FIRST_IS_BAND, /* and the others are causal from the start */
    SPARSE_TREE,
};

typedef struct sparsity {
    int64_t mode;
    int64_t before; /* preTokens */
    int64_t after;  /* nextTokens */
} sparsity;

/* Whether it has the fixed shape that the causal and band modes take. */
bool is_triangle(const view *mask);

/* Settles the mode. Returns the mask, or null for the triangle of modes 2 to 4,
 * which a band stands for. Other values in its place fault, so call this before writing anything.
 * `scores` is [sequences, heads, longest query, longest key]. */
const view *want_sparsity(plan *p, sparsity *sparse, const view *mask, const int64_t scores[4]);

/* Gives a sequence its band, and cuts its bias and hidden from [B or 1, N or 1, Sq or 1, Skv]. */
void place_masks(plan *p, attention *sequence, sparsity sparse, int64_t batch, int64_t queries,
                 int64_t keys);

/* For a call that did not ask for the correction of wholly hidden rows, after it has computed. Each
 * sequence has its `largest`, in float32. */
void warn_of_hidden_rows(plan *p, int64_t count, const attention *sequences);

#endif
