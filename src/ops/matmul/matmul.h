/* The products of floating tensors that PyTorch also has, and their FRACTAL_NZ forms. */
#ifndef ACLSHIM_OPS_MATMUL_MATMUL_H
#define ACLSHIM_OPS_MATMUL_MATMUL_H

#include "ops/matmul/multiply.h"

/* The operand of a WeightNz operator. */
void want_nz(plan *p, const view *weight);

/* `in_half` is what want_cube_math returns. */
void op_matmul(plan *p, const view *self, const view *mat2, bool in_half, const view *out);

/* A null `self` adds nothing, and null scalars are 1. */
void op_addmm(plan *p, const view *self, const view *mat1, const view *mat2, const view *beta,
              const view *alpha, bool in_half, const view *out);

void op_addbmm(plan *p, const view *self, const view *batch1, const view *batch2, const view *beta,
               const view *alpha, bool in_half, const view *out);
void op_addmv(plan *p, const view *self, const view *mat, const view *vec, const view *beta,
              const view *alpha, bool in_half, const view *out);
void op_addr(plan *p, const view *self, const view *vec1, const view *vec2, const view *beta,
             const view *alpha, const view *out);
void op_ger(plan *p, const view *self, const view *vec2, const view *out);
void op_dot(plan *p, const view *self, const view *tensor, const view *out);
void op_gemm(plan *p, const view *a, const view *b, const view *c, double alpha, double beta,
             bool transposes_a, bool transposes_b, bool in_half, const view *out);

#endif
