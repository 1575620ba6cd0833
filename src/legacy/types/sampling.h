/* Sampling an image at the points of a grid. */
#ifndef ACLSHIM_LEGACY_TYPES_SAMPLING_H
#define ACLSHIM_LEGACY_TYPES_SAMPLING_H

#include "ops/spatial/grid.h"

#define BOTH_GRADIENTS (&(bool_list){"the outputs", 2, (const bool[]){true, true}})

static inline sampling sampling_named(plan *p, int axes, const char *interpolation,
                                      const char *padding, bool aligns_corners)
{
    return (sampling){
        axes, want_choice(p, "interpolation_mode", interpolation, "bilinear|nearest|bicubic"),
        want_choice(p, "padding_mode", padding, "zeros|border|reflection"), aligns_corners};
}

#endif
