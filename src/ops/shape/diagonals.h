/* Diagonals and triangles. A positive `diagonal` lies above the main one. */
#ifndef ACLSHIM_OPS_SHAPE_DIAGONALS_H
#define ACLSHIM_OPS_SHAPE_DIAGONALS_H

#include "ops/operator.h"

/* Keeps one triangle of each matrix, and zeroes the rest. */
void op_triangle(plan *p, const view *self, int64_t diagonal, bool upper, const view *out);

/* A matrix's diagonal, or the square matrix that has a vector as its diagonal. */
void op_diag(plan *p, const view *self, int64_t diagonal, const view *out);

void op_fill_diagonal(plan *p, const view *self, const view *value, bool wrap);
void op_eye(plan *p, int64_t rows, int64_t columns, const view *out);

#endif
