#include "ops/matmul/multiply.h"

#include <stdatomic.h>

#include "formulas/arithmetic.h"
#include "ops/matmul/operands.h"

enum {
    /* From this many matrices on, threads take whole ones and not tiles of each. */
    MANY_MATRICES = 8,
    CUBE_MATH_USE_FP16 = 2,
    MULTIPLICATIONS_PER_ELEMENT = 8, /* that take as long as an element of a pointwise operator */
};

enum {
    A,
    B,
    OUT,
    ADDEND,
    OPERANDS
};

typedef struct batch {
    product first;
    int rank;
    int64_t shape[VIEW_MAX_RANK];
    int64_t strides[VIEW_MAX_RANK][OPERANDS];
    bool is_shared; /* whether each product may use the thread pool */
    atomic_bool failed;
} batch;

static void multiply_range(void *context, int64_t begin, int64_t end)
{
    batch *all = context;
    for (int64_t number = begin; number < end; number++) {
        product job = all->first;
        int64_t left = number;
        for (int axis = all->rank - 1; axis >= 0; left /= all->shape[axis--]) {
            int64_t index = left % all->shape[axis];
            job.a.offset += index * all->strides[axis][A];
            job.b.offset += index * all->strides[axis][B];
            job.c.offset += index * all->strides[axis][OUT];
            job.addend.offset += index * all->strides[axis][ADDEND];
        }
        if (!(all->is_shared ? product_run(&job) : product_run_serially(&job)))
            atomic_store(&all->failed, true);
    }
}

/* Matrices that share their b and lie one below another are one taller matrix. */
static bool stack_rows(product *job, int64_t size, const int64_t *strides)
{
    bool is_one_row = job->rows == 1;
    bool follow = strides[A] == job->rows * job->a.row_stride &&
                  strides[OUT] == job->rows * job->c.row_stride &&
                  strides[ADDEND] == job->rows * job->addend.row_stride;
    if (strides[B] != 0 || job->a.panel_stride != 0 || !(follow || is_one_row))
        return false;
    if (is_one_row) {
        job->a.row_stride = strides[A];
        job->c.row_stride = strides[OUT];
        job->addend.row_stride = strides[ADDEND];
    }
    job->rows *= size;
    return true;
}

/* The stride along an axis that counts from the end, or 0 where the view broadcasts. */
static int64_t stride_at(const view *v, int axis)
{
    return !v || size_at(v, axis) == 1 ? 0 : v->strides[v->rank + axis];
}

static matrix broadcast_matrix(const view *v)
{
    return v ? matrix_of(v->data, v->dtype, stride_at(v, -2), stride_at(v, -1)) : (matrix){0};
}

static void run_batch(plan *p, const multiplication *terms)
{
    const view *out = terms->out;
    const view *operands[] = {terms->a, terms->b, out, terms->addend};
    int64_t depth = terms->alpha == 0 ? 0 : size_at(terms->a, -1);
    batch all;
    all.first = (product){.rows = size_at(out, -2),
                          .columns = size_at(out, -1),
                          .depth = depth,
                          .a = first_matrix(terms->a),
                          .b = first_matrix(terms->b),
                          .c = first_matrix(out),
                          .alpha = (float)terms->alpha,
                          .beta = terms->addend ? (float)terms->beta : 0,
                          .addend = broadcast_matrix(terms->addend),
                          .scales = broadcast_matrix(terms->scales),
                          .offsets = broadcast_matrix(terms->offsets)};
    if (terms->scales)
        all.first.group = terms->group ? terms->group : depth;
    all.rank = 0;
    int64_t count = 1;
    for (int axis = -3; axis >= -out->rank; axis--) {
        int64_t size = size_at(out, axis);
        int64_t *strides = all.strides[all.rank];
        for (int i = 0; i < OPERANDS; i++)
            strides[i] = stride_at(operands[i], axis);
        if (size > 1 && !stack_rows(&all.first, size, strides)) {
            all.shape[all.rank++] = size;
            count *= size;
        }
    }
    int64_t cost = all.first.rows * all.first.columns;
    if (__builtin_mul_overflow(cost, depth / MULTIPLICATIONS_PER_ELEMENT + 1, &cost))
        cost = INT64_MAX;
    all.is_shared = count == 1 || (count < MANY_MATRICES && parallel_grain(cost / 4) == 1);
    atomic_init(&all.failed, false);
    parallel_for(count, all.is_shared ? count : parallel_grain(cost), multiply_range, &all);
    want_product_memory(p, !atomic_load(&all.failed));
}

static void dot_integers(const line *work)
{
    uint64_t sum = 0;
    line_pass pass = pass_along(work, OPERAND(A) | OPERAND(B));
    while (next_block(&pass)) {
        const uint64_t *a = pass.at[A];
        const uint64_t *b = pass.at[B];
        for (int64_t k = 0; k < pass.count; k++)
            sum += a[k] * b[k];
    }
    *(uint64_t *)work->at[2] = sum;
}

static void dot_doubles(const line *work)
{
    double sum = 0;
    line_pass pass = pass_along(work, OPERAND(A) | OPERAND(B));
    while (next_block(&pass)) {
        const double *a = pass.at[A];
        const double *b = pass.at[B];
        for (int64_t k = 0; k < pass.count; k++)
            sum += a[k] * b[k];
    }
    *(double *)work->at[2] = sum;
}

/* From a @ b, in a temporary, to the result. */
static void finish_sums(plan *p, const multiplication *terms, const view *sums)
{
    if (terms->alpha != 1)
        map_as(p, &formula_multiply, sums->dtype, sums, sums, constant(p, terms->alpha));
    if (terms->addend && terms->beta != 0)
        map_as(p, &formula_add_scaled, sums->dtype, sums, sums, terms->addend,
               constant(p, terms->beta));
    op_copy(p, sums, terms->out);
}

