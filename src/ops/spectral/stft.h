/* The short-time Fourier transform, as torch.stft without centring. */
#ifndef ACLSHIM_OPS_SPECTRAL_STFT_H
#define ACLSHIM_OPS_SPECTRAL_STFT_H

#include "ops/operator.h"

typedef struct stft_settings {
    int64_t frame_length;
    int64_t hop;
    int64_t window_length; /* a shorter window is centred in the frame */
    bool normalised;
    bool one_sided;
    bool complex_result; /* or else a last axis of two holds the parts */
} stft_settings;

void op_stft(plan *p, const stft_settings *settings, const view *signal, const view *window,
             const view *out);

#endif
