/* Factorisations and solvers over batches of matrices, computed in double precision by LAPACK.
 * A matrix that has no such result gives NaN. */
#ifndef ACLSHIM_OPS_LINALG_LINALG_H
#define ACLSHIM_OPS_LINALG_LINALG_H

#include "ops/operator.h"

/* The vendor's numbers. */
enum {
    QR_REDUCED,
    QR_COMPLETE,
    QR_ONLY_R,
};

void op_triangular_solve(plan *p, const view *self, const view *a, bool upper, bool transposes,
                         bool unit_diagonal, const view *x, const view *a_copy);
void op_inverse(plan *p, const view *self, const view *out);
void op_cholesky(plan *p, const view *self, bool upper, const view *out);

/* Without `sign`, the logarithm is that of the determinant and not of its magnitude. */
void op_log_determinant(plan *p, const view *self, const view *sign, const view *logarithm);

void op_qr(plan *p, const view *self, int64_t mode, const view *q, const view *r);

/* input = u @ diag(sigma) @ the conjugate transpose of v. */
void op_svd(plan *p, const view *input, bool full, bool wants_vectors, const view *sigma,
            const view *u, const view *v);

#endif
