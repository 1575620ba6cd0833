/* Pinned host memory: allocated here, or the program's own and registered. */
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "runtime/device/context.h"
#include "runtime/device/process.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/device_memory.h"
#include "runtime/memory/pages.h"

enum {
    REGISTER_ALIGNMENT = 4096
};

/* Pinned pages are really resident on hardware, so no more can be had than the host owns. */
static bool fits_in_host(size_t size)
{
    struct sysinfo host;
    return sysinfo(&host) == 0 && size / host.mem_unit <= host.totalram;
}

static aclError allocate(const api_call *call, void **pointer, size_t size, const char *argument)
{
    LOCK_SCOPE;
    if (missing(call, pointer, argument))
        return refusal();
    if (size == 0)
        return refuse(call, ACL_ERROR_INVALID_PARAM, "size is 0, but must be at least 1");
    const struct context *context = require_context(call);
    if (!context || allocation_sabotaged(call))
        return refusal();
    char *bytes = fits_in_host(size) ? pages_map(round_up_bytes(size, page_bytes())) : NULL;
    if (!bytes)
        return refuse(call, ACL_ERROR_RT_MEMORY_ALLOCATION,
                      "out of memory: size is %zu bytes, which is more than the host can pin",
                      size);
    allocation info = {.kind = ALLOCATION_PINNED, .device = context->device->id};
    info.address = info.bytes = bytes;
    info.size = info.padded = size;
    if (!block_add(call, info)) {
        munmap(bytes, size);
        return refusal();
    }
    *pointer = bytes;
    return ACL_SUCCESS;
}

aclError aclrtMallocHost(void **hostPtr, size_t size)
{
    const api_call call = THIS_CALL;
    return allocate(&call, hostPtr, size, "hostPtr");
}

aclError aclrtMallocHostWithCfg(void **ptr, uint64_t size, aclrtMallocConfig *cfg)
{
    const api_call call = THIS_CALL;
    (void)cfg;
    return allocate(&call, ptr, size, "ptr");
}

static bool is_mapped_by_host(char *pointer, size_t size)
{
    size_t lead = (uintptr_t)pointer % page_bytes();
    return size <= MAX_ALLOCATION_BYTES && msync(pointer - lead, lead + size, MS_ASYNC) == 0;
}

/* Memory from aclrtMallocHost is pinned already, but may still ask for a device pointer. */
static aclError register_again(const api_call *call, struct block *block, const char *pointer,
                               size_t size, uint32_t flags)
{
    const allocation *info = &block->info;
    if (!info->live)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID, "ptr is memory that %s has released",
                      info->released.function);
    bool inside = pointer >= info->address && pointer + size <= info->address + info->size;
    if (!inside || (flags & ACL_HOST_REG_PINNED) || block->device_mapped)
        return refuse(call, ACL_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
                      "the %zu bytes at ptr overlap %zu that %s has already pinned", size,
                      info->size, info->created.function);
    block->device_mapped = true;
    return ACL_SUCCESS;
}

static aclError register_memory(const api_call *call, char *pointer, uint64_t size, uint32_t flags)
{
    const uint32_t known =
        ACL_HOST_REG_MAPPED | ACL_HOST_REG_IOMEMORY | ACL_HOST_REG_READONLY | ACL_HOST_REG_PINNED;
    LOCK_SCOPE;
    if (missing(call, pointer, "ptr"))
        return refusal();
    if (size == 0)
        return refuse(call, ACL_ERROR_INVALID_PARAM, "size is 0, but must be at least 1");
    if (flags == 0 || (flags & ~known))
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "flag is %#x, but must be made of ACL_HOST_REG_* values", flags);
    /* The vendor's page asks for alignment always, but its tests pin any address. */
    if (flags != ACL_HOST_REG_PINNED && (uintptr_t)pointer % REGISTER_ALIGNMENT != 0)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "ptr is %p, but must be aligned to %d bytes to be mapped", (void *)pointer,
                      REGISTER_ALIGNMENT);
    const struct context *context = require_context(call);
    if (!context)
        return refusal();
    if (is_device_address(pointer) || !is_mapped_by_host(pointer, size))
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "the %" PRIu64 " bytes at ptr are not all host memory", size);
    struct block *block = block_overlapping(pointer, size);
    if (block)
        return register_again(call, block, pointer, size, flags);

    allocation info = {.kind = ALLOCATION_REGISTERED, .device = context->device->id};
    info.address = info.bytes = pointer;
    info.size = info.padded = size;
    info.has_content = true;
    block = block_add(call, info);
    if (!block)
        return refusal();
    block->device_mapped = flags != ACL_HOST_REG_PINNED;
    return ACL_SUCCESS;
}

aclError aclrtHostRegisterV2(void *ptr, uint64_t size, uint32_t flag)
{
    const api_call call = THIS_CALL;
    return register_memory(&call, ptr, size, flag);
}

aclError aclrtHostRegister(void *ptr, uint64_t size, aclrtHostRegisterType type, void **devPtr)
{
    const api_call call = THIS_CALL;
    if (missing(&call, devPtr, "devPtr"))
        return refusal();
    aclError status = register_memory(&call, ptr, size, ACL_HOST_REG_MAPPED | (uint32_t)type);
    if (status == ACL_SUCCESS)
        *devPtr = ptr;
    return status;
}

/* Kernels reach pinned memory at the host's own address. */
aclError aclrtHostGetDevicePointer(void *pHost, void **pDevice, uint32_t flag)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, pHost, "pHost") || missing(&call, pDevice, "pDevice"))
        return refusal();
    if (flag != 0)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "flag is %u, but must be 0", flag);
    const struct block *block = block_at(pHost);
    if (!block || !block->info.live || !block->device_mapped)
        return refuse(&call, ACL_ERROR_HOST_MEMORY_NOT_REGISTERED,
                      "pHost is %p, which is not registered with ACL_HOST_REG_MAPPED", pHost);
    *pDevice = pHost;
    return ACL_SUCCESS;
}

aclError aclrtHostUnregister(void *ptr)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, ptr, "ptr") || !require_own_process(&call))
        return refusal();
    struct block *block = block_at(ptr);
    bool live = block && block->info.live;
    if (live && block->info.kind == ALLOCATION_REGISTERED && block->info.address == ptr)
        block_free(&call, block);
    else if (live && block->info.kind == ALLOCATION_PINNED && block->device_mapped)
        block->device_mapped = false;
    else
        return refuse(&call, ACL_ERROR_HOST_MEMORY_NOT_REGISTERED,
                      "ptr is %p, which is not the start of registered memory", ptr);
    return ACL_SUCCESS;
}
