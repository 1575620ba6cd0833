/* Scatters that combine what meets in one element. */
#ifndef ACLSHIM_OPS_INDEX_COMBINE_H
#define ACLSHIM_OPS_INDEX_COMBINE_H

#include "ops/index/selection.h"

/* The first three numbers are those of the `reduce` attributes. */
typedef enum combination {
    COMBINE_REPLACE,
    COMBINE_ADD,
    COMBINE_MULTIPLY,
    COMBINE_MEAN, /* of the values alone */
} combination;

/* `values` broadcast. Each element is rounded once, however many values it receives. */
void combine_into_selection(plan *p, selection picked, const view *values, combination how);

#endif
