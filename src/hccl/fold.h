/* The arithmetic of reductions. */
#ifndef ACLSHIM_HCCL_FOLD_H
#define ACLSHIM_HCCL_FOLD_H

#include "hccl/collective.h"

/* Folds `count` elements of each part, in the order of the parts. `to` may be one of them. */
void fold_parts(char *to, const char *const *parts, int part_count, int64_t count, dtype type,
                reduction op);

#endif