/* For the types that a float does not hold, which only small operators take. */
static void multiply_wide(plan *p, const multiplication *terms)
{
    const view *out = terms->out;
    bool is_integral = dtype_in(terms->a->dtype, INTEGRAL) && dtype_in(terms->b->dtype, INTEGRAL);
    dtype wide = is_integral ? DT_I64 : DT_F64;
    const view *sums = temporary_like(p, wide, out);
    const view *each = view_unsqueeze(p, sums, out->rank);
    view *pairs = view_edit(p, each);
    if (!pairs)
        return;
    pairs->shape[out->rank] = size_at(terms->a, -1);
    const view *rows = view_unsqueeze(p, terms->a, terms->a->rank - 1);
    const view *columns = view_unsqueeze(p, transposed_if(p, terms->b, true), terms->b->rank - 2);
    if (size_at(pairs, -1) == 0) {
        op_fill(p, 0, sums);
    } else {
        each_line(
            p, &(line_job){.axes = AXIS(out->rank),
                           .body = is_integral ? dot_integers : dot_doubles,
                           .blockwise = OPERAND(A) | OPERAND(B),
                           .operands = {
                               {view_expand(p, rows, pairs->rank, pairs->shape), wide, USE_READ},
                               {view_expand(p, columns, pairs->rank, pairs->shape), wide, USE_READ},
                               {each, wide, USE_WRITE}}});
    }
    finish_sums(p, terms, sums);
}

static bool needs_halving(const multiplication *terms)
{
    dtype_set inputs = ONLY(terms->a->dtype) | ONLY(terms->b->dtype);
    bool is_half_already = inputs == ONLY(DT_F16) && terms->out->dtype == DT_F16;
    return terms->in_half && terms->alpha != 0 && (inputs & FLOATS) && inputs != ONLY(DT_BF16) &&
           !is_half_already;
}

static void multiply_in_half(plan *p, const multiplication *terms)
{
    const view *sums = temporary_like(p, DT_F16, terms->out);
    op_multiply(p, in_half_if(p, terms->a, true), in_half_if(p, terms->b, true), sums);
    finish_sums(p, terms, dense_input(p, sums, wide_float(terms->out)));
}

int want_product_shape(plan *p, const view *a, const view *b, int64_t shape[VIEW_MAX_RANK])
{
    want_rank(p, a, 2, VIEW_MAX_RANK);
    want_rank(p, b, 2, VIEW_MAX_RANK);
    if (refused(p))
        return 0;
    int rank = a->rank > b->rank ? a->rank : b->rank;
    shape[rank - 2] = size_at(a, -2);
    shape[rank - 1] = size_at(b, -1);
    if (size_at(a, -1) != size_at(b, -2)) {
        plan_refuse(p, "%s has %" PRId64 " columns, but %s has %" PRId64 " rows", describe(p, a),
                    size_at(a, -1), describe(p, b), size_at(b, -2));
    }
    for (int axis = -3; axis >= -rank; axis--) {
        int64_t size = size_at(a, axis) == 1 ? size_at(b, axis) : size_at(a, axis);
        shape[rank + axis] = size;
        if (size_at(b, axis) != 1 && size_at(b, axis) != size)
            plan_refuse(p, "the batches of %s and %s do not broadcast", describe(p, a),
                        describe(p, b));
    }
    return rank;
}

static bool suits_product(const multiplication *terms)
{
    dtype_set inputs = ONLY(terms->a->dtype) | ONLY(terms->b->dtype);
    if (inputs & ~PRODUCT_TYPES)
        return false;
    if (terms->out->dtype == DT_I32)
        return !(inputs & FLOATS) && terms->alpha == 1 && !terms->addend;
    return inputs & FLOATS;
}

void op_multiplication(plan *p, const multiplication *given)
{
    multiplication terms = *given;
    terms.a = as_matrices(p, terms.a);
    terms.b = as_matrices(p, terms.b);
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_product_shape(p, terms.a, terms.b, shape);
    want_shape(p, terms.out, rank, shape);
    want_expandable(p, terms.addend, terms.out);
    if (refused(p))
        return;
    if (needs_halving(&terms)) {
        multiply_in_half(p, &terms);
    } else if (!suits_product(&terms)) {
        if (is_blocked_format(terms.a->format) || is_blocked_format(terms.b->format))
            plan_refuse(p, "%s and %s cannot be multiplied as FRACTAL_NZ into %s",
                        name_of(p, terms.a), name_of(p, terms.b), dtype_name(terms.out->dtype));
        multiply_wide(p, &terms);
    } else if (computing(p) && element_count(terms.out) > 0) {
        run_batch(p, &terms);
    }
}

void op_multiply(plan *p, const view *a, const view *b, const view *out)
{
    op_multiply_add(p, a, b, 1, NULL, 0, out);
}

void op_multiply_add(plan *p, const view *a, const view *b, double alpha, const view *addend,
                     double beta, const view *out)
{
    op_multiplication(
        p, &(multiplication){
               .a = a, .b = b, .out = out, .alpha = alpha, .addend = addend, .beta = beta});
}

bool want_cube_math(plan *p, int64_t cube_math_type)
{
    want_range(p, "cubeMathType", cube_math_type, 0, 4);
    return cube_math_type == CUBE_MATH_USE_FP16;
}

void round_to_half_if(plan *p, const view *out, bool in_half)
{
    if (in_half && out && out->dtype != DT_F16)
        op_copy(p, in_half_if(p, out, true), out);
}

void want_product_memory(plan *p, bool had_memory)
{
    if (!had_memory)
        plan_refuse_as(p, ACLNN_ERR_INNER_NULLPTR, "the host has no memory for a matrix product");
}
