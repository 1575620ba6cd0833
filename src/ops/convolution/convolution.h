/* Convolutions over one to three axes, their gradients, and patches as a tensor. */
#ifndef ACLSHIM_OPS_CONVOLUTION_CONVOLUTION_H
#define ACLSHIM_OPS_CONVOLUTION_CONVOLUTION_H

#include "ops/convolution/passes.h"
#include "ops/matmul/multiply.h"

/* A list has an item for each axis. Over one or two axes, padding may have two for each. */
typedef struct convolution_settings {
    const int_list *stride;
    const int_list *padding;
    const int_list *dilation;
    int64_t groups;
    bool transposed;
    const int_list *output_padding; /* only read if transposed */
    bool in_half; /* the operands and the results become float16, even from bfloat16 */
} convolution_settings;

/* Checks the three shapes against each other, whichever of them is to be written. */
convolution want_convolution(plan *p, const view *input, const view *weight,
                             const convolution_settings *settings, const view *output);

void op_convolution(plan *p, const view *input, const view *weight, const view *bias,
                    convolution_settings settings, const view *output);

void op_convolution_backward(plan *p, const view *grad_output, const view *input,
                             const view *weight, const int_list *bias_sizes,
                             convolution_settings settings, const bool_list *output_mask,
                             const view *grad_input, const view *grad_weight,
                             const view *grad_bias);

void op_depthwise_convolution(plan *p, const view *self, const view *weight,
                              const int_list *kernel_size, const view *bias,
                              convolution_settings settings, const view *out);

/* Over [time, batch, channel], with a weight of [time, in, out]. */
void op_convolution_tbc(plan *p, const view *self, const view *weight, const view *bias,
                        int64_t pad, bool in_half, const view *output);
void op_convolution_tbc_backward(plan *p, const view *grad_output, const view *input,
                                 const view *weight, const view *bias, int64_t pad, bool in_half,
                                 const view *grad_input, const view *grad_weight,
                                 const view *grad_bias);

void op_im2col(plan *p, const view *self, const int_list *kernel_size,
               convolution_settings settings, const view *out);
void op_col2im(plan *p, const view *patches, const int_list *image_size,
               const int_list *kernel_size, convolution_settings settings, const view *out);

#endif
