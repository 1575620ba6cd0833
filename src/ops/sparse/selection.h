/* Attention in which each query has its own list of blocks of keys. Those are gathered, a few
 * queries at a time, for op_attention. */
#ifndef ACLSHIM_OPS_SPARSE_SELECTION_H
#define ACLSHIM_OPS_SPARSE_SELECTION_H

#include "ops/sparse/sequences.h"

typedef enum causality {
    SEES_ALL,
    CAUSAL_FROM_START,
    CAUSAL_FROM_END,
} causality;

typedef enum list_padding {
    NO_PADDING,
    PADDING_SKIPPED, /* -1 names no block */
    /* -1 ends the list, and so does its holding as many blocks as the query can see. A block past
     * the keys is passed over. */
    PADDING_ENDS,
} list_padding;

/* The caller has checked the shapes. Keys, values and what goes with them are laid out as the
 * cache of the layout is. */
typedef struct selection {
    const view *query; /* [T, N, D] */
    const view *query_rope;
    const view *key;
    const view *key_rope;
    const view *key_scales; /* float32: each multiplies an equal part of an int8 key */
    const view *value;      /* null if the keys are the values */
    const view *indices;    /* [T, Nk, count] */
    int64_t block;
    list_padding padding;
    causality causal;
    double scale;

    /* Zero for a query that sees no key, or is in no sequence. */
    const view *out;     /* [T, N, Dv] */
    const view *largest; /* [T, N], or null */
    const view *total;

    /* With these, the three above are read. The keys must then not be paged. */
    const view *out_gradient;
    const view *query_gradient;
    const view *query_rope_gradient;
    const view *key_gradient; /* includes the values' share, if the keys are the values */
    const view *key_rope_gradient;
    const view *value_gradient;
} selection;

void op_selection(plan *p, const selection *given, const sequence_layout *layout);

#endif
