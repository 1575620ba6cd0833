/* One token of the gated delta rule, for one head. */
#ifndef ACLSHIM_OPS_LINEAR_ATTENTION_SIMD_DELTA_STEP_H
#define ACLSHIM_OPS_LINEAR_ATTENTION_SIMD_DELTA_STEP_H

#include <stdint.h>

#include "kernels/isa.h"

enum {
    WIDEST_DELTA_HEAD = 512,
};

typedef struct delta_token {
    int64_t key_width;
    int64_t value_width;
    float beta;
    float scale;
    float query[WIDEST_DELTA_HEAD];
    float key[WIDEST_DELTA_HEAD];
    float decay[WIDEST_DELTA_HEAD];
    float value[WIDEST_DELTA_HEAD];
} delta_token;

/* `state` is [value width, key width]. */
void ISA_NAME(delta_step)(const delta_token *token, float *state, float *out);
ISA_VARIANTS(delta_step);

#endif
