/* What only the old `torch_npu.npu_*` functions need. */
#ifndef ACLSHIM_LEGACY_TYPES_OLD_FUNCTIONS_H
#define ACLSHIM_LEGACY_TYPES_OLD_FUNCTIONS_H

#include "ops/operator.h"

const view *turned_if(plan *p, const view *x, bool transposed);

void permute_and_reshape(plan *p, const view *x, const int_list *order, const int_list *shape,
                         bool permutes_first, const view *y);

/* The indices and the updates have one element for each line along `dim`. */
void put_along(plan *p, const view *x, int64_t dim, const view *indices, const view *updates,
               const view *y);

#endif
