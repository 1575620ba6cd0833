#include "ops/recurrent/simd/cells.h"

#include <string.h>

#define REAL_IS_FLOAT
#include "kernels/real_math.h"

enum {
    LSTM_INPUT,
    LSTM_CANDIDATE,
    LSTM_FORGET,
    LSTM_OUTPUT,
    LSTM_HIDDEN,
    LSTM_MEMORY,
    LSTM_SQUASHED,
    LSTM_SAVED
};

/* A loop to itself for each function, since a call spills every vector register. */
static void fill_logistic(float *out, const float *x, int64_t count)
{
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
        out[k] = logistic(x[k]);
}

static void fill_tanh(float *out, const float *x, int64_t count)
{
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
        out[k] = tanh(x[k]);
}

/* The mask multiplies, as in the vendor's kernel, so NaN in the padding does spread. */
static void apply_mask(const cell_step *step, float *x)
{
    for (int64_t k = 0; step->mask && k < step->units; k++)
        x[k] *= step->mask[k];
}

static void add_held(const cell_step *step, float *state, const float *before)
{
    for (int64_t k = 0; step->mask && k < step->units; k++)
        state[k] += (1 - step->mask[k]) * before[k];
}

static void lstm_forward(const cell_step *step)
{
    int64_t units = step->units;
    float *const *saved = step->saved;
    fill_logistic(saved[LSTM_INPUT], step->input_sums[0], units);
    fill_logistic(saved[LSTM_FORGET], step->input_sums[1], units);
    fill_tanh(saved[LSTM_CANDIDATE], step->input_sums[2], units);
    fill_logistic(saved[LSTM_OUTPUT], step->input_sums[3], units);
    for (int64_t k = 0; k < units; k++) {
        saved[LSTM_MEMORY][k] = saved[LSTM_FORGET][k] * step->before[1][k] +
                                saved[LSTM_INPUT][k] * saved[LSTM_CANDIDATE][k];
    }
    apply_mask(step, saved[LSTM_MEMORY]);
    add_held(step, saved[LSTM_MEMORY], step->before[1]);
    fill_tanh(saved[LSTM_SQUASHED], saved[LSTM_MEMORY], units);
    for (int64_t k = 0; k < units; k++)
        step->output[k] = saved[LSTM_OUTPUT][k] * saved[LSTM_SQUASHED][k];
    apply_mask(step, step->output);
    memmove(saved[LSTM_HIDDEN], step->output, (size_t)units * sizeof(float));
    add_held(step, saved[LSTM_HIDDEN], step->before[0]);
}

static inline void lstm_backward_if(const cell_step step, bool is_masked)
{
#pragma omp simd
    for (int64_t k = 0; k < step.units; k++) {
        float input = step.saved[LSTM_INPUT][k];
        float candidate = step.saved[LSTM_CANDIDATE][k];
        float forget = step.saved[LSTM_FORGET][k];
        float output = step.saved[LSTM_OUTPUT][k];
        float squashed = step.saved[LSTM_SQUASHED][k];
        float mask = is_masked ? step.mask[k] : 1;
        float hidden_flow = mask * (step.flow[0][k] + step.output[k]);
        float memory_flow = step.flow[1][k] + hidden_flow * output * (1 - squashed * squashed);
        float gated_flow = mask * memory_flow;
        step.input_sums[0][k] = gated_flow * candidate * input * (1 - input);
        step.input_sums[1][k] = gated_flow * step.before[1][k] * forget * (1 - forget);
        step.input_sums[2][k] = gated_flow * input * (1 - candidate * candidate);
        step.input_sums[3][k] = hidden_flow * squashed * output * (1 - output);
        step.flow[0][k] = is_masked ? (1 - mask) * step.flow[0][k] : 0;
        step.flow[1][k] = memory_flow * (mask * forget + (1 - mask));
    }
}

static void lstm_backward(const cell_step *step)
{
    if (step->mask)
        lstm_backward_if(*step, true);
    else
        lstm_backward_if(*step, false);
}

const cell ISA_NAME(lstm_cell) = {.gates = 4,
                                  .states = 2,
                                  .saved = LSTM_SAVED,
                                  .first_state = LSTM_HIDDEN,
                                  .joins_sums = true,
                                  .takes_mask = true,
                                  .forward = lstm_forward,
                                  .backward = lstm_backward};

enum {
    GRU_RESET,
    GRU_UPDATE,
    GRU_CANDIDATE,
    GRU_RECALLED,
    GRU_HIDDEN,
    GRU_SAVED
};

static void gru_forward(const cell_step *given)
{
    const cell_step step = *given;
#pragma omp simd
    for (int64_t k = 0; k < step.units; k++) {
        float reset = logistic(step.input_sums[0][k] + step.hidden_sums[0][k]);
        float update = logistic(step.input_sums[1][k] + step.hidden_sums[1][k]);
        float candidate = tanh(step.input_sums[2][k] + reset * step.hidden_sums[2][k]);
        float hidden = candidate + update * (step.before[0][k] - candidate);
        step.saved[GRU_RESET][k] = reset;
        step.saved[GRU_UPDATE][k] = update;
        step.saved[GRU_CANDIDATE][k] = candidate;
        step.saved[GRU_RECALLED][k] = step.hidden_sums[2][k];
        step.saved[GRU_HIDDEN][k] = hidden;
        step.output[k] = hidden;
    }
}

static void gru_backward(const cell_step *given)
{
    const cell_step step = *given;
#pragma omp simd
    for (int64_t k = 0; k < step.units; k++) {
        float reset = step.saved[GRU_RESET][k];
        float update = step.saved[GRU_UPDATE][k];
        float candidate = step.saved[GRU_CANDIDATE][k];
        float flow = step.flow[0][k] + step.output[k];
        float candidate_flow = flow * (1 - update) * (1 - candidate * candidate);
        float reset_flow = candidate_flow * step.saved[GRU_RECALLED][k] * reset * (1 - reset);
        float update_flow = flow * (step.before[0][k] - candidate) * update * (1 - update);
        step.input_sums[0][k] = step.hidden_sums[0][k] = reset_flow;
        step.input_sums[1][k] = step.hidden_sums[1][k] = update_flow;
        step.input_sums[2][k] = candidate_flow;
        step.hidden_sums[2][k] = candidate_flow * reset;
        step.flow[0][k] = flow * update;
    }
}

const cell ISA_NAME(gru_cell) = {.gates = 3,
                                 .states = 1,
                                 .saved = GRU_SAVED,
                                 .first_state = GRU_HIDDEN,
                                 .forward = gru_forward,
                                 .backward = gru_backward};
