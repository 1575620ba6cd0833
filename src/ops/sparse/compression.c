#include "ops/sparse/compression.h"

#include <string.h>

#include "base/rounding.h"
#include "ops/sparse/sequences.h"

enum {
    WIDTH_STEP = 256,
};

typedef struct window {
    const sequence *own;
    int64_t start;
    int64_t row; /* of the compressed tokens */
} window;

typedef struct compression {
    const view *tokens;   /* laid out as a cache */
    const float *weights; /* [size, N] */
    int64_t size;
    window *windows;
    int64_t count;
    const view *compressed; /* [rows, N, D]: written, or its gradient is read */
    float *token_gradient;
    float *weight_gradient;
} compression;

/* Converts a piece of one head of a compressed token, to floats or from them. */
static void move_compressed(const view *v, int64_t row, int64_t head, int64_t first, float *floats,
                            int64_t count, bool writes)
{
    int64_t size = dtype_size(v->dtype);
    char *at =
        v->data + (row * v->strides[0] + head * v->strides[1] + first * v->strides[2]) * size;
    if (writes)
        convert(at, v->dtype, v->strides[2] * size, floats, DT_F32, sizeof(float), count);
    else
        convert(floats, DT_F32, sizeof(float), at, v->dtype, v->strides[2] * size, count);
}

static void compress_piece(const compression *job, const view *piece, const window *at,
                           int64_t head, int64_t first)
{
    int64_t width = piece->shape[3];
    float token[WIDTH_STEP];
    float sums[WIDTH_STEP] = {0};
    for (int64_t i = 0; i < job->size; i++) {
        float weight = job->weights[i * piece->shape[2] + head];
        read_key(token, DT_F32, piece, at->own, at->start + i, head);
#pragma omp simd
        for (int64_t j = 0; j < width; j++)
            sums[j] += weight * token[j];
    }
    move_compressed(job->compressed, at->row, head, first, sums, width, true);
}

static void differentiate_piece(const compression *job, const view *piece, const window *at,
                                int64_t head, int64_t first)
{
    int64_t heads = piece->shape[2];
    int64_t width = piece->shape[3];
    float token[WIDTH_STEP];
    float gradient[WIDTH_STEP];
    move_compressed(job->compressed, at->row, head, first, gradient, width, false);
    for (int64_t i = 0; i < job->size; i++) {
        float weight = job->weights[i * heads + head];
        int64_t row = (at->own->keys.start + at->start + i) * heads + head;
        float *sums = job->token_gradient + row * job->tokens->shape[3] + first;
        float dot = 0;
        read_key(token, DT_F32, piece, at->own, at->start + i, head);
#pragma omp simd reduction(+ : dot)
        for (int64_t j = 0; j < width; j++) {
            sums[j] += weight * gradient[j];
            dot += token[j] * gradient[j];
        }
        job->weight_gradient[i * heads + head] += dot;
    }
}

/* Threads divide the heads, since windows overlap and slots may repeat. */
static void run_heads(void *context, int64_t begin, int64_t end)
{
    const compression *job = context;
    for (int64_t first = 0; first < job->tokens->shape[3]; first += WIDTH_STEP) {
        view piece = *job->tokens;
        view_advance(&piece, first * piece.strides[3]);
        piece.shape[3] = least(WIDTH_STEP, piece.shape[3] - first);
        for (const window *at = job->windows; at < job->windows + job->count; at++) {
            for (int64_t head = begin; head < end; head++)
                (job->token_gradient ? differentiate_piece : compress_piece)(job, &piece, at, head,
                                                                             first);
        }
    }
}

static void run_compression(plan *p, compression *job, const view *weight)
{
    weight = dense_input(p, weight, DT_F32);
    if (!computing(p) || job->count == 0)
        return;
    job->weights = (const float *)weight->data;
    parallel_for(job->tokens->shape[2],
                 parallel_grain(job->count * job->size * job->tokens->shape[3]), run_heads, job);
}

static compression want_weights(plan *p, const compression_arguments *call)
{
    want_shape(p, call->weight, 2, (int64_t[]){call->size, size_at(call->input, -2)});
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    want_range(p, "compressStride", call->stride, 1, call->size);
    if (!if_listed(call->lengths))
        plan_refuse(p, "the lengths of the sequences must be given");
    return (compression){.tokens = view_with_rank(p, call->input, 4), .size = call->size};
}

