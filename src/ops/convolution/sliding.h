/* From an operator's attributes to the way that its kernel slides. */
#ifndef ACLSHIM_OPS_CONVOLUTION_SLIDING_H
#define ACLSHIM_OPS_CONVOLUTION_SLIDING_H

#include "ops/convolution/convolution.h"
#include "ops/convolution/patches.h"

/* The sizes of the input and the kernel along `axes` axes, which are the last of the result's.
 * The input is the image, or if the settings say transposed, the positions. */
sliding want_sliding(plan *p, int axes, const int64_t *input, const int64_t *kernel,
                     const convolution_settings *settings);

/* The limits of a 910B's tiling for a plain 3-D convolution, whose operands have this dtype. */
void want_loadable_windows(plan *p, const sliding *slide, dtype type);

/* Those for a transposed one, which is also the gradient of a plain one's input. */
void want_spreadable_windows(plan *p, const sliding *slide);

/* Those for the gradient of a plain one's weight. */
void want_correlatable_windows(plan *p, const sliding *slide);

#endif
