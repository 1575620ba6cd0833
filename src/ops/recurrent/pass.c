#include "ops/recurrent/pass.h"

#include "formulas/arithmetic.h"
#include "kernels/product.h"
#include "ops/matmul/multiply.h"
#include "ops/reduce/reduce.h"

enum {
    UNIT_COST = 8, /* in elements of a pointwise operator */
    /* From this many steps on, a copy of the hidden weight that suits the product pays. */
    MANY_STEPS = 4,
};

/* A pass under way. Its views are dense float32. */
typedef struct progress {
    const recurrent_pass *pass;
    int64_t steps;
    int64_t batch;
    int64_t hidden;
    const view *input_sums;  /* [time, batch, gates * hidden], or their gradients */
    const view *hidden_sums; /* likewise */
    const view *mask;
    const view *initial[CELL_MAX_STATES];
    const view *saved[CELL_MAX_SAVED];
    const view *output;
    const view *flow[CELL_MAX_STATES];
    void (*take_step)(const cell_step *step);
    int64_t time;
    const view *before[CELL_MAX_STATES];
} progress;

static const view *over_time(plan *p, const progress *at, int64_t width)
{
    return temporary(p, DT_F32, 3, (int64_t[]){at->steps, at->batch, width});
}

static const view *dense_sequence(plan *p, const progress *at, const view *v)
{
    const int64_t shape[] = {at->steps, at->batch, at->hidden};
    return dense_input(p, view_expand(p, v, 3, shape), DT_F32);
}

static const view *state_copy(plan *p, const progress *at, const view *state)
{
    const view *copy = temporary(p, DT_F32, 2, (int64_t[]){at->batch, at->hidden});
    op_copy(p, state ? state : constant(p, 0), copy);
    return copy;
}

static progress start(plan *p, const recurrent_pass *pass)
{
    const cell *kind = pass->kind;
    progress at = {.pass = pass,
                   .steps = size_at(pass->input, 0),
                   .batch = size_at(pass->input, 1),
                   .hidden = size_at(pass->weights.hidden, 0)};
    at.input_sums = over_time(p, &at, kind->gates * at.hidden);
    at.hidden_sums = kind->joins_sums ? at.input_sums : over_time(p, &at, kind->gates * at.hidden);
    at.mask = dense_sequence(p, &at, pass->mask);
    for (int state = 0; state < kind->states; state++)
        at.initial[state] = state_copy(p, &at, pass->initial[state]);
    return at;
}

static int64_t time_of(const progress *at, int64_t step)
{
    return at->pass->is_reversed ? at->steps - 1 - step : step;
}

static const view *state_before(plan *p, const progress *at, int state, int64_t step)
{
    const view *history = at->saved[at->pass->kind->first_state + state];
    return step == 0 ? at->initial[state] : view_select(p, history, 0, time_of(at, step - 1));
}

static const view *for_each_step(plan *p, const progress *at, const view *weight)
{
    bool pays = at->steps >= MANY_STEPS && at->batch > PRODUCT_FEW_ROWS;
    return pays ? prepacked(p, weight) : weight;
}

/* ---- A step ---- */

static float *row_of(const view *v, int64_t row)
{
    return v ? (float *)v->data + row * v->shape[v->rank - 1] : NULL;
}

static void step_sequences(void *context, int64_t begin, int64_t end)
{
    const progress *at = context;
    const cell *kind = at->pass->kind;
    const int *blocks = at->pass->gate_blocks;
    for (int64_t sequence = begin; sequence < end; sequence++) {
        int64_t row = at->time * at->batch + sequence;
        cell_step step = {
            .units = at->hidden, .mask = row_of(at->mask, row), .output = row_of(at->output, row)};
        for (int gate = 0; gate < kind->gates; gate++) {
            int64_t column = (blocks ? blocks[gate] : gate) * at->hidden;
            step.input_sums[gate] = row_of(at->input_sums, row) + column;
            step.hidden_sums[gate] = row_of(at->hidden_sums, row) + column;
        }
        for (int state = 0; state < kind->states; state++) {
            step.before[state] = row_of(at->before[state], sequence);
            step.flow[state] = row_of(at->flow[state], sequence);
        }
        for (int value = 0; value < kind->saved; value++)
            step.saved[value] = row_of(at->saved[value], row);
        at->take_step(&step);
    }
}

/* Returns the step's hidden sums. */
static const view *move_to(plan *p, progress *at, int64_t step)
{
    at->time = time_of(at, step);
    for (int state = 0; state < at->pass->kind->states; state++)
        at->before[state] = state_before(p, at, state, step);
    return view_select(p, at->hidden_sums, 0, at->time);
}

