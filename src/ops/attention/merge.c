#include "ops/attention/merge.h"

#include <math.h>
#include <string.h>

#include "base/rounding.h"
#include "ops/attention/batch.h"

enum {
    COPIES = 8, /* of each statistic */
    BLEND_BLOCK = 1024,
    PACKED_WIDTH_STEP = 64,
    WIDEST_PACKED_HEAD = 768,
    MOST_PACKED_HEADS = 256,
};

typedef struct blend {
    int64_t count;
    const view **parts;   /* dense */
    const float *weights; /* [rows, count] */
    int64_t width;
    const view *out;
} blend;

static void blend_rows(void *context, int64_t begin, int64_t end)
{
    const blend *job = context;
    dtype type = job->out->dtype;
    int64_t width = job->width;
    float values[BLEND_BLOCK];
    float sums[BLEND_BLOCK];
    for (int64_t first = begin * width; first < end * width; first += BLEND_BLOCK) {
        int64_t length = least(BLEND_BLOCK, end * width - first);
        memset(sums, 0, sizeof sums);
        for (int64_t part = 0; part < job->count; part++) {
            convert_dense(values, DT_F32, job->parts[part]->data + first * dtype_size(type), type,
                          length);
            for (int64_t at = 0, row = first / width; at < length; row++) {
                float weight = job->weights[row * job->count + part];
                int64_t stop = least(length, (row + 1) * width - first);
#pragma omp simd
                for (int64_t j = at; j < stop; j++)
                    sums[j] += weight * values[j];
                at = stop;
            }
        }
        convert_dense(job->out->data + first * dtype_size(type), type, sums, DT_F32, length);
    }
}

static void sum_weighted(plan *p, int64_t count, const view *const *parts, const float *weights,
                         int64_t rows, const view *out)
{
    blend job = {count, plan_allocate(p, count, sizeof(view *)), weights, element_count(out) / rows,
                 dense_output(p, out, out->dtype)};
    for (int64_t i = 0; i < count && !refused(p); i++)
        job.parts[i] = dense_input(p, parts[i], out->dtype);
    if (computing(p))
        parallel_for(rows, parallel_grain(job.width * count), blend_rows, &job);
    op_copy(p, job.out, out);
}

static const float *floats_of(plan *p, const view *v)
{
    return (const float *)dense_input(p, v, DT_F32)->data;
}

void op_attention_update(plan *p, const view_list *lses, const view_list *parts, bool gives_lse,
                         const view *out, const view *lse_out)
{
    int64_t count = want_members(p, 2, (const view_list *[]){lses, parts});
    if (gives_lse != (lse_out != NULL) && !p->is_inferring)
        plan_refuse(p, "lseOut must be given if updateType is 1, and null if it is 0");
    for (int64_t i = 0; i < count && !refused(p); i++) {
        want_same_shape(p, parts->items[i], parts->items[0]);
        want_same_dtype(p, out, parts->items[i]);
        want_shape(p, lses->items[i], 1, parts->items[0]->shape);
    }
    if (refused(p))
        return;
    want_same_shape(p, out, parts->items[0]);
    if (gives_lse)
        want_same_shape(p, lse_out, lses->items[0]);
    else
        leave_untouched(p, lse_out);
    if (!computing(p))
        return;
    int64_t rows = out->shape[0];
    const view *table = temporary(p, DT_F32, 2, (int64_t[]){rows, count});
    const view *lse = temporary_like(p, DT_F32, lses->items[0]);
    for (int64_t i = 0; i < count; i++)
        op_copy(p, lses->items[i], view_select(p, table, 1, i));
    for (int64_t row = 0; row < rows && computing(p); row++) {
        float *weights = (float *)table->data + row * count;
        float largest = -INFINITY;
        float total = 0;
        for (int64_t i = 0; i < count; i++) {
            weights[i] = weights[i] == INFINITY ? -INFINITY : weights[i];
            largest = fmaxf(largest, weights[i]);
        }
        for (int64_t i = 0; i < count; i++)
            total += weights[i] = expf(weights[i] - largest);
        for (int64_t i = 0; i < count; i++)
            weights[i] /= total;
        ((float *)lse->data)[row] = largest + logf(total);
    }
    sum_weighted(p, count, parts->items, (const float *)table->data, rows, out);
    op_copy(p, lse, lse_out);
}

