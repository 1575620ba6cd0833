#include "ops/random/sampling.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "formulas/activation.h"
#include "formulas/arithmetic.h"
#include "formulas/sampling.h"
#include "formulas/sign.h"
#include "ops/shape/rearrange.h"

/* The largest number of a floating type that is below `limit`. */
static double largest_below(double limit, dtype type)
{
    uint64_t bits = 0;
    double value;
    convert_dense(&bits, type, &limit, DT_F64, 1);
    convert_dense(&value, DT_F64, &bits, type, 1);
    if (value < limit)
        return value;
    uint64_t sign = (uint64_t)1 << (dtype_bits(type) - 1);
    bits = value > 0 ? bits - 1 : (bits | sign) + 1;
    convert_dense(&value, DT_F64, &bits, type, 1);
    return value;
}

/* Rounding to the output's type must not reach the end of a half-open range. */
static const view *highest_sample(plan *p, double from, double to, const view *out)
{
    dtype type = dtype_in(out->dtype, FLOATS) ? out->dtype : DT_F64;
    return constant(p, fmax(from, largest_below(to, type)));
}

void op_uniform(plan *p, generator source, double from, double to, const view *out)
{
    if (!(from <= to))
        plan_refuse(p, "from is %g, but must not exceed to, which is %g", from, to);
    dtype wide = dtype_lane(out->dtype) == LANE_F32 ? DT_F32 : DT_F64;
    const view *values = random_like(p, source, wide, out);
    map_as(p, &formula_uniform_sample, wide, out, values, constant(p, from), constant(p, to),
           highest_sample(p, from, to, out));
}

void op_random_integers(plan *p, generator source, int64_t from, int64_t to, const view *out)
{
    if (from >= to)
        plan_refuse(p, "from is %" PRId64 ", but must be below to, which is %" PRId64, from, to);
    if (out->dtype == DT_BOOL) {
        /* A 910B rounds a uniform number, so that even [0, 1) gives both values. */
        const view *reals = temporary_like(p, DT_F32, out);
        op_uniform(p, source, (double)from, (double)to, reals);
        map_as(p, &formula_round, DT_F32, out, reals);
        return;
    }
    const view *values = random_like(p, source, DT_I64, out);
    int64_t *value = (int64_t *)values->data;
    int64_t count = computing(p) ? element_count(out) : 0;
    for (int64_t i = 0; i < count; i++)
        value[i] =
            (int64_t)((uint64_t)from + random_below(value[i], (uint64_t)to - (uint64_t)from));
    if (dtype_in(out->dtype, FLOATS)) {
        map_as(p, &formula_minimum, DT_F64, out, values,
               highest_sample(p, (double)from, (double)to, out));
    } else {
        op_copy(p, values, out);
    }
}

/* This and op_normal compute densely, because vector and scalar logarithms differ in the last bit,
 * and a layout would decide which one an element gets. */
void op_exponential(plan *p, generator source, double rate, const view *out)
{
    if (!(rate > 0))
        plan_refuse(p, "lambda is %g, but must be positive", rate);
    const view *values = random_like(p, source, wide_float(out), out);
    const view *lowest = constant(p, out->dtype == DT_F16 ? 0x1p-24 : FLT_MIN);
    map_as(p, &formula_exponential_sample, values->dtype, values, values, constant(p, rate),
           lowest);
    op_copy(p, values, out);
}

void op_normal(plan *p, generator source, const view *mean, const view *deviation, const view *out)
{
    if (deviation->is_scalar)
        want_real_range(p, "std", scalar_real(deviation), 0, INFINITY);
    dtype wide = wide_float(out);
    view *model = view_edit(p, view_unsqueeze(p, out, 0));
    if (!model)
        return;
    model->shape[0] = 2;
    const view *units = random_like(p, source, wide, model);
    const view *values = view_select(p, units, 0, 0);
    map_as(p, &formula_normal_sample, wide, values, values, view_select(p, units, 0, 1),
           dense_input(p, mean, wide), dense_input(p, deviation, wide));
    op_copy(p, values, out);
}

void op_bernoulli(plan *p, generator source, const view *chance, const view *out)
{
    if (chance->is_scalar)
        want_real_range(p, "prob", scalar_real(chance), 0, 1);
    if (source.offset % 4 != 0)
        plan_refuse(p, "offset is %" PRIu64 ", but must be a multiple of 4", source.offset);
    map_as(p, &formula_bernoulli_sample, DT_F32, out, random_like(p, source, DT_F32, out), chance);
}

void op_random_relu(plan *p, generator source, const view *self, const view *noise, double lower,
                    double upper, bool training, const view *out)
{
    want_same_shape(p, out, self);
    if (!training) {
        leave_untouched(p, noise);
        op_map(p, &formula_leaky_relu, out, self, constant(p, (lower + upper) / 2));
        return;
    }
    want_same_shape(p, noise, self);
    op_uniform(p, source, lower, upper, noise);
    op_map(p, &formula_slope_at, noise, self, noise);
    op_map(p, &formula_multiply, out, self, noise);
}

