/* Stacks of LSTM and GRU layers, as PyTorch's. A pass is one direction of one layer. */
#ifndef ACLSHIM_OPS_RECURRENT_RECURRENT_H
#define ACLSHIM_OPS_RECURRENT_RECURRENT_H

#include "ops/operator.h"
#include "ops/recurrent/cells.h"

typedef struct recurrent_settings {
    bool has_bias;
    int64_t layers;
    bool bidirectional;
    bool batch_first;        /* of the input and the output alone */
    double dropout;          /* between layers; a card ignores it */
    const view *batch_sizes; /* of a packed sequence; not implemented */
} recurrent_settings;

/* Each [passes, batch, hidden]. Null stands for zeros, or for a result that is not wanted. */
typedef struct recurrent_states {
    const view *of[CELL_MAX_STATES];
} recurrent_states;

/* For each value that the cell saves, a [time, batch, hidden] tensor for each pass. */
typedef struct recurrent_history {
    const view_list *of[CELL_MAX_SAVED];
} recurrent_history;

typedef struct recurrence {
    const cell *kind;
    recurrent_settings settings;
    const view *input;
    const view_list *weights; /* for each pass: the input's, the state's, and then their biases */
    recurrent_states initial;
    recurrent_history history;
} recurrence;

/* The hidden state and the memory of an LSTM, from a list that may be null or empty. */
recurrent_states lstm_states(plan *p, const view_list *pair);

/* Writes the history only when training. */
void op_recur(plan *p, const recurrence *net, bool training, const view *output,
              recurrent_states final);

typedef struct recurrent_gradients {
    const view *input;
    recurrent_states initial;
    const view_list *weights;
    const bool_list *wanted; /* a card ignores it */
} recurrent_gradients;

/* A null `output_gradient` stands for zeros. */
void op_recur_backward(plan *p, const recurrence *net, const view *output_gradient,
                       recurrent_states final_gradients, recurrent_gradients out);

#endif
