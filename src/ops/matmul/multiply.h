/* The matrix product of views, with no operator's rules about dtypes. */
#ifndef ACLSHIM_OPS_MATMUL_MULTIPLY_H
#define ACLSHIM_OPS_MATMUL_MULTIPLY_H

#include "ops/operator.h"

/* out [..., m, n] = alpha * a [..., m, k] @ b [..., k, n] + beta * addend. Batch axes and the
 * addend broadcast to `out`. Either of `a` and `b` may be FRACTAL_NZ. Integers are summed exactly.
 * A term whose factor is 0 is not read. */
typedef struct multiplication {
    const view *a;
    const view *b;
    const view *out;
    double alpha;
    const view *addend; /* may be null, or `out` */
    double beta;
    bool in_half; /* a, b and a @ b become float16, unless both operands are bfloat16 */
    /* If there are scales, the integers in b stand for (b + offsets) * scales. Both broadcast to
     * [ceil(k / group), n], and the offsets may be null. */
    const view *scales;
    const view *offsets;
    int64_t group; /* a multiple of 32, or 0 for all of k */
} multiplication;

void op_multiplication(plan *p, const multiplication *terms);
void op_multiply(plan *p, const view *a, const view *b, const view *out);
void op_multiply_add(plan *p, const view *a, const view *b, double alpha, const view *addend,
                     double beta, const view *out);

/* An operand in a form that may be transposed, and selected or expanded along batch axes, even if
 * it is FRACTAL_NZ. Only the product can read such a view. */
const view *as_matrices(plan *p, const view *v);

/* The same, for bytes from `packed` on that are known to be the FRACTAL_NZ form of `shape`, in
 * panels `width` wide. */
const view *nz_matrices(plan *p, const view *packed, int rank, const int64_t *shape, int64_t width);

/* A float32 copy of a plain matrix, in panels, for when it is the `b` of many products. */
const view *prepacked(plan *p, const view *b);

/* Swaps the last two axes if asked to, of an operand of rank 2 or more. */
const view *transposed_if(plan *p, const view *v, bool transposes);

/* An int32 operand as the eight int4 that each element carries. Any other is returned as it is. */
const view *as_int4(plan *p, const view *v);

/* The shape of a @ b, whose rank is returned. Refuses if they do not multiply. */
int want_product_shape(plan *p, const view *a, const view *b, int64_t shape[VIEW_MAX_RANK]);

/* Whether it asks for float16. The other values only permit a lower precision. */
bool want_cube_math(plan *p, int64_t cube_math_type);

/* A float16 copy of a floating operand if asked for, FRACTAL_NZ too. Any other is returned as it
 * is.
 */
const view *in_half_if(plan *p, const view *v, bool in_half);

/* Rounds a result that is already written to the values of float16, if asked to. */
void round_to_half_if(plan *p, const view *out, bool in_half);

/* Takes the result of product_run. */
void want_product_memory(plan *p, bool had_memory);

#endif
