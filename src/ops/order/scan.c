#include "ops/order/scan.h"

#include <string.h>

#include "ops/order/ranking.h"

typedef struct scan {
    dtype type;
    bool multiplies;
    bool largest;
} scan;

static void scan_integers(const line *work)
{
    bool multiplies = ((const scan *)work->settings)->multiplies;
    const uint64_t *x = work->at[0];
    uint64_t *y = work->at[1];
    uint64_t total = multiplies;
    for (int64_t i = 0; i < work->length[0]; i++)
        y[i] = total = multiplies ? total * x[i] : total + x[i];
}

static void scan_reals(const line *work)
{
    bool multiplies = ((const scan *)work->settings)->multiplies;
    const double *x = work->at[0];
    double *y = work->at[1];
    double total = multiplies;
    for (int64_t i = 0; i < work->length[0]; i++)
        y[i] = total = multiplies ? total * x[i] : total + x[i];
}

static void sum_complexes(const line *work)
{
    const double *x = work->at[0];
    double *y = work->at[1];
    for (int64_t i = 0; i < 2 * work->length[0]; i++)
        y[i] = x[i] + (i < 2 ? 0 : y[i - 2]);
}

static void scan_lines(plan *p, line_body *body, const scan *how, const view *self, int axis,
                       const view *values, const view *indices)
{
    want_same_shape(p, values, self);
    want_same_shape(p, indices, self);
    each_line(p, &(line_job){.axes = AXIS(axis),
                             .body = body,
                             .settings = how,
                             .operands = {{self, how->type, USE_READ},
                                          {values, how->type, USE_WRITE},
                                          {indices, DT_I64, USE_WRITE}}});
}

static void accumulate(plan *p, const view *self, int axis, bool multiplies, const view *out)
{
    if (dtype_in(out->dtype, COMPLEXES))
        scan_lines(p, sum_complexes, &(scan){.type = DT_C128}, self, axis, out, NULL);
    else if (dtype_in(out->dtype, FLOATS))
        scan_lines(p, scan_reals, &(scan){DT_F64, multiplies, false}, self, axis, out, NULL);
    else
        scan_lines(p, scan_integers, &(scan){DT_I64, multiplies, false}, self, axis, out, NULL);
}

void op_cumsum(plan *p, const view *self, int64_t dim, bool exclusive, bool reverse,
               const view *out)
{
    int axis = want_axis(p, self, dim);
    want_same_shape(p, out, self);
    int64_t length = size_at(self, axis);
    self = view_with_rank(p, self, 1);
    out = view_with_rank(p, out, 1);
    if (reverse) {
        self = view_slice(p, self, axis, length - 1, length, -1);
        out = view_slice(p, out, axis, length - 1, length, -1);
    }
    if (exclusive && length > 0) {
        op_fill(p, 0, view_narrow(p, out, axis, 0, 1));
        self = view_narrow(p, self, axis, 0, length - 1);
        out = view_narrow(p, out, axis, 1, length - 1);
    }
    accumulate(p, self, axis, false, out);
}

void op_cumprod(plan *p, const view *self, int64_t dim, const view *out)
{
    want_dtype(p, out, FLOATS | INTEGRAL);
    accumulate(p, self, want_axis(p, self, dim), true, out);
}

static void scan_extremes(const line *work)
{
    const scan *how = work->settings;
    ranked best = {0, 0};
    for (int64_t i = 0; i < work->length[0]; i++) {
        uint64_t key = key_at(work->at[0], how->type, i);
        key = how->largest || (how->type == DT_F64 && key == NAN_KEY) ? key : ~key;
        if (key >= best.key)
            best = (ranked){key, i};
        memcpy((int64_t *)work->at[1] + i, (const int64_t *)work->at[0] + best.index, 8);
        ((int64_t *)work->at[2])[i] = best.index;
    }
}

void op_running_extreme(plan *p, const view *self, int64_t dim, bool largest, const view *values,
                        const view *indices)
{
    scan how = {.type = ranking_dtype(self->dtype), .largest = largest};
    scan_lines(p, scan_extremes, &how, self, want_axis(p, self, dim), values, indices);
}
