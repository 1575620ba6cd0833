/* Tables of vectors, looked up by row. */
#ifndef ACLSHIM_OPS_INDEX_EMBEDDING_H
#define ACLSHIM_OPS_INDEX_EMBEDDING_H

#include "ops/operator.h"

void op_embedding(plan *p, const view *weight, const view *indices, const view *out);
void op_embedding_backward(plan *p, const view *grad, const view *indices, int64_t rows,
                           int64_t padding_row, bool scale_by_frequency, const view *out);
void op_embedding_renorm(plan *p, const view *weight, const view *indices, double max_norm,
                         double norm_type);

typedef struct embedding_bags {
    const view *weight;
    const view *indices;
    const view *offsets;
    const view *sample_weights; /* may be null */
    int64_t mode;               /* 0 sum, 1 mean, 2 maximum */
    int64_t padding_row;        /* negative for none */
    bool has_last_offset;
} embedding_bags;

void op_embedding_bag(plan *p, const embedding_bags *in, const view *out, const view *bag_of_index,
                      const view *bag_sizes, const view *max_indices);

#endif
