#include "ops/rotary/rope.h"

#include <string.h>

#include "chip/chip.h"
#include "formulas/arithmetic.h"
#include "formulas/sign.h"
#include "ops/matmul/multiply.h"
#include "ops/primitives/ignored.h"
#include "ops/reduce/reduce.h"
#include "ops/rotary/layouts.h"

enum {
    MODE_HALVES,
    MODE_INTERLEAVED,
};

enum {
    LAYOUT_TND = 4,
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

static void turn_line_into_halves(const line *work)
{
    const float *x = work->at[0];
    const float *cos = work->at[1];
    const float *sin = work->at[2];
    float *out = work->at[3];
    int64_t half = work->length[0] / 2;
#pragma omp simd
    for (int64_t a = 0; a < half; a++) {
        out[a] = x[2 * a] * cos[a] - x[2 * a + 1] * sin[a];
        out[half + a] = x[2 * a + 1] * cos[half + a] + x[2 * a] * sin[half + a];
    }
}

static void turn_lines(plan *p, line_body *body, const view *x, const view *cos, const view *sin,
                       int64_t pieces, const view *out)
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
                             .body = body,
                             .settings = &piece,
                             .operands = {{x, DT_F32, USE_READ},
                                          {cos, DT_F32, USE_READ},
                                          {sin, DT_F32, USE_READ},
                                          {out, DT_F32, USE_WRITE}}});
}

void op_rope(plan *p, const view *x, const view *cos, const view *sin, int64_t pieces,
             const view *out)
{
    turn_lines(p, turn_line, x, cos, sin, pieces, out);
}

void op_rope_into_halves(plan *p, const view *x, const view *cos, const view *sin, const view *out)
{
    turn_lines(p, turn_line_into_halves, x, cos, sin, 2, out);
}

static int64_t pieces_of_mode(plan *p, int64_t mode, const view *x)
{
    if (mode > MODE_INTERLEAVED)
        warn_ignored(p, plan_text(p, "mode is %" PRId64 ", which a 910B computes as mode 0", mode));
    return mode == MODE_INTERLEAVED ? size_at(x, -1) : 2;
}

static void want_tables(plan *p, const view *cos, const view *sin)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    want_same_shape(p, sin, cos);
}

void op_rotary_embedding(plan *p, const view *x, const view *cos, const view *sin, int64_t mode,
                         const view *rotation, const view *out)
{
    want_tables(p, cos, sin);
    if (!is_given(rotation)) {
        want_rotary_layout(p, x, cos, mode == MODE_INTERLEAVED);
        op_rope(p, x, cos, sin, pieces_of_mode(p, mode, x), out);
        return;
    }
    want_matrix_layout(p, x, cos, mode == MODE_INTERLEAVED);
    want_shape(p, rotation, 2, (int64_t[]){size_at(x, -1), size_at(x, -1)});
    want_same_shape(p, out, x);
    const view *sum = temporary_like(p, DT_F32, x);
    op_multiply(p, x, rotation, sum);
    op_map(p, &formula_multiply, sum, sum, sin);
    map_as(p, &formula_affine, DT_F32, out, x, cos, sum);
}

void op_interleave_rope(plan *p, const view *x, const view *cos, const view *sin, const view *out)
{
    want_tables(p, cos, sin);
    int64_t length = size_at(cos, 2) == 1 ? 1 : size_at(x, 2);
    want_shape(p, cos, 4, (int64_t[]){size_at(x, 0), 1, length, size_at(x, 3)});
    op_rope_into_halves(p, x, cos, sin, out);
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
    int64_t pieces = pieces_of_mode(p, mode, grad);
    want_tables(p, cos, sin);
    want_gradient_layout(p, grad, cos, mode == MODE_INTERLEAVED);
    want_same_shape(p, x_gradient, grad);
    /* The transpose of a rotation is one by the opposite angle, with each pair's sines swapped. */
    const view *minus_sin = turned(p, sin, pieces);
    const view *pairs = view_split(p, minus_sin, sin->rank - 1, pieces / 2);
    const view *seconds = view_select(p, view_split(p, pairs, sin->rank, 2), sin->rank, 1);
    op_map(p, &formula_negate, seconds, seconds);
    op_rope(p, grad, cos, minus_sin, pieces, x_gradient);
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
    op_sum_to(p, mapped(p, &formula_multiply, grad, x), cos_gradient);
    op_sum_to(p, mapped(p, &formula_multiply, grad, turned(p, x, pieces)), sin_gradient);
}

/* A card holds five copies of all the heads of a token, and widens bfloat16. */
static void want_token_fits(plan *p, const view *query, const view *key, int64_t width)
{
    int64_t size = dtype_size(query->dtype);
    bool widens = query->dtype == DT_BF16;
    int64_t tables = width * (4 * size + (widens ? 8 : 0));
    int64_t most = (current_chip()->ub_bytes - tables) / (5 * width * (widens ? 4 : size));
    int64_t heads = size_at(query, -2) + size_at(key, -2);
    if (heads > most)
        plan_refuse(p,
                    "queryRef and keyRef have %" PRId64 " heads together, but a 910B has room for "
                    "%" PRId64 " of this size and type",
                    heads, most);
}

void op_rotate_in_place(plan *p, const view *query, const view *key, const view *cos,
                        const view *sin, int64_t layout, const char *mode)
{
    want_tables(p, cos, sin);
    int rank = layout == LAYOUT_TND ? 3 : 4;
    const view *const operands[] = {query, key, cos};
    for (int i = 0; i < 3; i++) {
        want_rank(p, operands[i], rank, rank);
        for (int axis = 0; axis < rank - 2; axis++)
            want_size(p, operands[i], axis, size_at(query, axis));
    }
    int64_t width = size_at(cos, -1);
    want_size(p, key, -1, size_at(query, -1));
    want_range(p, "the last size of cos", width, 0, size_at(query, -1));
    if (refused(p))
        return;
    want_token_fits(p, query, key, width);
    if (mode && strcmp(mode, "half") != 0)
        warn_ignored(p,
                     plan_text(p, "rotaryMode is \"%s\", which a 910B computes as \"half\"", mode));
    for (int i = 0; i < 2; i++) {
        const view *part = view_narrow(p, operands[i], rank - 1, 0, width);
        op_rope(p, part, cos, sin, 2, part);
    }
}
