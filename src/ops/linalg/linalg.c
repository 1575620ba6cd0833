#include "ops/linalg/linalg.h"

#include <complex.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels/lapack.h"
#include "ops/matmul/multiply.h"

enum {
    MAX_ELEMENTS = 1 << 28,   /* of a matrix: LAPACK counts its work space in an int */
    MAX_CHOLESKY_ROWS = 8192, /* the vendor's limit */
    MAX_OPERANDS = 4,
};

/* A matrix is an array of doubles, two to an element if it is complex. */
typedef struct factoring {
    const lapack *routines;
    int64_t parts;
    int m; /* the sizes of the first operand's matrices */
    int n;
    int shorter; /* of the two */
    bool upper;
    bool transposes;
    bool unit_diagonal;
    bool full;
    atomic_bool *failed;
} factoring;

static void copy_elements(const factoring *job, double *to, const double *from, int64_t count)
{
    memcpy(to, from, (size_t)(count * job->parts) * sizeof(double));
}

static void fill_elements(const factoring *job, double *to, double value, int64_t count)
{
    for (int64_t i = 0; i < count * job->parts; i++)
        to[i] = value;
}

/* Whether LAPACK found a result. A negative status means that it had no memory. */
static bool succeeded(const factoring *job, int status)
{
    if (status < 0)
        atomic_store(job->failed, true);
    return status == 0;
}

static void clear_other_triangle(const factoring *job, double *a, int64_t rows, bool keeps_upper)
{
    int64_t n = job->n;
    for (int64_t i = 0; i < rows; i++) {
        int64_t first = keeps_upper ? 0 : i + 1;
        int64_t end = keeps_upper && i < n ? i : n;
        fill_elements(job, a + (i * n + first) * job->parts, 0, end - first);
    }
}

static void solve_triangle(const line *work)
{
    const factoring *job = work->settings;
    int triangle = job->upper ? UPPER_TRIANGLE : LOWER_TRIANGLE;
    int form = job->transposes ? TRANSPOSED : AS_GIVEN;
    int diagonal = job->unit_diagonal ? UNIT_DIAGONAL : STORED_DIAGONAL;
    const double one[] = {1, 0};
    copy_elements(job, work->at[2], work->at[0], work->length[0]);
    if (job->parts == 1) {
        job->routines->dtrsm(ROW_MAJOR, LEFT_SIDE, triangle, form, diagonal, job->m, job->n, 1,
                             work->at[1], job->m, work->at[2], job->n);
    } else {
        job->routines->ztrsm(ROW_MAJOR, LEFT_SIDE, triangle, form, diagonal, job->m, job->n, one,
                             work->at[1], job->m, work->at[2], job->n);
    }
}

static void invert(const line *work)
{
    const factoring *job = work->settings;
    double *out = work->at[1];
    int *pivots = work->scratch;
    int n = job->n;
    copy_elements(job, out, work->at[0], work->length[0]);
    if (!succeeded(job, job->routines->getrf(ROW_MAJOR, n, n, out, n, pivots)) ||
        !succeeded(job, job->routines->getri(ROW_MAJOR, n, out, n, pivots)))
        fill_elements(job, out, NAN, work->length[1]);
}

static void factor_cholesky(const line *work)
{
    const factoring *job = work->settings;
    double *out = work->at[1];
    char triangle = job->upper ? 'U' : 'L';
    copy_elements(job, out, work->at[0], work->length[0]);
    if (!succeeded(job, job->routines->potrf(ROW_MAJOR, triangle, job->n, out, job->n)))
        fill_elements(job, out, NAN, work->length[1]);
    clear_other_triangle(job, out, job->n, job->upper);
}

static void store_number(const factoring *job, double *to, double real, double imaginary)
{
    copy_elements(job, to, (const double[]){real, imaginary}, 1);
}

static void take_log_determinant(const line *work)
{
    const factoring *job = work->settings;
    double *factors = work->scratch;
    int *pivots = (int *)(factors + work->length[0] * job->parts);
    int n = job->n;
    copy_elements(job, factors, work->at[0], work->length[0]);
    succeeded(job, job->routines->getrf(ROW_MAJOR, n, n, factors, n, pivots));
    double complex sign = 1;
    double logarithm = 0;
    for (int64_t i = 0; i < n; i++) {
        const double *at = factors + (i * n + i) * job->parts;
        double complex pivot = at[0] + I * (job->parts == 2 ? at[1] : 0);
        double size = cabs(pivot);
        logarithm += log(size);
        sign *= size == 0 ? 0 : (pivots[i] == i + 1 ? pivot : -pivot) / size;
    }
    if (work->at[2]) {
        store_number(job, work->at[1], logarithm, 0);
        store_number(job, work->at[2], creal(sign), cimag(sign));
    } else {
        bool is_undefined = job->parts == 1 && creal(sign) < 0;
        store_number(job, work->at[1], is_undefined ? NAN : logarithm, carg(sign));
    }
}

