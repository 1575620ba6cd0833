/* Convolutions and their gradients. Each is one of three sums over the same three tensors. */
#ifndef ACLSHIM_LEGACY_TYPES_CONVOLUTIONS_H
#define ACLSHIM_LEGACY_TYPES_CONVOLUTIONS_H

#include "ops/convolution/convolution.h"

typedef struct filtering {
    int axes;
    const int_list *strides;   /* for every axis, the batch and the channels too */
    const int_list *pads;      /* a pair for each spatial axis */
    const int_list *dilations; /* as the strides; may be null */
    int64_t groups;
} filtering;

/* The bias may be null. A list is the shape of the tensor that is written. */
void filter_image(plan *p, filtering how, const view *image, const view *filter, const view *bias,
                  const view *features);
void spread_features(plan *p, filtering how, const int_list *shape, const view *features,
                     const view *filter, const view *bias, const view *image);
void correlate(plan *p, filtering how, const view *image, const view *features,
               const int_list *shape, const view *filter);

/* The patches are [n, c * taps, positions] from an image, and [n, c, taps, positions] into one.
 * Lists are for the height and the width; only the pads from an image come in pairs. */
void patches_of_image(plan *p, const view *image, const int_list *kernel, convolution_settings how,
                      const view *patches);
void image_of_patches(plan *p, const view *patches, const int_list *size, const int_list *kernel,
                      convolution_settings how, const view *image);

/* A depthwise filter, [1, outputs, h, w], as a grouped one. */
const view *depthwise(plan *p, const view *filter);

#endif
