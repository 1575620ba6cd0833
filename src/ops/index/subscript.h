/* NumPy's advanced indexing, where an empty tensor among the indices is a full slice. */
#ifndef ACLSHIM_OPS_INDEX_SUBSCRIPT_H
#define ACLSHIM_OPS_INDEX_SUBSCRIPT_H

#include "ops/operator.h"

void op_index(plan *p, const view *self, const view_list *indices, const view *out);
void op_index_put(plan *p, const view *self, const view_list *indices, const view *values,
                  bool accumulate);

#endif
