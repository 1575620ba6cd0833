/* For a front door that tells of a refusal in its own way, or tries again. Hold the lock. */
#ifndef ACLSHIM_TENSOR_HELD_REFUSAL_H
#define ACLSHIM_TENSOR_HELD_REFUSAL_H

#include "tensor/plan.h"

enum {
    HELD_REFUSAL_BYTES = 600
};

/* Until the next call, what this plan refuses while checking leaves no error text and no finding,
 * and is written to `sentence`. Both may be NULL. */
void refusals_divert(const plan *p, char *sentence);

/* Where this plan's refusal is to be written, or NULL. */
char *held_sentence_of(const plan *p);

#endif
