/* Reducing along axes. Here `out` keeps the reduced axes with size 1, as want_reduced gives it. */
#ifndef ACLSHIM_OPS_REDUCE_REDUCE_H
#define ACLSHIM_OPS_REDUCE_REDUCE_H

#include "ops/operator.h"

/* Combines elements with an associative formula of two arguments, in the lane of `type` and in a
 * fixed tree, so that long sums stay accurate. No elements at all give `identity`. */
void op_reduce(plan *p, const formula *rule, double identity, dtype type, const view *self,
               axis_set axes, const view *out);

void op_sum(plan *p, const view *self, axis_set axes, const view *out);
void op_mean(plan *p, const view *self, axis_set axes, const view *out);

/* These keep NaN, and refuse to reduce no elements. */
void op_max(plan *p, const view *self, axis_set axes, const view *out);
void op_min(plan *p, const view *self, axis_set axes, const view *out);

/* The same as temporaries, in wide_float(self). */
const view *summed(plan *p, const view *self, axis_set axes);
const view *averaged(plan *p, const view *self, axis_set axes);

/* Reduces term(self, other) with `rule`, into a temporary of float32 or float64. The terms are made
 * a block at a time. `other` broadcasts to `self`, and is null for a term of one argument. */
const view *reduced_terms(plan *p, const formula *rule, double identity, const formula *term,
                          const view *self, const view *other, axis_set axes);
const view *summed_terms(plan *p, const formula *term, const view *self, const view *other,
                         axis_set axes);

/* The gradient of broadcasting: sums over the axes where `out` has size 1 or none. */
void op_sum_to(plan *p, const view *self, const view *out);

#endif
