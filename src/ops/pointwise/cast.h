#ifndef ACLSHIM_OPS_POINTWISE_CAST_H
#define ACLSHIM_OPS_POINTWISE_CAST_H

#include "ops/operator.h"

void op_cast(plan *p, const view *self, dtype type, const view *out);

#endif
