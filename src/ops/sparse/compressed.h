/* NSA's attention over compressed keys, whose weights also choose blocks of the full ones. */
#ifndef ACLSHIM_OPS_SPARSE_COMPRESSED_H
#define ACLSHIM_OPS_SPARSE_COMPRESSED_H

#include "arguments/sparse_compressed.h"

void op_compressed_attention(plan *p, const compressed_arguments *call);
void op_compressed_decoding(plan *p, const compressed_arguments *call);

#endif