static void factor_qr(const line *work)
{
    const factoring *job = work->settings;
    int m = job->m;
    int n = job->n;
    int inner = job->full ? m : job->shorter;
    double *a = work->scratch;
    double *tau = a + work->length[0] * job->parts;
    double *q = work->at[2];
    copy_elements(job, a, work->at[0], work->length[0]);
    succeeded(job, job->routines->geqrf(ROW_MAJOR, m, n, a, n, tau));
    copy_elements(job, work->at[1], a, work->length[1]);
    clear_other_triangle(job, work->at[1], inner, true);
    if (!q)
        return;
    fill_elements(job, q, 0, work->length[2]);
    for (int64_t i = 0; i < m; i++)
        copy_elements(job, q + i * inner * job->parts, a + i * n * job->parts, job->shorter);
    succeeded(job, job->routines->orgqr(ROW_MAJOR, m, inner, job->shorter, q, inner, tau));
}

static void factor_svd(const line *work)
{
    const factoring *job = work->settings;
    int m = job->m;
    int n = job->n;
    double *a = work->scratch;
    double *sigma = a + work->length[0] * job->parts;
    double *u = work->at[2];
    double *v_transposed = work->at[3];
    copy_elements(job, a, work->at[0], work->length[0]);
    bool is_finite = true;
    for (int64_t i = 0; i < work->length[0] * job->parts; i++)
        is_finite &= isfinite(a[i]) != 0;
    char mode = (char)(!u ? 'N' : job->full ? 'A' : 'S');
    int u_columns = job->full ? m : job->shorter;
    if (!is_finite || !succeeded(job, job->routines->gesdd(ROW_MAJOR, mode, m, n, a, n, sigma, u,
                                                           u_columns, v_transposed, n))) {
        for (int output = 1; output < MAX_OPERANDS; output++)
            fill_elements(job, work->at[output], NAN, work->length[output]);
        return;
    }
    for (int64_t i = 0; i < work->length[1]; i++)
        store_number(job, (double *)work->at[1] + i * job->parts, sigma[i], 0);
    for (int64_t i = 0; job->parts == 2 && i < work->length[3]; i++)
        v_transposed[2 * i + 1] = -v_transposed[2 * i + 1];
}

/* Calls `body` on dense matrices. The operands after the first `inputs` are written, and may be
 * null. Its scratch holds a matrix like the first, and one more row. */
static void each_matrix(plan *p, line_body *body, factoring job, int inputs,
                        const view *const operands[MAX_OPERANDS])
{
    const view *first = operands[0];
    for (int i = 0; i < MAX_OPERANDS; i++) {
        const view *v = operands[i];
        if (v && size_at(v, -1) * size_at(v, -2) > MAX_ELEMENTS)
            plan_refuse(p, "%s has matrices of more than %d elements", describe(p, v),
                        MAX_ELEMENTS);
    }
    if (!computing(p) || element_count(first) == 0)
        return;
    bool is_complex = dtype_in(first->dtype, COMPLEXES);
    dtype wide = is_complex ? DT_C128 : DT_F64;
    atomic_bool failed = false;
    job.routines = lapack_for(is_complex);
    job.parts = is_complex ? 2 : 1;
    job.m = (int)size_at(first, -2);
    job.n = (int)size_at(first, -1);
    job.shorter = job.m < job.n ? job.m : job.n;
    job.failed = &failed;
    if (!job.routines)
        plan_refuse(p, "LAPACK cannot be loaded: %s", lapack_failure());
    line_job lines = {.axes = axes_from(first, first->rank - 2),
                      .body = body,
                      .settings = &job,
                      .scratch_bytes = (int64_t)(job.m + 1) * job.n * dtype_size(wide)};
    for (int i = 0; i < MAX_OPERANDS; i++)
        lines.operands[i] = (line_operand){operands[i], wide, i < inputs ? USE_READ : USE_WRITE};
    each_line(p, &lines);
    if (atomic_load(&failed))
        plan_refuse(p, "the host has no memory to factorise %s", describe(p, first));
}

static void want_square(plan *p, const view *v)
{
    if (size_at(v, -1) != size_at(v, -2))
        plan_refuse(p, "%s must hold square matrices", describe(p, v));
}

/* `out` must have the batch axes of `self` and then `count` more, of the given sizes. It is
 * returned with the rank of `self`. */
static const view *want_result(plan *p, const view *out, const view *self, int count, int64_t rows,
                               int64_t columns)
{
    view *model = view_edit(p, self);
    if (!model || !out)
        return out;
    model->shape[self->rank - 2] = rows;
    model->shape[self->rank - 1] = columns;
    want_shape(p, out, self->rank - 2 + count, model->shape);
    return view_try_reshape(p, out, self->rank, model->shape);
}

