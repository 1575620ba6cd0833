/* The operands of matrix products. */
#ifndef ACLSHIM_LEGACY_TYPES_PRODUCTS_H
#define ACLSHIM_LEGACY_TYPES_PRODUCTS_H

#include "ops/matmul/matmul.h"

static inline const view *as_matrix(plan *p, const view *x, bool transposed)
{
    want_rank(p, x, 2, 2);
    return transposed ? view_transpose(p, x, 0, 1) : x;
}

#endif
