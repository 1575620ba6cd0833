/* Advanced indexing, and selections whose size depends on data. */
#ifndef ACLSHIM_LEGACY_TYPES_INDEXING_H
#define ACLSHIM_LEGACY_TYPES_INDEXING_H

#include "ops/operator.h"

/* The list that op_index takes. A flag is 1 for an axis that has an index, and 0 for a slice. */
const view_list *subscript_of(plan *p, const int_list *flags, const view_list *indices);

/* These shrink the description of `y`, which aclopCompileAndExecuteV2 keeps alive by waiting. */
void list_nonzero(plan *p, const view *x, bool transposed, const view *y);
void select_masked(plan *p, const view *x, const view *mask, const view *y);

#endif
