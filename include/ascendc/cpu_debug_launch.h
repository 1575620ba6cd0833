// Included by programs that use <<<...>>> in CPU mode too. `aclshim c++` does the rest.
#ifndef ACLSHIM_ASCENDC_CPU_DEBUG_LAUNCH_H
#define ACLSHIM_ASCENDC_CPU_DEBUG_LAUNCH_H

#include "tikicpulib.h"

#endif
