/* Fast Fourier transforms of real signals, one in each lane of a vector. */
#ifndef ACLSHIM_OPS_SPECTRAL_FOURIER_H
#define ACLSHIM_OPS_SPECTRAL_FOURIER_H

#include <stdint.h>

#include "kernels/isa.h"

enum {
    FOURIER_MAX_RADIX = 13,
    FOURIER_MAX_LANES = 8,
};

typedef struct factor {
    float real;
    float imaginary;
} factor;

/* A signal of even length is taken as half as many complex points. A number of points with a larger
 * prime factor than FOURIER_MAX_RADIX becomes a convolution with a chirp (Bluestein). */
typedef struct transform {
    int64_t length;
    int64_t points;
    int64_t size; /* what is really transformed */
    float scale;
    const factor *turns;      /* [size] */
    const factor *half_turns; /* [points / 2 + 1] if the length is even, else null */
    factor *chirp;            /* [points], or null */
    factor *filter;           /* [size]: the chirp's conjugate, and then the spectrum of that */
    const float *signals;     /* [count, samples] */
    int64_t samples;
    float *spectra; /* [count, length / 2 + 1, 2] */
    int64_t count;
    int64_t grain;
    float *buffers; /* one for each piece of the parallel loop */
} transform;

static inline int64_t buffer_floats(const transform *how)
{
    return (how->size + 1) * 4 * FOURIER_MAX_LANES;
}

/* 0 if there is none. */
static inline int64_t radix_of(int64_t size)
{
    if (size % 4 == 0)
        return 4;
    for (int64_t radix = 2; radix <= FOURIER_MAX_RADIX; radix++) {
        if (size % radix == 0)
            return radix;
    }
    return 0;
}

void ISA_NAME(transform_filter)(const transform *how);
ISA_VARIANTS(transform_filter);

/* The body of a parallel loop over the signals of a `transform`. */
void ISA_NAME(transform_signals)(void *context, int64_t begin, int64_t end);
ISA_VARIANTS(transform_signals);

#endif