static void step_batch(plan *p, progress *at)
{
    if (computing(p))
        parallel_for(at->batch, parallel_grain(UNIT_COST * at->hidden), step_sequences, at);
}

/* ---- Forward ---- */

static void project(plan *p, const view *x, const view *weight, const view *addend, const view *out)
{
    op_multiply_add(p, x, weight, 1, addend, addend ? 1 : 0, out);
}

static const view *joined_bias(plan *p, const pass_weights *weights)
{
    if (weights->input_bias && weights->hidden_bias)
        return mapped(p, &formula_add, weights->input_bias, weights->hidden_bias);
    return weights->input_bias ? weights->input_bias : weights->hidden_bias;
}

void pass_forward(plan *p, const recurrent_pass *pass, const view *output, const view *const *final)
{
    if (!computing(p))
        return;
    const cell *kind = pass->kind;
    const pass_weights *weights = &pass->weights;
    progress at = start(p, pass);
    at.take_step = kind->forward;
    at.output = dense_output(p, output, DT_F32);
    for (int value = 0; value < kind->saved; value++) {
        const view *wanted = pass->saved[value];
        at.saved[value] = wanted ? dense_output(p, wanted, DT_F32) : over_time(p, &at, at.hidden);
    }

    const view *bias = kind->joins_sums ? joined_bias(p, weights) : weights->input_bias;
    project(p, pass->input, weights->input, bias, at.input_sums);
    const view *weight = for_each_step(p, &at, weights->hidden);
    for (int64_t step = 0; step < at.steps && computing(p); step++) {
        arena mark = p->memory;
        const view *sums = move_to(p, &at, step);
        project(p, at.before[0], weight, kind->joins_sums ? sums : weights->hidden_bias, sums);
        step_batch(p, &at);
        plan_rewind(p, mark);
    }

    op_copy(p, at.output, output);
    for (int value = 0; value < kind->saved; value++)
        op_copy(p, at.saved[value], pass->saved[value]);
    for (int state = 0; final && state < kind->states; state++)
        op_copy(p, state_before(p, &at, state, at.steps), final[state]);
}

/* ---- Backward ---- */

static void project_backward(plan *p, const view *x, const view *sums, const view *weight_gradient,
                             const view *bias_gradient)
{
    int64_t rows = size_at(x, 0) * size_at(x, 1);
    sums = reshaped_input(p, sums, 2, (int64_t[]){rows, size_at(sums, 2)});
    x = reshaped_input(p, x, 2, (int64_t[]){rows, size_at(x, 2)});
    op_multiply(p, transposed_if(p, x, true), sums, weight_gradient);
    if (bias_gradient)
        op_sum_to(p, sums, bias_gradient);
}

void pass_backward(plan *p, const recurrent_pass *pass, const pass_gradients *gradients)
{
    if (!computing(p))
        return;
    const cell *kind = pass->kind;
    progress at = start(p, pass);
    at.take_step = kind->backward;
    at.output = dense_sequence(p, &at, gradients->output ? gradients->output : constant(p, 0));
    for (int value = 0; value < kind->saved; value++)
        at.saved[value] = dense_input(p, pass->saved[value], DT_F32);
    for (int state = 0; state < kind->states; state++)
        at.flow[state] = state_copy(p, &at, gradients->final[state]);

    const view *earlier = over_time(p, &at, at.hidden); /* the hidden state that each step took */
    const view *weight = for_each_step(p, &at, transposed_if(p, pass->weights.hidden, true));
    for (int64_t step = at.steps - 1; step >= 0 && computing(p); step--) {
        arena mark = p->memory;
        const view *sums = move_to(p, &at, step);
        step_batch(p, &at);
        project(p, sums, weight, at.flow[0], at.flow[0]);
        op_copy(p, at.before[0], view_select(p, earlier, 0, at.time));
        plan_rewind(p, mark);
    }

    const pass_weights *found = &gradients->weights;
    for (int state = 0; state < kind->states; state++)
        op_copy(p, at.flow[state], gradients->initial[state]);
    project_backward(p, pass->input, at.input_sums, found->input, found->input_bias);
    project_backward(p, earlier, at.hidden_sums, found->hidden, found->hidden_bias);
    project(p, at.input_sums, transposed_if(p, pass->weights.input, true),
            gradients->adds_to_input ? gradients->input : NULL, gradients->input);
}
