/* Stacks of LSTM and GRU layers, as PyTorch's. A pass is one direction of one layer. */
#ifndef ACLSHIM_OPS_RECURRENT_RECURRENT_H
#define ACLSHIM_OPS_RECURRENT_RECURRENT_H

#include "arguments/recurrent_recurrent.h"

/* `params` has for each pass the input's weight, the state's, and then their biases. `batch_first`
 * is of the input and the output alone. Gates and states are saved only when training. */
void op_lstm(plan *p, const recurrent_arguments *call);
void op_gru(plan *p, const recurrent_arguments *call);

/* A null gradient of an output stands for zeros. */
void op_lstm_backward(plan *p, const recurrent_arguments *call);
void op_gru_backward(plan *p, const recurrent_arguments *call);

#endif
