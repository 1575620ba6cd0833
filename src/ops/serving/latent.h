/* The steps that the operators before multi-head latent attention share. Each gives a temporary
 * of float32. */
#ifndef ACLSHIM_OPS_SERVING_LATENT_H
#define ACLSHIM_OPS_SERVING_LATENT_H

#include "ops/operator.h"

enum {
    LATENT_WIDTH = 512,
    ROPE_WIDTH = 64,
};

/* A row for each token. If the values are int8, each row may have a scale. */
typedef struct activations {
    const view *values;
    const view *scales;
} activations;

/* A [rows, columns] matrix for the product. If it is FRACTAL_NZ, its view may have any shape. */
const view *weight_matrix(plan *p, const view *weight, int64_t rows, int64_t columns);

/* Over the last axis. */
const view *rms_normed(plan *p, const view *x, const view *gamma, double epsilon);

/* Each row as int8, by a scale of its own. */
activations quantised_rows(plan *p, const view *x);

/* (sums + bias) * column_scales * row_scales. The bias and the row scales may be null. */
const view *scaled_sums(plan *p, const view *sums, const view *bias, const view *column_scales,
                        const view *row_scales);

/* x @ weight. A product of integers goes through scaled_sums. */
const view *projected(plan *p, activations x, const view *weight, const view *bias,
                      const view *column_scales);

/* Each head of `queries`, [tokens, heads, at least size], by its own [size, LATENT_WIDTH]. */
const view *absorbed(plan *p, const view *queries, const view *weights);

#endif
