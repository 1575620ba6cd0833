/* Clouds of points, and meshes of triangles. */
#ifndef ACLSHIM_OPS_VISION_POINTS_H
#define ACLSHIM_OPS_VISION_POINTS_H

#include "arguments/vision_points.h"
#include "ops/operator.h"

/* Of the squared distance from each point of a cloud to the one that it names in the other. */
void op_chamfer_backward(plan *p, const chamfer_arguments *call);

/* Each column of `grad` is added, with a weight, to three of the `known` columns of `out`. */
void op_three_interpolate_backward(plan *p, const view *grad, const view *indices,
                                   const view *weights, int64_t known, const view *out);

/* For each pixel, the nearest face, counting from 1, and the weights of its vertices. */
void op_rasterise(plan *p, const view *vertices, const view *faces, int64_t height, int64_t width,
                  const view *nearest, const view *weights);

#endif
