// Of the host tiling library, only the description of the platform is provided.
#ifndef ACLSHIM_ASCENDC_TILING_API_H
#define ACLSHIM_ASCENDC_TILING_API_H

#include "../kernel_tiling/kernel_tiling.h"
#include "platform/platform_ascendc.h"

#endif
