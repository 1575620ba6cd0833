/* Rotary embedding with angles that are looked up by position. */
#ifndef ACLSHIM_OPS_SERVING_POSITIONS_H
#define ACLSHIM_OPS_SERVING_POSITIONS_H

#include "arguments/serving_positions.h"
#include "ops/operator.h"

void op_rope_by_position(plan *p, const rope_by_position_arguments *a);

#endif
