/* Everything that an operator is written with. docs/adding-an-operator.md is the guide. */
#ifndef ACLSHIM_OPS_OPERATOR_H
#define ACLSHIM_OPS_OPERATOR_H

#include "kernels/parallel.h"
#include "ops/primitives/copy.h"
#include "ops/primitives/indices.h"
#include "ops/primitives/lines.h"
#include "ops/primitives/map.h"
#include "tensor/executor.h"
#include "tensor/want.h"

#endif
