/* What training does to its scores: shifts, slopes, sparse modes and masks. */
#ifndef ACLSHIM_OPS_ATTENTION_TRAINING_SCORES_H
#define ACLSHIM_OPS_ATTENTION_TRAINING_SCORES_H

#include "ops/attention/batch.h"
#include "ops/attention/masks.h"
#include "ops/attention/training.h"

/* The call's tensors as [B, N, S, ...]. */
typedef struct arranged_training {
    attention whole;
    sparsity sparse;
    int64_t key_heads;
    int64_t scores[4];   /* sequences, heads, and the longest query and key */
    bool has_joint_mask; /* one mask over all the packed queries and keys */
    int64_t banded;      /* the sequence that has the band, in sparse modes 7 and 8 */
    /* Packed sequences' shifts, end to end: each [N, Sq, Skv], or [N, Skv]. */
    const view *packed_shifts;
    bool shifts_each_query;
} arranged_training;

/* The sequences lie end to end. */
static inline bool is_packed(const training_attention_arguments *call)
{
    return call->input_layout[0] == 'T';
}

static inline int64_t last_of(const int_list *totals)
{
    return totals->items[totals->count - 1];
}

static inline extent extent_of(const int_list *totals, int64_t index, int64_t length)
{
    return totals ? extent_in_totals(totals, index) : (extent){index, 0, length};
}

void arrange_training_scores(plan *p, const training_attention_arguments *call,
                             arranged_training *all);

/* For each sequence in turn. `shifts_used` starts at 0. */
void place_training_scores(plan *p, const training_attention_arguments *call,
                           const arranged_training *all, int64_t index, int64_t *shifts_used,
                           attention *one);

#endif
