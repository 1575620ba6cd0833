/* Blocked formats as aclnn describes them: a logical view, over a blocked storage shape. */
#ifndef ACLSHIM_OPS_FORMATS_FORMATS_H
#define ACLSHIM_OPS_FORMATS_FORMATS_H

#include "ops/operator.h"

void op_format_cast(plan *p, const view *source, const view *target);

/* To FRACTAL_NZ, in place. */
void op_pack_weight(plan *p, const view *weight);

#endif
