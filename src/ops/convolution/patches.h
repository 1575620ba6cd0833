/* A kernel sliding over an image, and the matrix of the patches that it covers.
 *
 * That matrix has a row for each channel and tap of the kernel, and a column for each position. */
#ifndef ACLSHIM_OPS_CONVOLUTION_PATCHES_H
#define ACLSHIM_OPS_CONVOLUTION_PATCHES_H

#include <stdint.h>

#include "kernels/isa.h"

/* Fewer axes are given leading ones of size 1. */
enum {
    SLIDING_AXES = 3
};

typedef struct sliding {
    int64_t image[SLIDING_AXES];
    int64_t positions[SLIDING_AXES];
    int64_t kernel[SLIDING_AXES];
    int64_t stride[SLIDING_AXES];
    int64_t dilation[SLIDING_AXES];
    int64_t before[SLIDING_AXES]; /* padding */
    int64_t after[SLIDING_AXES];
} sliding;

static inline int64_t volume_of(const int64_t sizes[SLIDING_AXES])
{
    return sizes[0] * sizes[1] * sizes[2];
}

/* The patches of some channels, at the positions [first, end). */
typedef struct patch_block {
    const sliding *slide;
    float *image; /* dense, from the first of those channels */
    int64_t channels;
    int64_t first;
    int64_t end;
    float *patches; /* dense */
} patch_block;

void ISA_NAME(unfold_patches)(const patch_block *block);
ISA_VARIANTS(unfold_patches);

/* Adds each patch to where it came from. */
void ISA_NAME(fold_patches)(const patch_block *block);
ISA_VARIANTS(fold_patches);

#endif
