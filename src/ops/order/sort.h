/* Operators that pick elements by their rank along an axis. Of equal ones, the earlier is first. */
#ifndef ACLSHIM_OPS_ORDER_SORT_H
#define ACLSHIM_OPS_ORDER_SORT_H

#include "ops/operator.h"

/* Either output may be null. */
void op_sort(plan *p, const view *self, int64_t dim, bool descending, const view *values,
             const view *indices);
void op_topk(plan *p, const view *self, int64_t k, int64_t dim, bool largest, const view *values,
             const view *indices);

/* The first three give NaN if there is one. */
typedef enum choice {
    CHOOSE_LARGEST,
    CHOOSE_SMALLEST,
    CHOOSE_MEDIAN,
    CHOOSE_MEDIAN_OF_NUMBERS,
} choice;

void op_choose(plan *p, choice which, const view *self, int64_t dim, bool keeps, const view *values,
               const view *indices);
void op_choose_of_all(plan *p, choice which, const view *self, const view *value);

/* `k` counts from 1. */
void op_kth_smallest(plan *p, const view *self, int64_t k, int64_t dim, bool keeps,
                     const view *values, const view *indices);

void op_search_sorted(plan *p, const view *sequence, const view *sought, bool as_int32, bool right,
                      const view *sorter, const view *out);

/* The number is cast to float32, and then to the type of the sequence. */
void op_search_for_number(plan *p, const view *sequence, const view *number, bool as_int32,
                          bool right, const view *sorter, const view *out);

/* Argsort and the medians refuse a bfloat16 line of one element. */
void want_sortable(plan *p, const view *self, int64_t dim);

/* Sorts along the last axis, and moves `carried` in the same way. */
void op_sort_with(plan *p, const view *self, const view *carried, int64_t dim, bool descending,
                  const view *values, const view *carried_out);

#endif
