#include "ops/attention/floyd.h"

#include <float.h>
#include <stdatomic.h>

#include "kernels/product.h"
#include "ops/attention/simd/score_rows.h"
#include "ops/operator.h"

enum {
    SLAB = 16, /* values of n whose scores are held at a time; N is a multiple of it */
    COPIES = 8,
};

typedef struct products {
    const view *a;
    const view *b;
    const view *c;
    float alpha;
    float beta;
    atomic_bool out_of_memory;
} products;

static matrix matrix_in(const view *v, int64_t index)
{
    matrix m = matrix_of(v->data, v->dtype, v->strides[1], v->strides[2]);
    m.offset = index * v->strides[0];
    return m;
}

static void multiply_some(void *context, int64_t begin, int64_t end)
{
    products *all = context;
    for (int64_t i = begin; i < end; i++) {
        product job = {all->c->shape[1],     all->c->shape[2],     all->a->shape[2],
                       matrix_in(all->a, i), matrix_in(all->b, i), matrix_in(all->c, i),
                       .alpha = all->alpha,  .beta = all->beta,    .addend = matrix_in(all->c, i)};
        if (!product_run_serially(&job))
            all->out_of_memory = true;
    }
}

/* c = alpha * a @ b + beta * c, for each index of the first axis. */
static void multiply(plan *p, const view *c, float beta, float alpha, const view *a, const view *b)
{
    products all = {a, b, c, alpha, beta, false};
    if (computing(p))
        parallel_for(c->shape[0], parallel_grain(c->shape[1] * c->shape[2]), multiply_some, &all);
    if (all.out_of_memory)
        plan_refuse_allocation(p, element_count(c), sizeof(float));
}

static const view *turned(plan *p, const view *v)
{
    return view_transpose(p, v, 1, 2);
}

static const view *by_m(plan *p, const view *v)
{
    return view_transpose(p, v, 0, 1);
}

/* One head's [n, K, D] and [M, K, D]: the two legs of each path. */
typedef struct legs {
    const view *first;
    const view *second;
} legs;

typedef struct slab {
    int64_t batch;
    int64_t head;
    int64_t first;
} slab;

static const view *rows_of(plan *p, const view *v, slab at)
{
    const view *head = view_select(p, view_select(p, v, 0, at.batch), 0, at.head);
    return view_narrow(p, head, 0, at.first, SLAB);
}

static legs legs_of(plan *p, const view *first, const view *second, slab at)
{
    return (legs){rows_of(p, first, at),
                  by_m(p, view_select(p, view_select(p, second, 0, at.batch), 0, at.head))};
}

/* [n, M, K] from rows of [n, M, D]. */
static const view *dot_paths(plan *p, float scale, const view *rows, legs paths)
{
    const view *dots =
        temporary(p, DT_F32, 3, (int64_t[]){SLAB, rows->shape[1], paths.first->shape[1]});
    multiply(p, dots, 0, scale, rows, turned(p, paths.first));
    multiply(p, by_m(p, dots), 1, scale, by_m(p, rows), turned(p, paths.second));
    return dots;
}

static void sum_paths(plan *p, float scale, const view *weights, legs paths, const view *out)
{
    const view *sums = temporary_like(p, DT_F32, out);
    multiply(p, sums, 0, scale, weights, paths.first);
    multiply(p, by_m(p, sums), 1, scale, by_m(p, weights), paths.second);
    op_copy(p, sums, out);
}

/* The first leg is written, and the second added to. */
static void spread_to_paths(plan *p, float scale, const view *weights, const view *rows, legs paths)
{
    multiply(p, paths.first, 0, scale, turned(p, weights), rows);
    multiply(p, paths.second, 1, scale, turned(p, by_m(p, weights)), by_m(p, rows));
}

/* A hidden key has the lowest score, so a row with no other weighs all alike. */
static const view *scores_of(plan *p, const floyd_arguments *call, slab at)
{
    const view *scores = dot_paths(p, (float)call->scale_value, rows_of(p, call->query, at),
                                   legs_of(p, call->key1, call->key2, at));
    const view *mask = rows_of(p, call->atten_mask, (slab){at.batch, 0, at.first});
    for (int64_t row = 0; mask && computing(p) && row < SLAB * scores->shape[1]; row++) {
        float *line = (float *)scores->data + row * scores->shape[2];
        const char *hidden = mask->data + row / scores->shape[1] * mask->strides[0];
        for (int64_t k = 0; k < scores->shape[2]; k++)
            line[k] = hidden[k * mask->strides[2]] ? -FLT_MAX : line[k];
    }
    return scores;
}

