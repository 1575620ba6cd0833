#include "ops/reduce/histogram.h"

#include <math.h>

static const view *empty_bins(plan *p, const view *out)
{
    const view *bins = temporary_like(p, DT_F64, out);
    op_fill(p, 0, bins);
    return bins;
}

void op_bincount(plan *p, const view *self, const view *weights, int64_t min_length,
                 const view *out)
{
    want_rank(p, self, 1, 1);
    want_rank(p, out, 1, 1);
    want_range(p, "minlength", min_length, 0, element_count(out));
    weights = is_given(weights) ? dense_input(p, weights, DT_F64) : NULL;
    want_same_shape(p, weights, self);
    const view *indices = checked_indices(p, self, element_count(out), NEGATIVE_REFUSED);
    const view *bins = empty_bins(p, out);
    if (!computing(p))
        return;
    const int64_t *index = (const int64_t *)indices->data;
    for (int64_t i = 0; i < self->shape[0]; i++)
        ((double *)bins->data)[index[i]] += weights ? ((const double *)weights->data)[i] : 1;
    op_copy(p, bins, out);
}

void op_histc(plan *p, const view *self, int64_t bins, double low, double high, const view *out)
{
    want_range(p, "bins", bins, 1, INT64_MAX);
    want_shape(p, out, 1, &bins);
    want_real_range(p, "max", high, low, INFINITY);
    const double *values = (const double *)dense_input(p, self, DT_F64)->data;
    const view *counts = empty_bins(p, out);
    if (!computing(p))
        return;
    int64_t count = element_count(self);
    if (low == high && count > 0) {
        low = high = values[0];
        for (int64_t i = 1; i < count; i++) {
            low = fmin(low, values[i]);
            high = fmax(high, values[i]);
        }
    }
    if (low == high) {
        low -= 1;
        high += 1;
    }
    if (!isfinite(high - low))
        plan_refuse(p, "the range from %g to %g is not finite", low, high);
    for (int64_t i = 0; computing(p) && i < count; i++) {
        double place = (values[i] - low) * (double)bins / (high - low);
        if (values[i] >= low && values[i] <= high)
            ((double *)counts->data)[place < (double)bins ? (int64_t)place : bins - 1]++;
    }
    op_copy(p, counts, out);
}
