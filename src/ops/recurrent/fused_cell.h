/* One step of an LSTM, after its products. Each row holds the gates in PyTorch's order. */
#ifndef ACLSHIM_OPS_RECURRENT_FUSED_CELL_H
#define ACLSHIM_OPS_RECURRENT_FUSED_CELL_H

#include "arguments/recurrent_fused_cell.h"
#include "ops/operator.h"

void op_lstm_cell(plan *p, const fused_cell_arguments *call);

/* A null gradient stands for zeros. */
void op_lstm_cell_backward(plan *p, const fused_cell_arguments *call);

#endif
