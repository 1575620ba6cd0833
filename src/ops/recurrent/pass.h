/* One direction of one recurrent layer, computed in float32. Callers check the shapes. */
#ifndef ACLSHIM_OPS_RECURRENT_PASS_H
#define ACLSHIM_OPS_RECURRENT_PASS_H

#include "ops/operator.h"
#include "ops/recurrent/simd/cells.h"

/* The matrices are [inputs or hidden, gates * hidden]. Either bias may be null. */
typedef struct pass_weights {
    const view *input;
    const view *hidden;
    const view *input_bias;
    const view *hidden_bias;
} pass_weights;

typedef struct recurrent_pass {
    const cell *kind;
    bool is_reversed;       /* results are still stored at their own time */
    const int *gate_blocks; /* each gate's block of columns; null for PyTorch's order */
    const view *input;      /* [time, batch, inputs] */
    pass_weights weights;
    /* Null, or broadcasts to [time, batch, hidden]. Under a 0 the states stay, and the output is 0.
     */
    const view *mask;
    const view *initial[CELL_MAX_STATES]; /* [batch, hidden]; null for zeros */
    const view *saved[CELL_MAX_SAVED];    /* [time, batch, hidden]; going forward, may be null */
} recurrent_pass;

/* Each is shaped as what it is the gradient of. */
typedef struct pass_gradients {
    const view *output; /* these are read, and null stands for zeros */
    const view *final[CELL_MAX_STATES];
    const view *input; /* these are written */
    pass_weights weights;
    const view *initial[CELL_MAX_STATES];
    bool adds_to_input;
} pass_gradients;

/* `final` is null, or has a place for each last state. */
void pass_forward(plan *p, const recurrent_pass *pass, const view *output,
                  const view *const *final);
void pass_backward(plan *p, const recurrent_pass *pass, const pass_gradients *gradients);

#endif
