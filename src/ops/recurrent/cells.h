/* One time step of one hidden unit, for each kind of recurrent layer. */
#ifndef ACLSHIM_OPS_RECURRENT_CELLS_H
#define ACLSHIM_OPS_RECURRENT_CELLS_H

enum {
    CELL_MAX_GATES = 4,
    CELL_MAX_STATES = 2,
    CELL_MAX_SAVED = 7,
};

/* What the input and the last hidden state add to each gate, in PyTorch's order; or, going
 * backward, the gradients of those. */
typedef struct gate_sums {
    float input[CELL_MAX_GATES];
    float hidden[CELL_MAX_GATES];
} gate_sums;

/* The first state is the hidden one, which is also the layer's output. */
typedef struct cell {
    int gates;
    int states;
    int saved;       /* values that a step leaves for its backward step */
    int first_state; /* where the new states are among them */
    void (*forward)(const gate_sums *sums, const float *before, float *saved);
    /* `flow` holds the gradients of the new states. It gets those of the states `before`, less
     * what reaches the hidden one through the gates. */
    void (*backward)(const float *saved, const float *before, float *flow, gate_sums *sums);
} cell;

extern const cell lstm_cell; /* saves i, g, f, o, h, c and tanh(c) */
extern const cell gru_cell;  /* saves r, z, n, the hidden sum of n, and h */

/* Undoes what a step did to the states of a sequence that has ended. */
void lstm_hold(const float *before, float *saved);

#endif
