/* Sums over each group's rows: the gradients of experts' weights, and adapters. */
#ifndef ACLSHIM_OPS_GROUPED_ACCUMULATION_H
#define ACLSHIM_OPS_GROUPED_ACCUMULATION_H

#include "arguments/grouped_accumulation.h"

/* y[g] += x[rows of g].T @ weight[rows of g] */
void op_add_group_products(plan *p, const view *x, const view *weight, const view *list,
                           int64_t listing, const view *y);

/* With no list, the first axis of `grad` is the groups. */
void op_group_sums(plan *p, const view *grad, const view *list, int64_t listing, const view *out);

/* Adds scale * x @ a.T @ b.T to some columns of y, with each row's own a and b. A negative index
 * adds nothing. */
void op_add_lora(plan *p, const lora_arguments *call);

#endif
