#include "ops/linear_attention/segment_sums.h"

#include <math.h>
#include <string.h>

#include "base/rounding.h"

enum {
    COLUMN_STEP = 512,
};

/* Every view is contiguous. */
typedef struct segments {
    int64_t length;
    float *lines;
    const view *squares;
    const view *gradient;
} segments;

static char *square_at(const segments *job, const view *v, int64_t line, int64_t row,
                       int64_t column)
{
    return v->data + ((line * job->length + row) * job->length + column) * dtype_size(v->dtype);
}

static void sum_segments(void *context, int64_t begin, int64_t end)
{
    const segments *job = context;
    for (int64_t line = begin; line < end; line++) {
        for (int64_t first = 0; first < job->length; first += COLUMN_STEP) {
            int64_t count = least(COLUMN_STEP, job->length - first);
            float sums[COLUMN_STEP] = {0};
            float decays[COLUMN_STEP] = {0};
            for (int64_t row = 0; row < job->length; row++) {
                float step = job->lines[line * job->length + row];
                for (int64_t j = 0; j < least(count, row - first); j++) {
                    sums[j] += step;
                    decays[j] = expf(sums[j]);
                }
                if (row >= first && row < first + count)
                    decays[row - first] = 1;
                convert_dense(square_at(job, job->squares, line, row, first), job->squares->dtype,
                              decays, DT_F32, count);
            }
        }
    }
}

static void differentiate_segments(void *context, int64_t begin, int64_t end)
{
    const segments *job = context;
    dtype type = job->squares->dtype;
    for (int64_t line = begin; line < end; line++) {
        for (int64_t first = 0; first < job->length; first += COLUMN_STEP) {
            float sums[COLUMN_STEP] = {0};
            float decays[COLUMN_STEP];
            float gradients[COLUMN_STEP];
            for (int64_t row = job->length - 1; row > first; row--) {
                int64_t count = least(COLUMN_STEP, row - first);
                convert_dense(decays, DT_F32, square_at(job, job->squares, line, row, first), type,
                              count);
                convert_dense(gradients, DT_F32, square_at(job, job->gradient, line, row, first),
                              type, count);
                float total = 0;
#pragma omp simd reduction(+ : total)
                for (int64_t j = 0; j < count; j++) {
                    sums[j] += decays[j] * gradients[j];
                    total += sums[j];
                }
                job->lines[line * job->length + row] += total;
            }
        }
    }
}

static void each_square(plan *p, const view *lines, const view *squares, const view *gradient)
{
    if (!computing(p))
        return;
    segments job = {size_at(lines, -1), (float *)lines->data, squares, gradient};
    parallel_for(element_count(lines) / job.length, parallel_grain(job.length * job.length),
                 gradient ? differentiate_segments : sum_segments, &job);
}

void op_exp_segment_sums(plan *p, const view *self, const view *out)
{
    int64_t shape[VIEW_MAX_RANK];
    memcpy(shape, self->shape, sizeof shape);
    shape[self->rank] = size_at(self, -1);
    want_shape(p, out, self->rank + 1, shape);
    const view *squares = dense_output(p, out, out->dtype);
    each_square(p, dense_input(p, self, DT_F32), squares, NULL);
    op_copy(p, squares, out);
}

void op_exp_segment_sums_backward(plan *p, const view *gradient, const view *result,
                                  const view *out)
{
    want_size(p, gradient, -1, size_at(gradient, -2));
    want_same_shape(p, result, gradient);
    want_shape(p, out, gradient->rank - 1, gradient->shape);
    const view *lines = dense_output(p, out, DT_F32);
    op_fill(p, 0, lines);
    each_square(p, lines, dense_input(p, result, result->dtype),
                dense_input(p, gradient, result->dtype));
    op_copy(p, lines, out);
}
