/* Quantising what a SwiGLU gives. */
#ifndef ACLSHIM_OPS_QUANT_SWIGLU_H
#define ACLSHIM_OPS_QUANT_SWIGLU_H

#include "arguments/quant_quantise.h"

/* Static scales multiply. A dynamic `scale_out` is what the rows were multiplied by. */
void op_swiglu_quantise(plan *p, const swiglu_quant_arguments *call, int64_t type);

/* Static scales divide. A dynamic `scale_out` is what the rows were divided by. */
void op_dequantise_swiglu_quantise(plan *p, const swiglu_quant_arguments *call, int64_t dim);

/* The same around SiTU, which bounds both halves by a tanh. A row of zeros has a scale of 1. */
void op_dequantise_situ_quantise(plan *p, const swiglu_quant_arguments *call);

#endif
