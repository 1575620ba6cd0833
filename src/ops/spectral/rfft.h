/* torch.fft.rfft, with a last axis of two for the parts of each result. */
#ifndef ACLSHIM_OPS_SPECTRAL_RFFT_H
#define ACLSHIM_OPS_SPECTRAL_RFFT_H

#include "ops/operator.h"

/* A length of -1 is the signal's own. Norms 1 to 3 divide by 1, the length, and its root. */
void op_rfft(plan *p, const view *signal, int64_t length, int64_t dim, int64_t norm,
             const view *out);

#endif
