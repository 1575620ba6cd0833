/* For a front door that tells of a refusal in its own way, or tries again. Hold the lock. */
#ifndef ACLSHIM_TENSOR_HELD_REFUSAL_H
#define ACLSHIM_TENSOR_HELD_REFUSAL_H

#include <stdarg.h>

#include "tensor/plan.h"

enum {
    HELD_REFUSAL_BYTES = 600
};

/* Until the next call, what this plan refuses while checking leaves no error text and no finding,
 * and is written to `sentence`. Both may be NULL. */
void refusals_divert(const plan *p, char *sentence);

/* Whether the plan's refusals are diverted; if so, this one is written. */
bool refusal_hold(const plan *p, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

#endif