static void forward(plan *p, const floyd_arguments *call, slab at)
{
    const score_loops *loops = ISA_PICK(score_rows);
    const view *weights = scores_of(p, call, at);
    const view *largest = temporary_reduced(p, DT_F32, weights, AXIS(2));
    const view *total = temporary_like(p, DT_F32, largest);
    int64_t keys = weights->shape[2];
    for (int64_t row = 0; computing(p) && row < SLAB * weights->shape[1]; row++) {
        float *line = (float *)weights->data + row * keys;
        float top = ((float *)largest->data)[row] = loops->largest(line, keys, -FLT_MAX);
        float sum = ((float *)total->data)[row] = loops->exponentiate(line, keys, top);
        loops->scale(line, keys, 1 / sum);
    }
    sum_paths(p, 1, weights, legs_of(p, call->value1, call->value2, at),
              rows_of(p, call->attention, at));
    op_copy(p, largest, rows_of(p, call->softmax_max, at));
    op_copy(p, total, rows_of(p, call->softmax_sum, at));
}

static const float *floats_of(plan *p, const view *v, slab at)
{
    return (const float *)dense_input(p, rows_of(p, v, at), DT_F32)->data;
}

static void backward(plan *p, const floyd_arguments *call, slab at)
{
    const score_loops *loops = ISA_PICK(score_rows);
    const view *dy = rows_of(p, call->dy, at);
    const view *weights = scores_of(p, call, at);
    const view *gradients = dot_paths(p, 1, dy, legs_of(p, call->value1, call->value2, at));
    const float *largest = floats_of(p, call->softmax_max, at);
    const float *total = floats_of(p, call->softmax_sum, at);
    const float *out = floats_of(p, call->attention, at);
    const float *out_gradient = floats_of(p, call->dy, at);
    int64_t keys = weights->shape[2];
    int64_t width = dy->shape[2];
    for (int64_t row = 0; computing(p) && row < SLAB * weights->shape[1]; row++) {
        float *line = (float *)weights->data + row * keys;
        float mean = 0;
        for (int64_t j = row * width; j < (row + 1) * width; j++)
            mean += out[j] * out_gradient[j];
        loops->exponentiate(line, keys, largest[row * COPIES]);
        loops->scale(line, keys, 1 / total[row * COPIES]);
        loops->differentiate((float *)gradients->data + row * keys, line, keys, mean);
    }
    float scale = (float)call->scale_value;
    sum_paths(p, scale, gradients, legs_of(p, call->key1, call->key2, at),
              rows_of(p, call->dq_out, at));
    spread_to_paths(p, scale, gradients, rows_of(p, call->query, at),
                    legs_of(p, call->dk1_out, call->dk2_out, at));
    spread_to_paths(p, 1, weights, dy, legs_of(p, call->dv1_out, call->dv2_out, at));
}

static void want_shapes(plan *p, const floyd_arguments *call)
{
    const int64_t *shape = call->query->shape;
    int64_t keys = call->key1->shape[3];
    const int64_t statistics[] = {shape[0], shape[1], shape[2], shape[3], COPIES};
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    want_resized(p, call->key1, call->query, 3, keys);
    want_resized(p, call->key2, call->query, 2, keys);
    want_same_shape(p, call->value1, call->key1);
    want_same_shape(p, call->value2, call->key2);
    want_shape(p, call->atten_mask, 5, (int64_t[]){shape[0], 1, shape[2], 1, keys});
    want_shape(p, call->softmax_max, 5, statistics);
    want_shape(p, call->softmax_sum, 5, statistics);
    want_same_shape(p, call->attention, call->query);
}

static void each_slab(plan *p, const floyd_arguments *call,
                      void (*pass)(plan *, const floyd_arguments *, slab))
{
    const int64_t *shape = call->query->shape;
    for (int64_t i = 0; computing(p) && i < shape[0] * shape[1]; i++) {
        for (int64_t first = 0; computing(p) && first < shape[2]; first += SLAB) {
            arena mark = p->memory;
            pass(p, call, (slab){i / shape[1], i % shape[1], first});
            plan_rewind(p, mark);
        }
    }
}

void op_floyd_attention(plan *p, const floyd_arguments *call)
{
    want_shapes(p, call);
    each_slab(p, call, forward);
}

void op_floyd_attention_backward(plan *p, const floyd_arguments *call)
{
    want_shapes(p, call);
    want_same_shape(p, call->dy, call->query);
    want_same_shape(p, call->dq_out, call->query);
    want_same_shape(p, call->dk1_out, call->key1);
    want_same_shape(p, call->dv1_out, call->key1);
    want_same_shape(p, call->dk2_out, call->key2);
    want_same_shape(p, call->dv2_out, call->key2);
    floyd_arguments summed = *call;
    summed.dk2_out = temporary_like(p, DT_F32, call->key2);
    summed.dv2_out = temporary_like(p, DT_F32, call->key2);
    op_fill(p, 0, summed.dk2_out);
    op_fill(p, 0, summed.dv2_out);
    each_slab(p, &summed, backward);
    op_copy(p, summed.dk2_out, call->dk2_out);
    op_copy(p, summed.dv2_out, call->dv2_out);
}
