/* Setting and resetting devices, which makes and destroys contexts and all that they hold. */
#ifndef ACLSHIM_RUNTIME_LIFETIME_CONTEXTS_H
#define ACLSHIM_RUNTIME_LIFETIME_CONTEXTS_H

#include "runtime/device/context.h"

/* What aclrtSetDevice does. NULL after refusing. Hold the lock. */
struct context *device_activate(const api_call *call, struct device *device);

#endif
