/* From hidden states to the queries and the cached keys of multi-head latent attention. */
#ifndef ACLSHIM_OPS_SERVING_MLA_PROLOG_H
#define ACLSHIM_OPS_SERVING_MLA_PROLOG_H

#include "arguments/serving_mla_prolog.h"
#include "ops/operator.h"

/* From version 3, the quantisation is named, not implied by dtypes, and empty angles skip RoPE. */
void op_mla_prolog(plan *p, const mla_prolog_arguments *a, int version);

#endif
