/* The fused steps before latent attention in the form that ATB gave them: one joint
 * down-projection, transposed weights, and rotation by halves. */
#ifndef ACLSHIM_OPS_SERVING_MLA_PREPROCESS_H
#define ACLSHIM_OPS_SERVING_MLA_PREPROCESS_H

#include "arguments/serving_mla_preprocess.h"
#include "ops/operator.h"

/* Checks every shape, but leaves dtypes and the ranges of the modes to the contract. A weight is
 * plain, FRACTAL_NZ, or from nz_matrices. What a mode does not read may be null or empty. */
void op_mla_preprocess(plan *p, const mla_preprocess_arguments *a);

#endif
