#include "ops/matmul/matmul.h"

#include "formulas/arithmetic.h"

void want_nz(plan *p, const view *weight)
{
    if (weight->format != FORMAT_FRACTAL_NZ) {
        plan_refuse(p, "%s has format %d, but must be FRACTAL_NZ, as aclnnTransMatmulWeight makes",
                    describe(p, weight), weight->format);
    } else if (size_at(weight, -1) == 1 || size_at(weight, -2) == 1) {
        plan_refuse(p, "%s is FRACTAL_NZ, so neither of its last two sizes may be 1",
                    describe(p, weight));
    }
}

static double factor(const view *scalar)
{
    return scalar ? scalar_real(scalar) : 1;
}

/* With a beta of 0 callers pass memory that was never written, and the checker must not mind. */
static void unread_if_unscaled(plan *p, const view *self, const view *beta)
{
    if (!p->running && self && self->source && factor(beta) == 0)
        self->source->use &= ~(unsigned)USE_READ;
}

/* A vector is a matrix of one row or column, which the result then lacks. */
static void multiply_vectors(plan *p, const view *self, const view *a, const view *b, double beta,
                             double alpha, bool in_half, const view *out)
{
    bool has_rows = a->rank > 1;
    bool has_columns = b->rank > 1;
    a = has_rows ? a : view_unsqueeze(p, a, 0);
    b = has_columns ? b : view_unsqueeze(p, b, 1);
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_product_shape(p, a, b, shape);
    if (refused(p))
        return;
    int64_t given[VIEW_MAX_RANK];
    int given_rank = 0;
    for (int axis = 0; axis < rank; axis++) {
        if ((axis != rank - 2 || has_rows) && (axis != rank - 1 || has_columns))
            given[given_rank++] = shape[axis];
    }
    infer_shape(p, out, given_rank, given);
    bool keeps_axis = !self && has_shape(out, rank, shape);
    if (!keeps_axis && (given_rank > 0 || element_count(out) != 1))
        want_shape(p, out, given_rank, given);
    if (self)
        self = view_try_reshape(p, view_expand(p, self, given_rank, given), rank, shape);
    op_multiplication(p, &(multiplication){.a = a,
                                           .b = b,
                                           .out = view_try_reshape(p, out, rank, shape),
                                           .alpha = alpha,
                                           .addend = self,
                                           .beta = beta,
                                           .in_half = in_half});
}

void op_matmul(plan *p, const view *self, const view *mat2, bool in_half, const view *out)
{
    infer_dtype(p, out, dtype_promote(self->dtype, mat2->dtype));
    if (self->rank > 1 && mat2->rank > 1)
        op_multiplication(
            p, &(multiplication){.a = self, .b = mat2, .out = out, .alpha = 1, .in_half = in_half});
    else
        multiply_vectors(p, NULL, as_matrices(p, self), as_matrices(p, mat2), 0, 1, in_half, out);
}

void op_addmm(plan *p, const view *self, const view *mat1, const view *mat2, const view *beta,
              const view *alpha, bool in_half, const view *out)
{
    infer_dtype(p, out, dtype_promote(mat1->dtype, mat2->dtype));
    if (mat2->rank == 3 && mat2->format == FORMAT_FRACTAL_NZ)
        want_nz(p, mat2);
    unread_if_unscaled(p, self, beta);
    /* With nothing to read and nothing to write, the vendor does not look at the shape of out. */
    if (self && element_count(out) == 0 && element_count(mat2) == 0) {
        int64_t shape[VIEW_MAX_RANK];
        int rank = want_product_shape(p, mat1, mat2, shape);
        view_expand(p, self, rank, shape);
        return;
    }
    op_multiplication(p, &(multiplication){.a = mat1,
                                           .b = mat2,
                                           .out = out,
                                           .alpha = factor(alpha),
                                           .addend = self,
                                           .beta = factor(beta),
                                           .in_half = in_half});
}

/* The sum over the batch is one product, whose depth runs through every matrix. */
void op_addbmm(plan *p, const view *self, const view *batch1, const view *batch2, const view *beta,
               const view *alpha, bool in_half, const view *out)
{
    int64_t shape[VIEW_MAX_RANK];
    want_product_shape(p, batch1, batch2, shape);
    if (refused(p))
        return;
    int64_t k = size_at(batch1, -1);
    const view *a = view_expand(p, batch1, 3, (int64_t[]){shape[0], shape[1], k});
    const view *b = view_expand(p, batch2, 3, (int64_t[]){shape[0], k, shape[2]});
    a = reshaped_input(p, view_transpose(p, a, 0, 1), 2, (int64_t[]){shape[1], shape[0] * k});
    b = reshaped_input(p, b, 2, (int64_t[]){shape[0] * k, shape[2]});
    op_addmm(p, self, a, b, beta, alpha, in_half, out);
}

void op_addmv(plan *p, const view *self, const view *mat, const view *vec, const view *beta,
              const view *alpha, bool in_half, const view *out)
{
    dtype type = want_promotion(p, self ? 3 : 2, (const view *[]){mat, vec, self}, out->dtype);
    want_castable(p, type, out);
    unread_if_unscaled(p, self, beta);
    multiply_vectors(p, self, as_matrices(p, mat), vec, factor(beta), factor(alpha), in_half, out);
}

void op_ger(plan *p, const view *self, const view *vec2, const view *out)
{
    op_map(p, &formula_multiply, out, view_unsqueeze(p, self, 1), vec2);
}

static void want_factor_for(plan *p, const view *scalar, dtype type)
{
    if (!scalar)
        return;
    bool is_bool = scalar->dtype == DT_BOOL;
    if (is_bool ? type != DT_BOOL : dtype_in(type, INTEGRAL) && dtype_in(scalar->dtype, FLOATS)) {
        plan_refuse(p, "%s is %s, which cannot scale %s", scalar->name, dtype_name(scalar->dtype),
                    dtype_name(type));
    }
}

void op_addr(plan *p, const view *self, const view *vec1, const view *vec2, const view *beta,
             const view *alpha, const view *out)
{
    const int64_t shape[] = {size_at(vec1, 0), size_at(vec2, 0)};
    if ((shape[0] == 0 || shape[1] == 0) && !is_open(p, out)) {
        leave_untouched(p, out);
        return;
    }
    want_shape(p, out, 2, shape);
    want_expandable(p, self, out);
    dtype type = want_promotion(p, 3, (const view *[]){self, vec1, vec2}, out->dtype);
    want_castable(p, type, out);
    want_factor_for(p, beta, type);
    want_factor_for(p, alpha, type);
    unread_if_unscaled(p, self, beta);
    const view *one = constant_integer(p, 1);
    const view *start = constant_integer(p, 0);
    if (factor(beta) != 0) {
        start = temporary_like(p, lane_dtype(dtype_lane(type)), self);
        map_as(p, &formula_multiply, start->dtype, start, self, beta ? beta : one);
    }
    map_as(p, &formula_add_product, lane_dtype(dtype_lane(type)), out, start,
           view_unsqueeze(p, vec1, 1), vec2, alpha ? alpha : one);
}

void op_dot(plan *p, const view *self, const view *tensor, const view *out)
{
    multiply_vectors(p, NULL, self, tensor, 0, 1, false, out);
}

void op_gemm(plan *p, const view *a, const view *b, const view *c, double alpha, double beta,
             bool transposes_a, bool transposes_b, bool in_half, const view *out)
{
    op_addmm(p, c, transposed_if(p, a, transposes_a), transposed_if(p, b, transposes_b),
             constant(p, beta), constant(p, alpha), in_half, out);
}
