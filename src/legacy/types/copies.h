/* The views that the copying types read. After a refusal, each returns `x`. */
#ifndef ACLSHIM_LEGACY_TYPES_COPIES_H
#define ACLSHIM_LEGACY_TYPES_COPIES_H

#include "ops/operator.h"

const view *permuted(plan *p, const view *x, const int_list *order);
const view *broadcast_to(plan *p, const view *x, const int_list *shape);

/* A size of -1 reaches to the end. */
const view *sliced(plan *p, const view *x, const int_list *offsets, const int_list *sizes);

/* Python's slices of the leading axes. Bit k of a mask is for axis k. */
typedef struct steps {
    const int_list *begin;
    const int_list *end;
    const int_list *strides;
    int64_t from_start;
    int64_t to_end;
    int64_t single_index;
} steps;

const view *stepped(plan *p, const view *x, const steps *slices);

void cast_to(plan *p, const view *x, int64_t type, const view *y);

/* `whole` must be the buffer that `to` is a view of. */
void copy_into_view(plan *p, const view *from, const view *to, const view *whole);

#endif
