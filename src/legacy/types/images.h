/* Pools and resizing. */
#ifndef ACLSHIM_LEGACY_TYPES_IMAGES_H
#define ACLSHIM_LEGACY_TYPES_IMAGES_H

#include "ops/spatial/pool.h"
#include "ops/spatial/upsample.h"

/* From lists of [1, h, w, 1]. The dilation may be null. */
windows argmax_windows(plan *p, const view *x, const int_list *kernel, const int_list *strides,
                       const int_list *pads, const int_list *dilation, bool ceil_mode);

/* From lists in the order of the axes, with a pair of pads for each spatial one. */
windows padded_windows(plan *p, const view *x, int axes, framed_windows frame);

/* Finds the maxima again. */
void max_pool_gradient(plan *p, const view *dy, const view *x, windows pool, const view *dx);

/* The shape of `dx`, which must be the one stated, as a view that has no elements to touch. */
const view *stated_input(plan *p, const view *dx, const int_list *shape);

void adaptive_mean(plan *p, const view *x, const int_list *sizes, const view *y);
void adaptive_mean_gradient(plan *p, const view *dy, const int_list *shape, const view *dx);

/* The two flags must differ. */
resizing bilinear(plan *p, bool align_corners, bool half_pixel_centers);

/* With ONNX's names. A linear one acts on the last axis of [n, c, 1, w]. */
typedef struct named_resizing {
    const char *mode;
    const char *coordinates;
    const float_list *scales; /* may be null */
} named_resizing;

void resize_by_name(plan *p, const view *x, const int_list *sizes, named_resizing named,
                    const view *y);
void resize_by_name_backward(plan *p, const view *dy, const int_list *shape, named_resizing named,
                             const char *data_format, const view *dx);

void resize_forward(plan *p, const view *x, const int_list *sizes, resizing how, const view *y);

/* The last items of `sizes` are the input's spatial sizes. */
void resize_backward(plan *p, const view *dy, const int_list *sizes, resizing how, const view *dx);

#endif