static int64_t windows_in(const compression_arguments *call, int64_t length)
{
    return length < call->size ? 0 : (length - call->size) / call->stride + 1;
}

static compression want_all_windows(plan *p, const compression_arguments *call,
                                    const view *compressed)
{
    compression job = want_weights(p, call);
    if (refused(p))
        return job;
    int64_t count = call->lengths->count;
    const sequence *all = want_sequences(
        p, &(sequence_layout){.count = count,
                              .key_lengths = call->lengths,
                              .key_form = call->length_type ? PACKED : RUNNING_TOTALS,
                              .cache = job.tokens});
    for (int64_t i = 0; all && i < count; i++)
        job.count += windows_in(call, all[i].keys.length);
    want_resized(p, compressed, call->input, 0, job.count);
    job.compressed = compressed;
    job.windows = computing(p) ? plan_allocate(p, job.count + 1, sizeof(window)) : NULL;
    for (int64_t i = 0, row = 0; all && job.windows && i < count; i++) {
        for (int64_t j = 0; j < windows_in(call, all[i].keys.length); j++, row++)
            job.windows[row] = (window){&all[i], j * call->stride, row};
    }
    return job;
}

void op_compress(plan *p, const compression_arguments *call)
{
    compression job = want_all_windows(p, call, call->output);
    if (!refused(p))
        want_size(p, call->input, 0, call->lengths->items[call->lengths->count - 1]);
    run_compression(p, &job, call->weight);
}

void op_compress_backward(plan *p, const compression_arguments *call)
{
    compression job = want_all_windows(p, call, call->output_grad);
    want_same_shape(p, call->input_grad_out, call->input);
    want_same_shape(p, call->weight_grad_out, call->weight);
    const view *tokens = temporary_like(p, DT_F32, call->input);
    const view *weights = temporary_like(p, DT_F32, call->weight);
    if (!computing(p))
        return;
    op_fill(p, 0, tokens);
    op_fill(p, 0, weights);
    job.token_gradient = (float *)tokens->data;
    job.weight_gradient = (float *)weights->data;
    run_compression(p, &job, call->weight);
    op_copy(p, tokens, call->input_grad_out);
    op_copy(p, weights, call->weight_grad_out);
}

void op_compress_into_cache(plan *p, const compression_arguments *call)
{
    enum {
        MOST_ODD_HEADS = 50
    };
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    compression job = want_weights(p, call);
    int64_t heads = size_at(call->input, -2);
    want_rank(p, call->input, call->table ? 4 : 3, call->table ? 4 : 3);
    if (call->table)
        want_size(p, call->input, 1, call->page_block_size);
    else if (!call->layout || strcmp(call->layout, "TND") != 0)
        plan_refuse(p, "without a block table the layout must be TND");
    if (heads > MOST_ODD_HEADS && heads % 2 != 0)
        plan_refuse(p, "%s has over %d heads, which must then be even", describe(p, call->input),
                    MOST_ODD_HEADS);
    want_size(p, call->output_cache, 1, heads);
    want_size(p, call->output_cache, 2, size_at(call->input, -1));
    sequence_layout layout = {.count = call->slot_mapping->shape[0],
                              .key_lengths = call->lengths,
                              .key_form = call->table ? PADDED : PACKED,
                              .cache = job.tokens,
                              .table = call->table,
                              .checks_own_pages = true};
    const sequence *all = want_sequences(p, &layout);
    const view *slots = dense_input(p, call->slot_mapping, DT_I32);
    job.windows = plan_allocate(p, layout.count, sizeof(window));
    job.compressed = call->output_cache;
    for (int64_t i = 0; i < layout.count && computing(p); i++) {
        int64_t start = all[i].keys.length - call->size;
        if (start < 0 || start % call->stride != 0)
            continue;
        int64_t slot = ((const int32_t *)slots->data)[i];
        if (slot < 0 || slot >= job.compressed->shape[0])
            fault_on_index(p, call->slot_mapping, i, slot, 0, job.compressed->shape[0] - 1);
        want_key_pages(p, &layout, i, start, all[i].keys.length);
        job.windows[job.count++] = (window){&all[i], start, slot};
    }
    run_compression(p, &job, call->weight);
}
