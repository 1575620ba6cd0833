#ifndef ACLSHIM_LEGACY_TYPES_MODELS_H
#define ACLSHIM_LEGACY_TYPES_MODELS_H

#include "ops/operator.h"

void squared_difference(plan *p, const view *a, const view *b, const view *y);

#endif
