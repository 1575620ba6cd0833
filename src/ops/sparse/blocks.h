/* Attention under a mask of blocks, which each head has its own of. */
#ifndef ACLSHIM_OPS_SPARSE_BLOCKS_H
#define ACLSHIM_OPS_SPARSE_BLOCKS_H

#include "arguments/sparse_blocks.h"

void op_block_sparse_attention(plan *p, const block_sparse_arguments *call);
void op_block_sparse_attention_backward(plan *p, const block_sparse_arguments *call);

#endif
