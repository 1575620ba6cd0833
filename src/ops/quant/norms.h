/* Norms whose results are quantised, other than those of a sum's RMS. */
#ifndef ACLSHIM_OPS_QUANT_NORMS_H
#define ACLSHIM_OPS_QUANT_NORMS_H

#include "ops/quant/fused.h"

void op_rms_norm_quantise(plan *p, const norm_quant_arguments *call);
void op_rms_norm_quantise_rows(plan *p, const norm_quant_arguments *call);
void op_layer_norm_quantise(plan *p, const norm_quant_arguments *call);
void op_adaptive_norm_quantise(plan *p, const norm_quant_arguments *call);
void op_add_layer_norm_quantise(plan *p, const add_norm_quant_arguments *call);
void op_group_norm_quantise(plan *p, const group_norm_quant_arguments *call);

/* A batch norm by given statistics, from integers to integers. */
void op_quantised_batch_norm(plan *p, const quantised_batch_arguments *call);

#endif
