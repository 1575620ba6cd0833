/* Where the windows of a pool lie. */
#ifndef ACLSHIM_OPS_SPATIAL_WINDOWS_H
#define ACLSHIM_OPS_SPATIAL_WINDOWS_H

#include "ops/spatial/resample.h"

/* Along one axis. With no kernel, the windows adapt to the two sizes. */
typedef struct window_axis {
    int64_t input;
    int64_t output;
    int64_t kernel;
    int64_t stride;
    int64_t dilation;
    int64_t before; /* padding */
    int64_t after;
} window_axis;

typedef struct windows {
    int axes;
    window_axis along[MAX_SPATIAL_AXES];
} windows;

/* The part of a window that is inside the input. */
typedef struct window {
    int64_t first;
    int64_t count;
    int64_t padded_count;
} window;

window window_at(const window_axis *axis, int64_t position);

/* As PyTorch takes them: a list of one item serves every axis, and no strides mean the kernel's
 * size. `dilation` may be null. */
windows want_windows(plan *p, const view *x, int axes, const int_list *kernel,
                     const int_list *stride, const int_list *padding, const int_list *dilation,
                     bool ceil_mode);

/* As ONNX takes them: no strides mean 1, and four paddings are top, left, bottom, right. */
windows want_onnx_windows(plan *p, const view *x, const int_list *kernel, const int_list *stride,
                          const int_list *padding, bool ceil_mode);

/* As TensorFlow takes them, for `x` with its channels first. A list has one item for all spatial
 * axes, one for each, or one for every axis of the caller's tensor. */
typedef struct framed_windows {
    const int_list *kernel;
    const int_list *stride;
    const int_list *dilation; /* may be null */
    const int_list *pads;     /* a pair for each axis; null for none */
    bool pads_to_same;        /* so that only the stride shrinks the input */
    bool ceil_mode;
    bool channels_last;
} framed_windows;

windows want_framed_windows(plan *p, const view *x, const framed_windows *frame);

windows want_adaptive_windows(plan *p, const view *x, int axes, const int_list *sizes);

/* The adaptive windows that give a tensor of this shape. */
windows want_windows_onto(plan *p, const view *x, int axes, const view *pooled);

void want_pooled_shape(plan *p, const view *pooled, const view *x, const windows *pool);

#endif
