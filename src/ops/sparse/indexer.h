/* The lightning indexer: each query's best keys by the sum over heads of weight * relu(q . k). */
#ifndef ACLSHIM_OPS_SPARSE_INDEXER_H
#define ACLSHIM_OPS_SPARSE_INDEXER_H

#include "arguments/sparse_indexer.h"

void op_lightning_indexer(plan *p, const indexer_arguments *call);

#endif
