/* From views to the matrices that the product reads. */
#ifndef ACLSHIM_OPS_MATMUL_OPERANDS_H
#define ACLSHIM_OPS_MATMUL_OPERANDS_H

#include "kernels/product.h"
#include "tensor/view.h"

/* The last two axes of a plain view, or of one that as_matrices made. */
matrix first_matrix(const view *v);

#endif
