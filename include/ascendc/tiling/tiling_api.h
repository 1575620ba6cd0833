// The host's side of the high-level functions: their tilings, and the scratch space that they need.
#ifndef ACLSHIM_ASCENDC_TILING_API_H
#define ACLSHIM_ASCENDC_TILING_API_H

#include "../../graph/tensor.h"
#include "../kernel_tiling/kernel_tiling.h"
#include "platform/platform_ascendc.h"
#include "tiling_data.h"

#endif
