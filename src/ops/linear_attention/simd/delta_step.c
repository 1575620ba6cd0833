#include "ops/linear_attention/simd/delta_step.h"

void ISA_NAME(delta_step)(const delta_token *token, float *state, float *out)
{
    int64_t width = token->key_width;
    float decayed_key[WIDEST_DELTA_HEAD];
    for (int64_t k = 0; k < width; k++)
        decayed_key[k] = token->decay[k] * token->key[k];
    /* Two loops over the rows, so that no row's second sum waits for its first. */
    for (int64_t v = 0; v < token->value_width; v++) {
        const float *row = state + v * width;
        float recalled = 0;
#pragma omp simd reduction(+ : recalled)
        for (int64_t k = 0; k < width; k++)
            recalled += row[k] * decayed_key[k];
        out[v] = token->beta * (token->value[v] - recalled);
    }
    for (int64_t v = 0; v < token->value_width; v++) {
        float *row = state + v * width;
        float change = out[v];
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t k = 0; k < width; k++) {
            row[k] = row[k] * token->decay[k] + change * token->key[k];
            sum += row[k] * token->query[k];
        }
        out[v] = sum * token->scale;
    }
}
