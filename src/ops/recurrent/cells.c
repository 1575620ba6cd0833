#include "ops/recurrent/cells.h"

#include <math.h>

static float gate(const gate_sums *sums, int which)
{
    return 1 / (1 + expf(-(sums->input[which] + sums->hidden[which])));
}

static void set_both(gate_sums *sums, int which, float gradient)
{
    sums->input[which] = gradient;
    sums->hidden[which] = gradient;
}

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

static void lstm_forward(const gate_sums *sums, const float *before, float *saved)
{
    saved[LSTM_INPUT] = gate(sums, 0);
    saved[LSTM_FORGET] = gate(sums, 1);
    saved[LSTM_CANDIDATE] = tanhf(sums->input[2] + sums->hidden[2]);
    saved[LSTM_OUTPUT] = gate(sums, 3);
    saved[LSTM_MEMORY] = saved[LSTM_FORGET] * before[1] + saved[LSTM_INPUT] * saved[LSTM_CANDIDATE];
    saved[LSTM_SQUASHED] = tanhf(saved[LSTM_MEMORY]);
    saved[LSTM_HIDDEN] = saved[LSTM_OUTPUT] * saved[LSTM_SQUASHED];
}

void lstm_hold(const float *before, float *saved)
{
    saved[LSTM_HIDDEN] = before[0];
    saved[LSTM_MEMORY] = before[1];
    saved[LSTM_SQUASHED] = tanhf(before[1]);
}

static void lstm_backward(const float *saved, const float *before, float *flow, gate_sums *sums)
{
    float input = saved[LSTM_INPUT];
    float candidate = saved[LSTM_CANDIDATE];
    float forget = saved[LSTM_FORGET];
    float output = saved[LSTM_OUTPUT];
    float squashed = saved[LSTM_SQUASHED];
    float memory_flow = flow[1] + flow[0] * output * (1 - squashed * squashed);
    set_both(sums, 0, memory_flow * candidate * input * (1 - input));
    set_both(sums, 1, memory_flow * before[1] * forget * (1 - forget));
    set_both(sums, 2, memory_flow * input * (1 - candidate * candidate));
    set_both(sums, 3, flow[0] * squashed * output * (1 - output));
    flow[0] = 0;
    flow[1] = memory_flow * forget;
}

const cell lstm_cell = {.gates = 4,
                        .states = 2,
                        .saved = LSTM_SAVED,
                        .first_state = LSTM_HIDDEN,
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

static void gru_forward(const gate_sums *sums, const float *before, float *saved)
{
    float candidate = tanhf(sums->input[2] + gate(sums, 0) * sums->hidden[2]);
    saved[GRU_RESET] = gate(sums, 0);
    saved[GRU_UPDATE] = gate(sums, 1);
    saved[GRU_CANDIDATE] = candidate;
    saved[GRU_RECALLED] = sums->hidden[2];
    saved[GRU_HIDDEN] = candidate + saved[GRU_UPDATE] * (before[0] - candidate);
}

static void gru_backward(const float *saved, const float *before, float *flow, gate_sums *sums)
{
    float reset = saved[GRU_RESET];
    float update = saved[GRU_UPDATE];
    float candidate = saved[GRU_CANDIDATE];
    float candidate_flow = flow[0] * (1 - update) * (1 - candidate * candidate);
    set_both(sums, 0, candidate_flow * saved[GRU_RECALLED] * reset * (1 - reset));
    set_both(sums, 1, flow[0] * (before[0] - candidate) * update * (1 - update));
    sums->input[2] = candidate_flow;
    sums->hidden[2] = candidate_flow * reset;
    flow[0] *= update;
}

const cell gru_cell = {.gates = 3,
                       .states = 1,
                       .saved = GRU_SAVED,
                       .first_state = GRU_HIDDEN,
                       .forward = gru_forward,
                       .backward = gru_backward};
