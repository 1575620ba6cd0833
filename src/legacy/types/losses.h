/* Losses, whose reduction is a word. */
#ifndef ACLSHIM_LEGACY_TYPES_LOSSES_H
#define ACLSHIM_LEGACY_TYPES_LOSSES_H

#include "ops/loss/classes.h"

static inline int64_t reduction_named(plan *p, const char *word)
{
    return want_choice(p, "reduction", word, "none|mean|sum");
}

static inline int64_t divergence_reduction(plan *p, const char *word)
{
    return want_choice(p, "reduction", word, "none|mean|sum|batchmean");
}

static inline const view *gradient_of_each(plan *p, const view *dy, const char *word,
                                           const view *dx)
{
    return loss_gradient(p, dy, reduction_named(p, word), dx);
}

#endif
