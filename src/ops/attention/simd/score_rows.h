/* The loops over one row of a tile of scores. */
#ifndef ACLSHIM_OPS_ATTENTION_SIMD_SCORE_ROWS_H
#define ACLSHIM_OPS_ATTENTION_SIMD_SCORE_ROWS_H

#include <stdint.h>

#include "kernels/isa.h"

typedef struct score_loops {
    /* A shift of minus infinity hides even a score that is NaN. */
    void (*shift)(float *scores, const float *shifts, int64_t count);
    void (*hide)(float *shifts, const uint8_t *hidden, int64_t step, int64_t count);
    /* Passes over NaN, which `exponentiate` then carries into its sum. */
    float (*largest)(const float *scores, int64_t count, float so_far);
    /* Each becomes exp(score - base). Returns their sum. */
    float (*exponentiate)(float *scores, int64_t count, float base);
    void (*scale)(float *values, int64_t count, float factor);
    /* Each gradient becomes weight * (gradient - mean). */
    void (*differentiate)(float *gradients, const float *weights, int64_t count, float mean);
} score_loops;

extern const score_loops ISA_NAME(score_rows);
ISA_VARIANTS(score_rows);

#endif
