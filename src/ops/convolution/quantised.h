/* The convolution of int8 volumes, with a scale and a bias for each channel of the result. */
#ifndef ACLSHIM_OPS_CONVOLUTION_QUANTISED_H
#define ACLSHIM_OPS_CONVOLUTION_QUANTISED_H

#include "arguments/convolution_quantised.h"
#include "ops/operator.h"

/* A packed weight is in FRACTAL_Z_3D. */
void op_quantised_convolution(plan *p, const quantised_convolution_arguments *call, bool is_packed);

#endif
