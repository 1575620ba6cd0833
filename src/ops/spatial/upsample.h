/* Resizing images. */
#ifndef ACLSHIM_OPS_SPATIAL_UPSAMPLE_H
#define ACLSHIM_OPS_SPATIAL_UPSAMPLE_H

#include "ops/spatial/resample.h"

typedef enum interpolation {
    NEAREST,
    NEAREST_EXACT,
    LINEAR,
    CUBIC,
    LINEAR_ANTIALIASED,
    CUBIC_ANTIALIASED,
} interpolation;

typedef struct resizing {
    interpolation mode;
    int axes;
    bool aligns_corners;
    double scales[MAX_SPATIAL_AXES]; /* 0 or less: from the sizes */
} resizing;

void op_upsample(plan *p, const view *x, const int_list *sizes, resizing how, const view *out);
void op_upsample_backward(plan *p, const view *grad, const int_list *sizes,
                          const int_list *input_shape, resizing how, const view *out);

/* Keys' cubic convolution kernel at a distance, and its derivative. */
double cubic_weight(double distance, double sharpness);
double cubic_slope(double distance, double sharpness);

static const double CUBIC_SHARPNESS = -0.75;

#endif
