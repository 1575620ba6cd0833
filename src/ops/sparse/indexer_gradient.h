#ifndef ACLSHIM_OPS_SPARSE_INDEXER_GRADIENT_H
#define ACLSHIM_OPS_SPARSE_INDEXER_GRADIENT_H

#include "arguments/sparse_indexer.h"

void op_lightning_indexer_backward(plan *p, const indexer_arguments *call);

#endif
