/* One time step of one sequence, for each kind of recurrent layer. */
#ifndef ACLSHIM_OPS_RECURRENT_SIMD_CELLS_H
#define ACLSHIM_OPS_RECURRENT_SIMD_CELLS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels/isa.h"

enum {
    CELL_MAX_GATES = 4,
    CELL_MAX_STATES = 2,
    CELL_MAX_SAVED = 7,
};

/* Each array has a value for every hidden unit. */
typedef struct cell_step {
    int64_t units;
    /* What the input and the last hidden state add to each gate, in PyTorch's order. Going
     * backward, they get the gradients of those. */
    float *input_sums[CELL_MAX_GATES];
    float *hidden_sums[CELL_MAX_GATES];
    const float *before[CELL_MAX_STATES];
    const float *mask; /* may be null */
    float *saved[CELL_MAX_SAVED];
    float *output; /* going backward, its gradient */
    /* Backward: holds the gradients of the new states. It gets those of the states `before`, less
     * what reaches the hidden one through the gates. */
    float *flow[CELL_MAX_STATES];
} cell_step;

/* The first state is the hidden one. */
typedef struct cell {
    int gates;
    int states;
    int saved;       /* values that a step leaves for its backward step */
    int first_state; /* where the new states are among them */
    bool joins_sums; /* only the total matters, so the two sets of sums are the same arrays */
    bool takes_mask;
    void (*forward)(const cell_step *step);
    void (*backward)(const cell_step *step);
} cell;

/* Saves i, g, f, o, h, c and tanh(c). */
extern const cell ISA_NAME(lstm_cell);
ISA_VARIANTS(lstm_cell);

/* Saves r, z, n, the hidden sum of n, and h. */
extern const cell ISA_NAME(gru_cell);
ISA_VARIANTS(gru_cell);

#endif