void op_randperm(plan *p, generator source, int64_t count, const view *out)
{
    want_shape(p, out, 1, &count);
    const view *order = random_like(p, source, DT_I64, out);
    int64_t *item = (int64_t *)order->data;
    /* Fisher and Yates's shuffle, inside out: each place gives up its bits as it is filled. */
    for (int64_t i = 0; i < count && computing(p); i++) {
        uint64_t other = random_below(item[i], (uint64_t)i + 1);
        item[i] = item[other];
        item[other] = i;
    }
    op_copy(p, order, out);
}

/* The operands of a line of multinomial sampling. */
enum {
    WEIGHTS,
    UNITS,
    SAMPLES
};

static void sample_with_replacement(const line *work)
{
    const double *weight = work->at[WEIGHTS];
    const double *unit = work->at[UNITS];
    double *running = work->scratch;
    double total = 0;
    int64_t last_possible = 0;
    for (int64_t i = 0; i < work->length[WEIGHTS]; i++) {
        total += weight[i];
        running[i] = total;
        last_possible = weight[i] > 0 ? i : last_possible;
    }
    for (int64_t sample = 0; sample < work->length[SAMPLES]; sample++) {
        int64_t low = 0;
        for (int64_t high = last_possible; low < high;) {
            int64_t middle = low + (high - low) / 2;
            if (running[middle] > unit[sample] * total)
                high = middle;
            else
                low = middle + 1;
        }
        ((int64_t *)work->at[SAMPLES])[sample] = low;
    }
}

typedef struct arrival {
    double time;
    int64_t category;
} arrival;

static int by_time(const void *first, const void *second)
{
    const arrival *a = first;
    const arrival *b = second;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->category < b->category ? -1 : 1;
}

/* Each category waits an exponential time at the rate of its weight, and the first ones win. */
static void sample_without_replacement(const line *work)
{
    const double *weight = work->at[WEIGHTS];
    const double *unit = work->at[UNITS];
    arrival *arrivals = work->scratch;
    for (int64_t i = 0; i < work->length[WEIGHTS]; i++)
        arrivals[i] = (arrival){weight[i] > 0 ? -log1p(-unit[i]) / weight[i] : INFINITY, i};
    qsort(arrivals, (size_t)work->length[WEIGHTS], sizeof *arrivals, by_time);
    for (int64_t sample = 0; sample < work->length[SAMPLES]; sample++)
        ((int64_t *)work->at[SAMPLES])[sample] = arrivals[sample].category;
}

static const view *checked_weights(plan *p, const view *weights)
{
    const view *dense = dense_input(p, weights, DT_F64);
    int64_t categories = size_at(weights, -1);
    for (int64_t row = 0; computing(p) && row * categories < element_count(dense); row++) {
        const double *weight = (const double *)dense->data + row * categories;
        bool is_valid = true;
        bool is_possible = false;
        for (int64_t i = 0; i < categories; i++) {
            is_valid &= weight[i] >= 0 && weight[i] <= DBL_MAX;
            is_possible |= weight[i] > 0;
        }
        if (!is_valid || !is_possible) {
            plan_refuse(p, "row %" PRId64 " of %s %s", row, describe(p, weights),
                        is_valid ? "is all zero" : "holds a weight that is negative or not finite");
        }
    }
    return dense;
}

void op_multinomial(plan *p, generator source, const view *weights, int64_t samples,
                    bool replacement, const view *out)
{
    int64_t categories = size_at(weights, -1);
    want_rank(p, weights, 1, 2);
    want_range(p, "the number of categories", categories, 1, 1 << 24);
    want_range(p, "numsamples", samples, 1, replacement ? INT64_MAX : categories);
    want_same_but_along(p, out, weights, weights->rank - 1);
    want_size(p, out, -1, samples);
    bool is_independent = replacement || samples == 1;
    const view *units = random_like(p, source, DT_F64, is_independent ? out : weights);
    line_job job = {.axes = axes_from(weights, weights->rank - 1),
                    .body = is_independent ? sample_with_replacement : sample_without_replacement,
                    .scratch_bytes = categories * (int64_t)sizeof(arrival),
                    .operands = {[WEIGHTS] = {checked_weights(p, weights), DT_F64, USE_READ},
                                 [UNITS] = {units, DT_F64, USE_READ},
                                 [SAMPLES] = {out, DT_I64, USE_WRITE}}};
    each_line(p, &job);
}

void op_bernoulli_like(plan *p, generator source, const view *chance, const view *model,
                       const view *out)
{
    leave_untouched(p, model);
    want_same_shape(p, out, model);
    op_bernoulli(p, source, chance, out);
}
