/* Operators that write at indices: `out` becomes `self`, which it may be, with the changes. */
#ifndef ACLSHIM_OPS_INDEX_SCATTER_H
#define ACLSHIM_OPS_INDEX_SCATTER_H

#include "ops/index/combine.h"

/* A `reduce` attribute, which an empty index leaves unchecked. */
combination want_combination(plan *p, int64_t reduce, const view *index);

/* `source` may be a scalar. */
void op_scatter(plan *p, const view *self, int64_t dim, const view *index, const view *source,
                combination how, const view *out);

void op_index_copy(plan *p, const view *self, int64_t dim, const view *index, const view *source,
                   const view *out);
void op_index_add(plan *p, const view *self, int64_t dim, const view *index, const view *source,
                  const view *alpha, const view *out);
void op_index_fill(plan *p, const view *self, int64_t dim, const view *index, const view *value,
                   const view *out);
void op_index_fill_listed(plan *p, const view *self, int64_t dim, const int_list *index,
                          const view *value, const view *out);
void op_scatter_coordinates(plan *p, const view *self, const view *indices, const view *updates,
                            const view *out);

void op_put(plan *p, const view *self, const view *index, const view *source, bool accumulate);
void op_add_to_rows(plan *p, const view *self, const view *indices, const view *updates);

/* Batch b of `updates` goes into batch b of `self`, from `starts[b]` along the axis. */
void op_scatter_runs(plan *p, const view *self, const view *starts, const view *updates,
                     int64_t dim);

#endif
