/* The boxes of object detection: their overlaps, their regression targets, and pools over them. */
#ifndef ACLSHIM_LEGACY_TYPES_DETECTION_H
#define ACLSHIM_LEGACY_TYPES_DETECTION_H

#include "ops/vision/boxes.h"

/* `out` has a row for each truth. The margin does not widen the part that two boxes share. */
void overlaps(plan *p, const view *boxes, const view *truths, const char *mode, double margin,
              const view *out);

typedef enum penalty {
    PENALTY_EMPTY_AREA,
    PENALTY_DISTANCE,
    PENALTY_DISTANCE_AND_ASPECT,
} penalty;

/* Of the two boxes in each column, given by their corners or by their centres and sizes. */
void penalised_overlaps(plan *p, penalty kind, const view *boxes, const view *truths, bool centred,
                        const view *out, const view *angles);

/* A delta is a shift of the centre, in the anchor's sizes, and the logarithms of their growth.
 * Sizes count the pixels at both ends. */
void encode_boxes(plan *p, const view *anchors, const view *truths, const float_list *means,
                  const float_list *deviations, const view *out);
void decode_boxes(plan *p, const view *anchors, const view *deltas, const float_list *means,
                  const float_list *deviations, const int_list *image, double growth_limit,
                  const view *out);

/* Forward or backward. In mode 1 a box includes its last pixel; 2 and 3 are PyTorch's `aligned`. */
void align_regions(plan *p, int64_t end_mode, roi_arguments call);

#endif
