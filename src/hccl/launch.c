#include "hccl/launch.h"

#include "runtime/stream/stream.h"
#include "runtime/stream/suspend.h"

int device_of_stream(const api_call *call, aclrtStream stream)
{
    LOCK_SCOPE;
    const struct stream *found = handle_require(call, stream, HANDLE_STREAM, "stream", HCCL_E_PARA);
    return found ? found->info.device : -1;
}

HcclResult launch_on(aclrtStream stream, task *work)
{
    LOCK_SCOPE;
    void *const own_context = this_thread.context;
    const struct stream *found = handle_find(stream, HANDLE_STREAM);
    if (found)
        this_thread.context = found->context->handle;
    const int32_t status = stream_submit_suspendable(stream, work);
    this_thread.context = own_context;
    return status == ACL_SUCCESS ? HCCL_SUCCESS : HCCL_E_RUNTIME;
}
