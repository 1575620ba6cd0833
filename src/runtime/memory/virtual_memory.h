/* Physical memory is an extent, so it keeps its contents while unmapped, and can show at two
 * addresses and in two processes. Hold the lock. */
#ifndef ACLSHIM_RUNTIME_MEMORY_VIRTUAL_MEMORY_H
#define ACLSHIM_RUNTIME_MEMORY_VIRTUAL_MEMORY_H

#include "runtime/memory/share.h"

struct physical_memory {
    int references; /* one for each handle and mapping */
    aclrtPhysicalMemProp properties;
    struct device *device;
    bool is_charged; /* to the device's capacity */
    struct extent *extent;
    struct share *share; /* its export or import, if any */
    bool was_mapped;
    void *handle;
    int handle_count; /* aclrtMemRetainAllocationHandle hands the same one out again */
};

/* Makes a handle for memory like `wanted`. Takes its extent, share and charge, also on refusing. */
aclError physical_publish(const api_call *call, struct physical_memory wanted,
                          aclrtDrvMemHandle *handle);

#endif
