#include "python/storage.h"

#include <aclnn/opdev/op_errno.h>

#include "kernels/dtype.h"
#include "runtime/device/context.h"
#include "runtime/memory/device_memory.h"
#include "runtime/stream/deferred_free.h"

int32_t current_device(void)
{
    const struct context *context = handle_find(this_thread.context, HANDLE_CONTEXT);
    return context && !context->reset_by.function ? context->device->id : -1;
}

static int32_t allocate(call_site site, size_t size, aclshimStorage *made,
                        const aclshimAttempt *attempt)
{
    *made = (aclshimStorage){.size = size, .device = current_device()};
    if (made->device < 0)
        return ACLSHIM_NEEDS_CONTEXT;
    if (size == 0)
        return 0;
    /* The checker would show a refused first try. */
    if (size > device_free_bytes(made->device) && !(attempt && attempt->insists))
        return ACLSHIM_NEEDS_ROOM;
    return device_allocate(&(api_call){"aclrtMalloc", site}, &made->pointer, size);
}

static size_t bytes_of(const tensor_descriptor *tensor)
{
    size_t bits = (size_t)dtype_bits(tensor->dtype);
    for (int axis = 0; axis < tensor->storage_rank; axis++)
        bits *= (size_t)tensor->storage_shape[axis];
    return (bits + 7) / 8;
}

int32_t storage_for_tensor(call_site site, const tensor_descriptor *tensor, aclshimStorage *made,
                           const aclshimAttempt *attempt)
{
    const int32_t status = allocate(site, bytes_of(tensor), made, attempt);
    if (status)
        return status;
    const api_call call = {"aclCreateTensor", site};
    tensor_descriptor *kept = descriptor_allocate(&call, sizeof *kept);
    if (kept) {
        *kept = *tensor;
        kept->data = made->pointer;
        made->handle = descriptor_publish(&call, HANDLE_TENSOR, kept);
    }
    made->record = (aclshimRecord){ACLSHIM_TENSOR, made->device, {.pointer = made->handle}};
    if (made->handle)
        return 0;
    storage_release(site, made);
    return ACLNN_ERR_INNER_NULLPTR;
}

void storage_release(call_site site, const aclshimStorage *storage)
{
    LOCK_SCOPE;
    descriptor_destroy(&(api_call){"aclDestroyTensor", site}, storage->handle, HANDLE_TENSOR,
                       "tensor");
    if (storage->pointer)
        free_when_idle(site, storage->pointer);
}

int32_t aclshimAllocate(size_t size, aclshimStorage *made, const aclshimAttempt *attempt)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    return allocate(call.site, size, made, attempt);
}

void aclshimRelease(const aclshimStorage *storage)
{
    storage_release(THIS_CALL.site, storage);
}
