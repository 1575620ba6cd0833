/* Cores waiting for each other. Kernels reach the rest through abi.h. */
#ifndef ACLSHIM_CORES_MEETINGS_H
#define ACLSHIM_CORES_MEETINGS_H

#include "cores/core.h"

void free_signals(launch *self);

#endif
