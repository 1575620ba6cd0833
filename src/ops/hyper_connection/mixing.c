#include "ops/hyper_connection/mixing.h"

#include "ops/operator.h"

enum {
    STREAMS = 4,
    SOURCES = STREAMS + 1, /* the layer's result is the last */
    STEP = 128,            /* which divides every width */
};

static float *factors_of(const view *res, const view *post, int64_t token, int64_t source)
{
    return source < STREAMS ? (float *)res->data + (token * STREAMS + source) * STREAMS
                            : (float *)post->data + token * STREAMS;
}

static char *piece_of(const view *streams, const view *result, int64_t token, int64_t source,
                      int64_t first)
{
    int64_t row = source < STREAMS ? token * STREAMS + source : token;
    return (source < STREAMS ? streams : result)->data +
           (row * size_at(streams, -1) + first) * dtype_size(streams->dtype);
}

static void mix_piece(const mixing_arguments *call, int64_t token, int64_t first)
{
    dtype type = call->x->dtype;
    float values[STEP];
    float sums[STREAMS][STEP] = {0};
    for (int source = 0; source < SOURCES; source++) {
        const float *factors = factors_of(call->h_res, call->h_post, token, source);
        convert_dense(values, DT_F32, piece_of(call->x, call->h_out, token, source, first), type,
                      STEP);
        for (int stream = 0; stream < STREAMS; stream++) {
#pragma omp simd
            for (int i = 0; i < STEP; i++)
                sums[stream][i] += factors[stream] * values[i];
        }
    }
    for (int stream = 0; stream < STREAMS; stream++)
        convert_dense(piece_of(call->out, call->out, token, stream, first), type, sums[stream],
                      DT_F32, STEP);
}

static void differentiate_piece(const mixing_arguments *call, int64_t token, int64_t first)
{
    dtype type = call->x->dtype;
    float gradients[STREAMS][STEP];
    for (int stream = 0; stream < STREAMS; stream++)
        convert_dense(gradients[stream], DT_F32,
                      piece_of(call->grad_output, call->grad_output, token, stream, first), type,
                      STEP);
    for (int source = 0; source < SOURCES; source++) {
        const float *factors = factors_of(call->h_res, call->h_post, token, source);
        float values[STEP];
        float sums[STEP] = {0};
        convert_dense(values, DT_F32, piece_of(call->x, call->h_out, token, source, first), type,
                      STEP);
        for (int stream = 0; stream < STREAMS; stream++) {
            float dot = 0;
#pragma omp simd reduction(+ : dot)
            for (int i = 0; i < STEP; i++) {
                sums[i] += factors[stream] * gradients[stream][i];
                dot += values[i] * gradients[stream][i];
            }
            factors_of(call->grad_hres, call->grad_hpost, token, source)[stream] += dot;
        }
        convert_dense(piece_of(call->grad_x, call->grad_hout, token, source, first), type, sums,
                      DT_F32, STEP);
    }
}

static void mix_tokens(void *context, int64_t begin, int64_t end)
{
    const mixing_arguments *call = context;
    for (int64_t token = begin; token < end; token++) {
        for (int64_t first = 0; first < size_at(call->x, -1); first += STEP)
            (call->grad_output ? differentiate_piece : mix_piece)(call, token, first);
    }
}

/* The outputs in `dense` are contiguous already. */
static void run_mixing(plan *p, mixing_arguments *dense)
{
    const view *x = dense->x;
    want_resized(p, dense->h_res, x, x->rank - 1, STREAMS);
    want_shape(p, dense->h_post, x->rank - 1, x->shape);
    want_same_shape(p, dense->h_out, view_select(p, x, x->rank - 2, 0));
    dense->x = dense_input(p, x, x->dtype);
    dense->h_out = dense_input(p, dense->h_out, x->dtype);
    dense->h_res = dense_input(p, dense->h_res, DT_F32);
    dense->h_post = dense_input(p, dense->h_post, DT_F32);
    int64_t cost = STREAMS * size_at(x, -1);
    if (computing(p))
        parallel_for(element_count(x) / cost, parallel_grain(cost), mix_tokens, dense);
}

void op_mix_streams(plan *p, const mixing_arguments *call)
{
    want_same_shape(p, call->out, call->x);
    mixing_arguments dense = *call;
    dense.out = dense_output(p, call->out, call->x->dtype);
    run_mixing(p, &dense);
    op_copy(p, dense.out, call->out);
}

void op_mix_streams_backward(plan *p, const mixing_arguments *call)
{
    want_same_shape(p, call->grad_output, call->x);
    want_same_shape(p, call->grad_x, call->x);
    want_same_shape(p, call->grad_hres, call->h_res);
    want_same_shape(p, call->grad_hout, call->h_out);
    want_same_shape(p, call->grad_hpost, call->h_post);
    mixing_arguments dense = *call;
    dense.grad_output = dense_input(p, call->grad_output, call->x->dtype);
    dense.grad_x = dense_output(p, call->grad_x, call->x->dtype);
    dense.grad_hout = dense_output(p, call->grad_hout, call->x->dtype);
    dense.grad_hres = dense_output(p, call->grad_hres, DT_F32);
    dense.grad_hpost = dense_output(p, call->grad_hpost, DT_F32);
    op_fill(p, 0, dense.grad_hres);
    op_fill(p, 0, dense.grad_hpost);
    run_mixing(p, &dense);
    op_copy(p, dense.grad_x, call->grad_x);
    op_copy(p, dense.grad_hres, call->grad_hres);
    op_copy(p, dense.grad_hout, call->grad_hout);
    op_copy(p, dense.grad_hpost, call->grad_hpost);
}
