/* The selected attention of NSA, and SparseFlashAttention: each query names its blocks of keys. */
#ifndef ACLSHIM_OPS_SPARSE_SELECTED_H
#define ACLSHIM_OPS_SPARSE_SELECTED_H

#include "arguments/sparse_selected.h"

void op_selected_attention(plan *p, const selected_arguments *call);
void op_selected_attention_backward(plan *p, const selected_arguments *call);
void op_selected_decoding(plan *p, const selected_decoding_arguments *call);

void op_sparse_attention(plan *p, const sparse_attention_arguments *call);
void op_sparse_attention_backward(plan *p, const sparse_attention_arguments *call);
void op_quantised_sparse_attention(plan *p, const sparse_attention_arguments *call);

#endif
