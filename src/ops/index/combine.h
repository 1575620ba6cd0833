/* Scatters that combine what meets in one element. */
#ifndef ACLSHIM_OPS_INDEX_COMBINE_H
#define ACLSHIM_OPS_INDEX_COMBINE_H

#include "ops/index/selection.h"

/* The numbers are those of the `reduce` attributes. */
typedef enum combination {
    COMBINE_REPLACE,
    COMBINE_ADD,
    COMBINE_MULTIPLY,
    COMBINE_MAXIMUM,
    COMBINE_MINIMUM,
    COMBINE_MEAN,
} combination;

/* `values` broadcast. Each element is rounded once, however many values it receives. Without
 * `include_self`, what a selected element held does not count. */
void combine_into_selection(plan *p, selection picked, const view *values, combination how,
                            bool include_self);

#endif