static void fill_with_identity(plan *p, const view *v)
{
    op_fill(p, 0, v);
    view *diagonal = view_edit(p, v);
    if (!diagonal)
        return;
    diagonal->rank--;
    diagonal->shape[v->rank - 2] = v->shape[v->rank - 1];
    diagonal->strides[v->rank - 2] += v->strides[v->rank - 1];
    if (size_at(v, -1) == size_at(v, -2))
        op_fill(p, 1, diagonal);
}

void op_triangular_solve(plan *p, const view *self, const view *a, bool upper, bool transposes,
                         bool unit_diagonal, const view *x, const view *a_copy)
{
    want_square(p, a);
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_product_shape(p, a, self, shape);
    want_shape(p, x, rank, shape);
    a_copy = want_result(p, a_copy, x, 2, size_at(a, -1), size_at(a, -1));
    if (unit_diagonal && is_given(x) && a->dtype != DT_F32)
        plan_refuse(p, "with unitriangular, %s must be float32", describe(p, a));
    factoring job = {.upper = upper, .transposes = transposes, .unit_diagonal = unit_diagonal};
    each_matrix(p, solve_triangle, job, 2,
                (const view *[MAX_OPERANDS]){view_expand(p, self, rank, shape), a, x});
    op_copy(p, a, a_copy);
}

void op_inverse(plan *p, const view *self, const view *out)
{
    want_square(p, self);
    want_same_shape(p, out, self);
    want_castable(p, self->dtype, out);
    each_matrix(p, invert, (factoring){0}, 1, (const view *[MAX_OPERANDS]){self, out});
}

void op_cholesky(plan *p, const view *self, bool upper, const view *out)
{
    want_square(p, self);
    want_same_shape(p, out, self);
    if (is_given(self))
        want_range(p, "the number of rows", size_at(self, -2), 1, MAX_CHOLESKY_ROWS);
    each_matrix(p, factor_cholesky, (factoring){.upper = upper}, 1,
                (const view *[MAX_OPERANDS]){self, out});
}

void op_log_determinant(plan *p, const view *self, const view *sign, const view *logarithm)
{
    want_square(p, self);
    want_castable(p, self->dtype, sign ? sign : logarithm);
    infer_dtype(p, logarithm, real_part_of(self->dtype));
    sign = want_result(p, sign, self, 0, 1, 1);
    logarithm = want_result(p, logarithm, self, 0, 1, 1);
    if (element_count(self) == 0) {
        op_fill(p, 1, sign);
        op_fill(p, 0, logarithm);
    }
    each_matrix(p, take_log_determinant, (factoring){0}, 1,
                (const view *[MAX_OPERANDS]){self, logarithm, sign});
}

void op_qr(plan *p, const view *self, int64_t mode, const view *q, const view *r)
{
    int64_t m = size_at(self, -2);
    int64_t n = size_at(self, -1);
    int64_t inner = mode == QR_COMPLETE || m < n ? m : n;
    if (mode == QR_ONLY_R) {
        leave_untouched(p, q);
        q = NULL;
    }
    want_castable(p, self->dtype, q);
    want_castable(p, self->dtype, r);
    want_result(p, q, self, 2, m, inner);
    want_result(p, r, self, 2, inner, n);
    if (n == 0)
        fill_with_identity(p, q);
    each_matrix(p, factor_qr, (factoring){.full = mode == QR_COMPLETE}, 1,
                (const view *[MAX_OPERANDS]){self, r, q});
}

void op_svd(plan *p, const view *input, bool full, bool wants_vectors, const view *sigma,
            const view *u, const view *v)
{
    int64_t m = size_at(input, -2);
    int64_t n = size_at(input, -1);
    int64_t count = m < n ? m : n;
    infer_dtype(p, sigma, real_part_of(input->dtype));
    if (sigma->dtype != real_part_of(input->dtype))
        want_same_dtype(p, sigma, input);
    if (!wants_vectors) {
        leave_untouched(p, u);
        leave_untouched(p, v);
        u = NULL;
        v = NULL;
    }
    sigma = want_result(p, sigma, input, 1, count, 1);
    want_result(p, u, input, 2, m, full ? m : count);
    want_result(p, v, input, 2, n, full ? n : count);
    if (count == 0) {
        fill_with_identity(p, u);
        fill_with_identity(p, v);
    }
    v = view_transpose(p, v, input->rank - 2, input->rank - 1);
    each_matrix(p, factor_svd, (factoring){.full = full}, 1,
                (const view *[MAX_OPERANDS]){input, sigma, u, v});
}
