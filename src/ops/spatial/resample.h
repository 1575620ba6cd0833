/* Average pools and upsampling are linear, and act on each spatial axis apart. */
#ifndef ACLSHIM_OPS_SPATIAL_RESAMPLE_H
#define ACLSHIM_OPS_SPATIAL_RESAMPLE_H

#include "ops/operator.h"
#include "ops/spatial/real/taps.h"

enum {
    MAX_SPATIAL_AXES = 3
};

typedef struct tap_list {
    tap *items;
    int64_t count;
} tap_list;

/* Maps the last `axes` axes of `from` to those of `to`. Transposed, it gives the gradient. */
void resample(plan *p, const view *from, int axes, const tap_list *taps, bool transposed,
              const view *to);

/* Moves the channels of an NHWC or NDHWC tensor to axis 1. */
const view *channels_first(plan *p, const view *v);

/* If `x` has its channels last, so has an open output with these spatial sizes. */
void infer_channels_last(plan *p, const view *out, const view *x, int64_t axes,
                         const int64_t *sizes);

/* `v` must be `model` with these last sizes. */
void want_spatial_shape(plan *p, const view *v, const view *model, int axes, const int64_t *sizes);

/* Channels, `axes` spatial axes, and perhaps a batch, which alone may be empty. */
void want_images(plan *p, const view *v, int axes);

#endif
