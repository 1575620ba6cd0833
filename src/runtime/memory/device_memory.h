#ifndef ACLSHIM_RUNTIME_MEMORY_DEVICE_MEMORY_H
#define ACLSHIM_RUNTIME_MEMORY_DEVICE_MEMORY_H

#include <acl/acl.h>

#include "base/call.h"

/* aclrtMalloc on behalf of another entry point, so that reports name the user's line. */
aclError device_allocate(const api_call *call, void **pointer, size_t size);

/* Hold the lock. */
size_t device_free_bytes(int32_t id);

#endif
