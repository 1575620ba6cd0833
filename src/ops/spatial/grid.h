/* Sampling images at given positions. */
#ifndef ACLSHIM_OPS_SPATIAL_GRID_H
#define ACLSHIM_OPS_SPATIAL_GRID_H

#include "ops/spatial/resample.h"

typedef struct sampling {
    int axes;
    int64_t interpolation; /* linear, nearest, cubic */
    int64_t padding;       /* zeros, border, reflection */
    bool aligns_corners;
} sampling;

void op_grid_sample(plan *p, const view *x, const view *grid, sampling how, const view *out);
void op_grid_sample_backward(plan *p, const view *grad, const view *x, const view *grid,
                             sampling how, const bool_list *mask, const view *grad_x,
                             const view *grad_grid);

void op_affine_grid(plan *p, const view *theta, const int_list *size, bool aligns_corners,
                    const view *out);

#endif
