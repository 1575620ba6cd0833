/* Operators that write at indices: `out` becomes `self`, which it may be, with the changes. */
#ifndef ACLSHIM_OPS_INDEX_SCATTER_H
#define ACLSHIM_OPS_INDEX_SCATTER_H

#include "ops/index/combine.h"

/* A `reduce` attribute, which an empty index leaves unchecked. */
combination want_combination(plan *p, int64_t reduce, const view *index);

/* The scalar as `self` stores it. Only a complex tensor takes a complex one. */
const view *scattered_value(plan *p, const view *value, const view *self);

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
                            bool checks_rank, const view *out);

void op_put(plan *p, const view *self, const view *index, const view *source, bool accumulate);
void op_add_to_rows(plan *p, const view *self, const view *indices, const view *updates);

/* Adds each entry of a sparse tensor to its group, which gets its coordinates. */
void op_coalesce(plan *p, const view *groups, const view *coordinates, const view *values,
                 const view *group_coordinates, const view *group_values);

#endif
