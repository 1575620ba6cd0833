/* One recurrent layer in one direction. Time is the first axis, and a single step may lack it. */
#ifndef ACLSHIM_LEGACY_TYPES_RECURRENT_H
#define ACLSHIM_LEGACY_TYPES_RECURRENT_H

#include "ops/recurrent/pass.h"

/* The transposes of PyTorch's. */
typedef struct layer_weights {
    const view *joined; /* the rows of `input`, then those of `hidden`, in place of the two */
    const view *input;
    const view *hidden;
    const view *bias;
    const view *hidden_bias;
} layer_weights;

/* As in recurrent_pass. States may have a leading axis of 1. A mask of rank 0 stands for none. */
typedef struct layer_operands {
    const view *input;
    layer_weights weights;
    const view *mask;
    const view *initial[CELL_MAX_STATES];
    const view *saved[CELL_MAX_SAVED];
} layer_operands;

/* As in pass_gradients. */
typedef struct layer_gradients {
    const view *output;
    const view *final[CELL_MAX_STATES];
    const view *input;
    layer_weights weights;
    const view *initial[CELL_MAX_STATES];
} layer_gradients;

/* A pass that has no operands yet. */
recurrent_pass lstm_layer(const char *direction, const char *gate_order);
recurrent_pass gru_layer(const char *direction, const char *gate_order);

void layer_forward(plan *p, recurrent_pass pass, const layer_operands *given, const view *output);
void layer_backward(plan *p, recurrent_pass pass, const layer_operands *given,
                    const layer_gradients *gradients);

#endif
