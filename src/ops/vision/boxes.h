/* Boxes, each given as x0, y0, x1, y1: their overlaps, and pools over them. */
#ifndef ACLSHIM_OPS_VISION_BOXES_H
#define ACLSHIM_OPS_VISION_BOXES_H

#include "arguments/vision_boxes.h"
#include "ops/operator.h"

/* Of every pair, or if `aligned` of the two boxes in each row. The margins are added to the sides
 * of each box, and to those of the part that two share. */
void op_overlap(plan *p, const view *boxes, const view *truths, const char *mode, float margin,
                float shared_margin, bool aligned, const view *out);

/* With no batch indices, each box starts with the index of its image. */
void op_roi_align(plan *p, const roi_arguments *call);
void op_roi_align_backward(plan *p, const roi_arguments *call);

#endif
