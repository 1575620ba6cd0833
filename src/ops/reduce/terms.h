/* Reducing the values of a formula, which are made a block at a time and never held whole. */
#ifndef ACLSHIM_OPS_REDUCE_TERMS_H
#define ACLSHIM_OPS_REDUCE_TERMS_H

#include "ops/reduce/reduce.h"

enum {
    MAX_TERM_INPUTS = 4
};

/* A formula and its arguments, which broadcast. With no formula, the first input as it is. */
typedef struct term_list {
    const formula *rule;
    const view *inputs[MAX_TERM_INPUTS];
} term_list;

/* As the arguments of op_reduce. The first input is cast to `cast` before anything else. */
typedef struct term_reduction {
    const formula *rule;
    double identity;
    dtype cast;
    dtype type;
    axis_set axes;
} term_reduction;

/* The first input, expanded to the shape of the terms. */
const view *shape_of_terms(plan *p, term_list terms);

/* `out` keeps the reduced axes with size 1. */
void op_reduce_terms(plan *p, term_reduction how, term_list terms, const view *out);

/* Into a temporary of float32, or of float64 if an input tensor is. */
const view *reduced_terms(plan *p, const formula *rule, double identity, term_list terms,
                          axis_set axes);
const view *summed_terms(plan *p, term_list terms, axis_set axes);

/* As op_sum_to, for floating terms. */
void op_sum_terms_to(plan *p, term_list terms, const view *out);

#endif
