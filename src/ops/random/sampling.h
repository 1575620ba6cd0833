/* Drawing from distributions. */
#ifndef ACLSHIM_OPS_RANDOM_SAMPLING_H
#define ACLSHIM_OPS_RANDOM_SAMPLING_H

#include "ops/random/generator.h"

void op_uniform(plan *p, generator source, double from, double to, const view *out);
void op_random_integers(plan *p, generator source, int64_t from, int64_t to, const view *out);
void op_exponential(plan *p, generator source, double rate, const view *out);

/* The parameters are scalars, or tensors that broadcast to `out`. */
void op_normal(plan *p, generator source, const view *mean, const view *deviation, const view *out);
void op_bernoulli(plan *p, generator source, const view *chance, const view *out);

/* A leaky ReLU. In training its slopes are drawn from [lower, upper) and kept in `noise`. */
void op_random_relu(plan *p, generator source, const view *self, const view *noise, double lower,
                    double upper, bool training, const view *out);

void op_randperm(plan *p, generator source, int64_t count, const view *out);
void op_multinomial(plan *p, generator source, const view *weights, int64_t samples,
                    bool replacement, const view *out);

/* `model` gives only its shape. */
void op_bernoulli_like(plan *p, generator source, const view *chance, const view *model,
                       const view *out);

#endif
