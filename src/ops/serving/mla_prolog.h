/* From hidden states to the queries and the cached keys of multi-head latent attention. */
#ifndef ACLSHIM_OPS_SERVING_MLA_PROLOG_H
#define ACLSHIM_OPS_SERVING_MLA_PROLOG_H

#include "arguments/serving_mla_prolog.h"
#include "ops/operator.h"

/* Version 3 names its quantisation, which the dtypes of the others imply. */
void op_mla_prolog(plan *p, const mla_prolog_arguments *a, int version);

#endif