static void want_ring_shapes(plan *p, const ring_update_arguments *call, bool packed)
{
    const view *first = call->prev_attn_out;
    const view *model = call->prev_softmax_max;
    want_rank(p, model, packed ? 3 : 4, packed ? 3 : 4);
    if (packed) {
        want_range(p, "the number of heads", first->shape[1], 1, MOST_PACKED_HEADS);
        want_range(p, "the head size", first->shape[2], 1, WIDEST_PACKED_HEAD);
        want_given(p, call->actual_seq_qlen, "actualSeqQlenOptional, with the layout TND,");
    }
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    if (!packed) {
        want_shape(p, model, 4,
                   (int64_t[]){first->shape[1], size_at(model, 1), first->shape[0], COPIES});
        if (!refused(p))
            by_heads(p, first, "SBH", model->shape[1]);
    } else {
        if (!has_shape(model, 3, (int64_t[]){first->shape[1], first->shape[0], COPIES}))
            want_shape(p, model, 3, (int64_t[]){first->shape[0], first->shape[1], COPIES});
        if (first->shape[2] % PACKED_WIDTH_STEP != 0)
            plan_refuse(p, "%s needs a head size that is a multiple of %d in the layout TND",
                        describe(p, first), PACKED_WIDTH_STEP);
        if (call->input_softmax_layout && *call->input_softmax_layout)
            want_choice(p, "inputSoftmaxLayoutOptional", call->input_softmax_layout, "SBH|TND");
    }
    want_same_shape(p, call->cur_attn_out, first);
    want_same_shape(p, call->attn_out_out, first);
    const view *statistics[] = {call->prev_softmax_sum, call->cur_softmax_max,
                                call->cur_softmax_sum, call->softmax_max_out,
                                call->softmax_sum_out};
    for (size_t i = 0; i < sizeof statistics / sizeof *statistics; i++)
        want_same_shape(p, statistics[i], model);
}

/* Pairs of weights, from the order of the statistics to that of the results' rows. */
static const view *in_row_order(plan *p, const ring_update_arguments *call, bool packed,
                                const view *pairs)
{
    if (!packed)
        return dense_input(p, view_move_axis(p, pairs, 2, 0), DT_F32);
    if (call->input_softmax_layout && strcmp(call->input_softmax_layout, "TND") == 0)
        return pairs;
    int64_t tokens = call->prev_attn_out->shape[0];
    int64_t heads = call->prev_attn_out->shape[1];
    const view *starts = dense_input(p, call->actual_seq_qlen, DT_I64);
    const int_list totals = {starts->name ? starts->name : "actualSeqQlenOptional",
                             element_count(starts), (const int64_t *)starts->data};
    if (!refused(p) &&
        (totals.count == 0 || totals.items[0] != 0 || totals.items[totals.count - 1] != tokens))
        plan_refuse(p, "actualSeqQlenOptional must run from 0 to the %" PRId64 " tokens", tokens);
    if (!refused(p))
        want_running_totals(p, &totals, tokens);
    const view *blocks = reshaped_input(p, pairs, 2, (int64_t[]){tokens * heads, 2});
    const view *ordered = temporary(p, DT_F32, 3, (int64_t[]){tokens, heads, 2});
    for (int64_t i = 1; i < totals.count && !refused(p); i++) {
        extent own = extent_in_totals(&totals, i);
        const view *block = view_narrow(p, blocks, 0, own.start * heads, own.length * heads);
        op_copy(p, view_transpose(p, view_split(p, block, 0, heads), 0, 1),
                view_narrow(p, ordered, 0, own.start, own.length));
    }
    return ordered;
}

void op_ring_update(plan *p, const ring_update_arguments *call)
{
    bool packed = call->input_layout && call->input_layout[0] == 'T';
    want_ring_shapes(p, call, packed);
    if (!packed || (call->input_softmax_layout && *call->input_softmax_layout == 'T'))
        leave_untouched(p, call->actual_seq_qlen);
    if (!computing(p))
        return;
    const view *model = call->prev_softmax_max;
    int64_t rows = element_count(model) / COPIES;
    int64_t shape[4];
    memcpy(shape, model->shape, sizeof shape);
    shape[model->rank - 1] = 2;
    const view *pairs = temporary(p, DT_F32, model->rank, shape);
    const view *largest = temporary_like(p, DT_F32, model);
    const view *total = temporary_like(p, DT_F32, model);
    const float *tops[] = {floats_of(p, model), floats_of(p, call->cur_softmax_max)};
    const float *sums[] = {floats_of(p, call->prev_softmax_sum),
                           floats_of(p, call->cur_softmax_sum)};
    for (int64_t i = 0; i < rows * COPIES && computing(p); i++) {
        float top = fmaxf(tops[0][i], tops[1][i]);
        float earlier = sums[0][i] * (tops[0][i] == top ? 1 : expf(tops[0][i] - top));
        float later = sums[1][i] * (tops[1][i] == top ? 1 : expf(tops[1][i] - top));
        ((float *)largest->data)[i] = top;
        ((float *)total->data)[i] = earlier + later;
        if (i % COPIES == 0) {
            float *pair = (float *)pairs->data + i / COPIES * 2;
            pair[0] = earlier / (earlier + later);
            pair[1] = later / (earlier + later);
        }
    }
    pairs = in_row_order(p, call, packed, pairs);
    sum_weighted(p, 2, (const view *[]){call->prev_attn_out, call->cur_attn_out},
                 (const float *)pairs->data, rows, call->attn_out_out);
    op_copy(p, largest, call->softmax_max_out);
    op_copy(p, total, call->softmax_sum_out);
}
