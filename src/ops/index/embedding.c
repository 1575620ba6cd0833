#include "ops/index/embedding.h"

#include <math.h>

#include "formulas/arithmetic.h"
#include "ops/index/combine.h"

/* Any other mode takes the maximum. */
enum {
    BAG_SUM,
    BAG_MEAN
};

static bool takes_maximum(const embedding_bags *in)
{
    return in->mode != BAG_SUM && in->mode != BAG_MEAN;
}

void op_embedding(plan *p, const view *weight, const view *indices, const view *out)
{
    selection picked = select_along(p, weight, 0, indices, NEGATIVE_REFUSED);
    want_same_shape(p, out, picked.window);
    read_selection(p, picked, out);
}

void op_embedding_backward(plan *p, const view *grad, const view *indices, int64_t rows,
                           int64_t padding_row, bool scale_by_frequency, const view *out)
{
    want_shape(p, out, 2, (int64_t[]){rows, size_at(grad, -1)});
    selection picked = select_along(p, out, 0, indices, NEGATIVE_REFUSED);
    const view *values = reshaped_input(p, grad, picked.window->rank, picked.window->shape);
    op_fill(p, 0, out);
    combine_into_selection(p, picked, values, scale_by_frequency ? COMBINE_MEAN : COMBINE_ADD);
    if (padding_row >= 0 && padding_row < rows)
        op_fill(p, 0, view_select(p, out, 0, padding_row));
}

static double norm_of(const double *row, int64_t length, double order)
{
    double total = order == -INFINITY ? INFINITY : 0;
    for (int64_t i = 0; i < length; i++) {
        double size = fabs(row[i]);
        if (isinf(order))
            total = order > 0 ? fmax(total, size) : fmin(total, size);
        else
            total += order == 0 ? size != 0 : pow(size, order);
    }
    return isinf(order) || order == 0 ? total : pow(total, 1 / order);
}

void op_embedding_renorm(plan *p, const view *weight, const view *indices, double max_norm,
                         double norm_type)
{
    selection picked = select_along(p, weight, 0, indices, NEGATIVE_FROM_END);
    const view *rows = selected(p, picked, DT_F64);
    int64_t width = size_at(weight, 1);
    for (int64_t i = 0; computing(p) && i < element_count(indices); i++) {
        double *row = (double *)rows->data + i * width;
        double norm = norm_of(row, width, norm_type);
        for (int64_t column = 0; norm > max_norm && column < width; column++)
            row[column] *= max_norm / (norm + 1e-7);
    }
    write_selection(p, picked, rows);
}

/* Dense arrays. */
typedef struct bag_job {
    const embedding_bags *in;
    int64_t width;
    const int64_t *index;
    const float *rows; /* one for each index */
    float *out;
    int64_t *bag_of_index;
    int64_t *sizes;
    int64_t *max_indices;
} bag_job;

static void fill_bag(const bag_job *job, int64_t bag, int64_t begin, int64_t end)
{
    float *out = job->out + bag * job->width;
    int64_t size = 0;
    for (int64_t i = begin; i < end; i++) {
        job->bag_of_index[i] = bag;
        if (job->index[i] == job->in->padding_row)
            continue;
        const float *row = job->rows + i * job->width;
        for (int64_t column = 0; column < job->width; column++) {
            if (!takes_maximum(job->in)) {
                out[column] += row[column];
            } else if (size == 0 || row[column] > out[column]) {
                out[column] = row[column];
                job->max_indices[bag * job->width + column] = job->index[i];
            }
        }
        size++;
    }
    job->sizes[bag] = size;
    for (int64_t column = 0; job->in->mode == BAG_MEAN && size > 0 && column < job->width; column++)
        out[column] /= (float)size;
}

static const view *checked_bag_starts(plan *p, const view *offsets, int64_t indices)
{
    const view *starts = checked_indices(p, offsets, indices + 1, NEGATIVE_REFUSED);
    const int64_t *start = (const int64_t *)starts->data;
    for (int64_t i = 1; computing(p) && i < element_count(starts); i++) {
        if (start[i] < start[i - 1])
            fault_on_index(p, offsets, i, start[i], start[i - 1], indices);
    }
    return starts;
}

static const view *weighted_rows(plan *p, const embedding_bags *in, const view *index)
{
    selection picked = select_along(p, in->weight, 0, index, NEGATIVE_REFUSED);
    const view *rows = selected(p, picked, DT_F32);
    if (!is_given(in->sample_weights))
        return rows;
    if (in->mode != BAG_SUM)
        plan_refuse(p, "perSampleWeights needs mode 0, but mode is %" PRId64, in->mode);
    const view *weights =
        reshaped_input(p, in->sample_weights, 2, (int64_t[]){element_count(index), 1});
    map_as(p, &formula_multiply, DT_F32, rows, rows, weights);
    return rows;
}

void op_embedding_bag(plan *p, const embedding_bags *in, const view *out, const view *bag_of_index,
                      const view *bag_sizes, const view *max_indices)
{
    int64_t count = element_count(in->indices);
    int64_t limits = element_count(in->offsets);
    int64_t bags = limits - in->has_last_offset;
    want_shape(p, out, 2, (int64_t[]){bags, size_at(in->weight, 1)});
    infer_shape(p, bag_sizes, 1, &bags);
    want_elements(p, bag_sizes, bags);
    if (dtype_size(in->indices->dtype) < 4)
        want_dtype(p, in->offsets, ONLY(DT_I32) | ONLY(DT_I64));
    if (is_given(bag_of_index))
        want_elements(p, bag_of_index, count);
    if (takes_maximum(in))
        want_same_shape(p, max_indices, out);
    else if (max_indices->rank > 0 || bags != 1 || is_open(p, max_indices))
        want_shape(p, max_indices, 1, &bags);
    const view *index = dense_input(p, flattened(p, in->indices), DT_I64);
    const view *rows = weighted_rows(p, in, index);
    const view *starts = checked_bag_starts(p, in->offsets, count);
    const view *totals = zeros_like(p, DT_F32, out);
    const view *owners = zeros_like(p, DT_I64, index);
    const view *sizes = zeros_like(p, DT_I64, bag_sizes);
    const view *winners = zeros_like(p, DT_I64, max_indices);
    if (!computing(p))
        return;
    bag_job job = {.in = in,
                   .width = size_at(out, 1),
                   .index = (const int64_t *)index->data,
                   .rows = (const float *)rows->data,
                   .out = (float *)totals->data,
                   .bag_of_index = (int64_t *)owners->data,
                   .sizes = (int64_t *)sizes->data,
                   .max_indices = (int64_t *)winners->data};
    const int64_t *start = (const int64_t *)starts->data;
    for (int64_t bag = 0; bag < bags; bag++)
        fill_bag(&job, bag, start[bag], bag + 1 < limits ? start[bag + 1] : count);
    op_copy(p, totals, out);
    copy_reshaped(p, owners, is_given(bag_of_index) ? bag_of_index : NULL);
    /* As in PyTorch, a sum reports no sizes, and the sizes stand in for indices of no maximum. */
    if (in->mode == BAG_SUM)
        op_fill(p, 0, sizes);
    op_copy(p, sizes, bag_sizes);
    copy_reshaped(p, takes_maximum(in) ? winners : sizes, max_indices);
}
