/* Forms of Adam, and the sign bits that its one-bit form exchanges. */
#ifndef ACLSHIM_LEGACY_TYPES_OPTIMISERS_H
#define ACLSHIM_LEGACY_TYPES_OPTIMISERS_H

#include "ops/optimiser/optimiser.h"

void adam(plan *p, const adam_arguments *call);

/* Its powers of the betas do not count this step. */
void adamw(plan *p, const adam_arguments *call, const view *decay, bool maximize);

/* It corrects no bias. If `max_norm` is positive, BERT's mode divides the gradient by a `norm`
 * above 1. mBART's mode does not, and has a step size apart from the rate of decay. */
void bert_adam(plan *p, const adam_arguments *call, const view *max_norm, const view *norm,
               const view *decay, const view *step_size, const char *mode);

bool want_signs(plan *p, const view *packed, const view *signs, int64_t rows);

#endif
