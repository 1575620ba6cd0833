/* The limits on ranks, sizes and values that a contract states as data. */
#ifndef ACLSHIM_TENSOR_LIMITS_H
#define ACLSHIM_TENSOR_LIMITS_H

#include "tensor/operator_info.h"

void check_limits(plan *p, const operator_info *info, const argument *arguments);

#endif
