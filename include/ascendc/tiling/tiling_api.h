// The host's side of the high-level functions: their tilings, and the scratch space that they need.
#ifndef ACLSHIM_ASCENDC_TILING_API_H
#define ACLSHIM_ASCENDC_TILING_API_H

// Programs use memcpy_s without including its header.
#include <securec.h>

// Programs use this without including it.
#include <iostream>

#include "../kernel_tiling/kernel_tiling.h"
#include "platform/platform_ascendc.h"

// The rest cannot share a file with a kernel that needs DT_FLOAT and its kin as macros.
#ifndef ACLSHIM_KEEP_TYPE_NAMES
#include "elementwise.h"
#include "matmul.h"
#include "normalization.h"
#include "quantization.h"
#include "rearrange.h"
#include "reduce.h"
#include "softmax.h"
#endif

#endif
