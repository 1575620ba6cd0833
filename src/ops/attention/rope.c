#include "ops/attention/rope.h"

#include "formulas/arithmetic.h"
#include "formulas/sign.h"
#include "ops/reduce/reduce.h"

enum {
    MODE_HALVES,
    MODE_INTERLEAVED,
    MODE_QUARTERS,
    MODE_EVENS_FIRST, /* moves the even elements before the odd ones, then turns halves */
};

enum {
    IN_PLACE_WIDTH = 128
};

static inline void turn_pair(float *restrict out, const float *x, const float *cos,
                             const float *sin, int64_t a, int64_t b)
{
    out[a] = x[a] * cos[a] - x[b] * sin[a];
    out[b] = x[b] * cos[b] + x[a] * sin[b];
}

static void turn_line(const line *work)
{
    const float *x = work->at[0];
    const float *cos = work->at[1];
    const float *sin = work->at[2];
    float *out = work->at[3];
    int64_t length = work->length[0];
    int64_t piece = *(const int64_t *)work->settings;
    if (piece == 1) {
#pragma omp simd
        for (int64_t a = 0; a < length; a += 2)
            turn_pair(out, x, cos, sin, a, a + 1);
        return;
    }
    for (int64_t first = 0; first < length; first += 2 * piece) {
#pragma omp simd
        for (int64_t a = first; a < first + piece; a++)
            turn_pair(out, x, cos, sin, a, a + piece);
    }
}

void op_rope(plan *p, const view *x, const view *cos, const view *sin, int64_t pieces,
             const view *out)
{
    int64_t width = size_at(x, -1);
    want_rank(p, x, 1, VIEW_MAX_RANK);
    want_same_shape(p, out, x);
    want_size(p, cos, -1, width);
    want_size(p, sin, -1, width);
    if (refused(p) || width == 0)
        return;
    if (width % 2 != 0)
        plan_refuse(p, "the last size of %s must be even", describe(p, x));
    else if (pieces < 2 || pieces % 2 != 0 || width % pieces != 0)
        plan_refuse(p, "the last size of %s must divide by %" PRId64, describe(p, x), pieces);
    int64_t piece = refused(p) ? 0 : width / pieces;
    each_line(p, &(line_job){.axes = AXIS(x->rank - 1),
                             .body = turn_line,
                             .settings = &piece,
                             .operands = {{x, DT_F32, USE_READ},
                                          {cos, DT_F32, USE_READ},
                                          {sin, DT_F32, USE_READ},
                                          {out, DT_F32, USE_WRITE}}});
}

static int64_t pieces_in(int64_t mode, const view *x)
{
    return mode == MODE_INTERLEAVED ? size_at(x, -1) : mode == MODE_QUARTERS ? 4 : 2;
}

/* The last axis, read as [rows, size / rows], in column-major order. */
static const view *regrouped(plan *p, const view *x, int64_t rows)
{
    const view *grid = view_split(p, x, x->rank - 1, rows);
    return reshaped_input(p, view_transpose(p, grid, x->rank - 1, x->rank), x->rank, x->shape);
}

static void want_tables(plan *p, const view *x, const view *cos, const view *sin)
{
    want_same_dtype(p, cos, x);
    want_same_dtype(p, sin, x);
    p->refusal_status = STATUS_LATE_CHECK;
    want_rank(p, x, 1, 4);
    want_same_shape(p, sin, cos);
}

void op_rotary_embedding(plan *p, const view *x, const view *cos, const view *sin, int64_t mode,
                         const view *out)
{
    want_range(p, "mode", mode, MODE_HALVES, MODE_EVENS_FIRST);
    want_same_dtype(p, out, x);
    want_tables(p, x, cos, sin);
    if (mode == MODE_EVENS_FIRST)
        x = regrouped(p, x, size_at(x, -1) / 2);
    op_rope(p, x, cos, sin, pieces_in(mode, x), out);
}

/* r(x), as a temporary. */
static const view *turned(plan *p, const view *x, int64_t pieces)
{
    int axis = x->rank;
    const view *result = temporary_like(p, DT_F32, x);
    const view *from = view_split(p, view_split(p, x, axis - 1, pieces / 2), axis, 2);
    const view *to = view_split(p, view_split(p, result, axis - 1, pieces / 2), axis, 2);
    op_map(p, &formula_negate, view_select(p, to, axis, 0), view_select(p, from, axis, 1));
    op_copy(p, view_select(p, from, axis, 0), view_select(p, to, axis, 1));
    return result;
}

void op_rotary_embedding_backward(plan *p, const view *grad, const view *cos, const view *sin,
                                  const view *x, int64_t mode, const view *x_gradient,
                                  const view *cos_gradient, const view *sin_gradient)
{
    want_range(p, "mode", mode, MODE_HALVES, MODE_EVENS_FIRST);
    want_tables(p, grad, cos, sin);
    want_same_shape(p, x_gradient, grad);
    int64_t pieces = pieces_in(mode, grad);
    /* The transpose of a rotation is one by the opposite angle, with each pair's sines swapped. */
    const view *minus_sin = turned(p, sin, pieces);
    const view *pairs = view_split(p, minus_sin, sin->rank - 1, pieces / 2);
    const view *seconds = view_select(p, view_split(p, pairs, sin->rank, 2), sin->rank, 1);
    op_map(p, &formula_negate, seconds, seconds);
    bool regroups = mode == MODE_EVENS_FIRST;
    const view *result = regroups ? temporary_like(p, DT_F32, grad) : x_gradient;
    op_rope(p, grad, cos, minus_sin, pieces, result);
    if (regroups)
        op_copy(p, regrouped(p, result, 2), x_gradient);
    /* An empty x stands for none, unless the batch is empty: then the tables' gradients are 0. */
    bool batch_is_empty = x && has_shape(x, grad->rank, grad->shape) && is_given(cos_gradient);
    if (!is_given(x) && !batch_is_empty) {
        leave_untouched(p, cos_gradient);
        leave_untouched(p, sin_gradient);
        return;
    }
    if (!want_given(p, cos_gradient, "dcosOut") || !want_given(p, sin_gradient, "dsinOut"))
        return;
    want_same_shape(p, x, grad);
    want_same_shape(p, cos_gradient, cos);
    want_same_shape(p, sin_gradient, sin);
    if (regroups)
        x = regrouped(p, x, size_at(x, -1) / 2);
    op_sum_to(p, mapped(p, &formula_multiply, grad, x), cos_gradient);
    op_sum_to(p, mapped(p, &formula_multiply, grad, turned(p, x, pieces)), sin_gradient);
}

void op_rotate_in_place(plan *p, const view *query, const view *key, const view *cos,
                        const view *sin, int64_t layout, const char *mode)
{
    int choice = want_choice(p, "rotaryMode", mode, "half|interleave|quarter");
    want_same_dtype(p, key, query);
    want_tables(p, query, cos, sin);
    want_range(p, "layout", layout, 1, 3);
    want_rank(p, query, 4, 4);
    want_rank(p, key, 4, 4);
    want_rank(p, cos, 4, 4);
    want_size(p, query, -1, IN_PLACE_WIDTH);
    int head_axis = layout == 3 ? 1 : 2;
    want_size(p, cos, head_axis, 1);
    for (int axis = 0; axis < 4; axis++) {
        if (axis != head_axis)
            want_size(p, key, axis, size_at(query, axis));
    }
    op_rope(p, query, cos, sin, pieces_in(choice, query), query);
    op_rope(p, key, cos, sin, pieces_in(choice, key), key);
}
