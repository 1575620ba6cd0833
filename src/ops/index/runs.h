/* Writing whole runs of elements, at places that tensors give. */
#ifndef ACLSHIM_OPS_INDEX_RUNS_H
#define ACLSHIM_OPS_INDEX_RUNS_H

#include "ops/operator.h"

/* Each batch of `updates` goes to its start along `dim`. `starts` of rank 2 hold pairs: a batch of
 * `self`, and a start. */
void op_scatter_runs(plan *p, const view *self, const view *starts, const view *updates,
                     int64_t dim);

/* updates / scales + zeros, as an int8 temporary. */
const view *quantised_update(plan *p, const view *updates, const view *scales, const view *zeros,
                             int64_t dim, int64_t scaled_dim);

/* Each batch goes to its own member, unless `mask` holds 0 for it. `starts` of rank 2 hold pairs: a
 * start, and a length. */
void op_scatter_list(plan *p, const view_list *members, const view *starts, const view *updates,
                     const view *mask, int64_t dim);

/* Run i of `out` counts up from the start of the input's run order[i]. */
void op_permute_runs(plan *p, const view *order, const view *input_starts,
                     const view *output_starts, int64_t total, const view *out);

/* A view of the elements of `storage`, which tensors describe. */
typedef struct stored_view {
    const view *storage;
    const view *sizes;
    const view *strides;
    const view *offset;
} stored_view;

/* `out` becomes the storage of `to`, with the copy made. */
void op_copy_between_views(plan *p, const stored_view *from, const stored_view *to,
                           const view *out);

#endif
