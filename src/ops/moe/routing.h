/* Copying each token once for each of its experts, in the order of the experts. */
#ifndef ACLSHIM_OPS_MOE_ROUTING_H
#define ACLSHIM_OPS_MOE_ROUTING_H

#include "arguments/moe_routing.h"

/* The first version, where `row_idx` numbers the slots down the columns. An int8 output holds
 * x * scale + offset. */
void op_numbered_routing(plan *p, const numbered_routing_arguments *call);

/* The second: an int8 or int4 output is quantised. */
void op_routing(plan *p, const routing_arguments *call);

/* The third, which leaves out the experts that other devices have. */
void op_ranged_routing(plan *p, const routing_arguments *call);

void op_routing_backward(plan *p, const view *grad, const view *places, int64_t choices, bool pads,
                         int64_t active, const view *out);

/* The row after each expert's last. */
void op_expert_ends(plan *p, const view *sorted_experts, int64_t experts, const view *out);

/* From the order of ranks and then experts, to that of experts and then ranks. */
void op_rerouting(plan *p, const rerouting_arguments *call);

#endif
