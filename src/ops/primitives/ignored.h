/* The `ignored-argument` warning: a card accepts the call, and does not do what it asks. */
#ifndef ACLSHIM_OPS_PRIMITIVES_IGNORED_H
#define ACLSHIM_OPS_PRIMITIVES_IGNORED_H

#include "tensor/plan.h"

/* For what phase one can see. Says nothing while computing, or after a refusal. */
void warn_ignored(plan *p, const char *sentence);

/* For what only a tensor's data shows. Says nothing unless computing. */
void warn_misread(plan *p, const char *sentence);

#endif
