/* Many products in one call, as in a mixture of experts. */
#ifndef ACLSHIM_OPS_GROUPED_GROUPED_H
#define ACLSHIM_OPS_GROUPED_GROUPED_H

#include "arguments/grouped_grouped.h"

/* A list holds a tensor for each group, or one for them all. That one is cut along the grouped axis
 * if it has that axis, and otherwise has the groups as its first axis. The antiquant scales are for
 * a floating x with an integer weight, and the other scales for an integer x. */
void op_grouped_product(plan *p, const grouped_product_arguments *given);

void want_nz_members(plan *p, const view_list *weights);

#endif
