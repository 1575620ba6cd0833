/* NSA's compression: a weighted sum over each window of tokens. */
#ifndef ACLSHIM_OPS_SPARSE_COMPRESSION_H
#define ACLSHIM_OPS_SPARSE_COMPRESSION_H

#include "arguments/sparse_compression.h"

void op_compress(plan *p, const compression_arguments *call);
void op_compress_backward(plan *p, const compression_arguments *call);

/* Only the window that each sequence has just completed, if any. */
void op_compress_into_cache(plan *p, const compression_arguments *call);

#endif
