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

#endif
