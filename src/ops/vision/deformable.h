/* Operators that read images at learnt positions. Outside an image there are zeros. */
#ifndef ACLSHIM_OPS_VISION_DEFORMABLE_H
#define ACLSHIM_OPS_VISION_DEFORMABLE_H

#include "arguments/vision_deformable.h"
#include "ops/operator.h"

/* The offset's channels are [3, deformable groups, taps]: along x, along y, and a factor. */
void op_deformable_convolution(plan *p, const deformable_convolution_arguments *call);

/* The keys are the pixels of several images, the levels. A location is x and y, from 0 to 1. */
void op_deformable_attention(plan *p, const deformable_attention_arguments *call);
void op_deformable_attention_backward(plan *p, const deformable_attention_arguments *call);

#endif
