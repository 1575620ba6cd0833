#ifndef ACLSHIM_RUNTIME_MEMORY_DEVICE_MEMORY_H
#define ACLSHIM_RUNTIME_MEMORY_DEVICE_MEMORY_H

#include <acl/acl.h>
#include <stdbool.h>

#include "base/call.h"

struct block;
struct device;

/* aclrtMalloc on behalf of another entry point, so that reports name the user's line. */
aclError device_allocate(const api_call *call, void **pointer, size_t size);

/* The rest need the lock. */

size_t device_free_bytes(int32_t id);

/* Counts bytes against a device's capacity; false after refusing with 207001. */
bool device_charge(const api_call *call, struct device *device, size_t size);
void device_refund(struct device *device, size_t size);

/* True, after refusing with 207001, if `aclshim run --fail` chose this allocation. */
bool allocation_sabotaged(const api_call *call);

/* Frees a live block from aclrtMalloc, and refunds its device. */
void device_free(const api_call *call, struct block *block);

#endif
