/* The lists of an operator that is called for each member. */
#ifndef ACLSHIM_OPS_PRIMITIVES_MEMBERS_H
#define ACLSHIM_OPS_PRIMITIVES_MEMBERS_H

#include "tensor/view.h"

/* The length that the lists share. The tensors of a list must have one dtype, and those at one
 * position one shape. The first list holds tensors. */
int64_t want_matching_members(plan *p, int count, const view_list *const *lists);

#endif
