/* Sharing physical memory with other processes. A shareable handle is a share's token. */
#include <inttypes.h>
#include <string.h>

#include "runtime/device/context.h"
#include "runtime/device/process.h"
#include "runtime/memory/virtual_memory.h"

/* An A3's fabric handle also holds a token, and so reaches no further than this machine. */
static bool require_type(const api_call *call, aclrtMemSharedHandleType type)
{
    static const char a3[] = "Ascend910_93";
    if (type == ACL_MEM_SHARE_HANDLE_TYPE_DEFAULT)
        return true;
    if (type != ACL_MEM_SHARE_HANDLE_TYPE_FABRIC)
        refuse(call, ACL_ERROR_RT_PARAM_INVALID,
               "shareType is %d, but must be default (1) or fabric (2)", type);
    else if (strncmp(current_chip()->name, a3, strlen(a3)) != 0)
        refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
               "shareType is fabric, which only an A3 has, but ACLSHIM_SOC is %s",
               current_chip()->name);
    else
        return true;
    return false;
}

static uint64_t token_in(const void *shareable)
{
    uint64_t token;
    memcpy(&token, shareable, sizeof token);
    return token;
}

static aclError export(const api_call *call, aclrtDrvMemHandle handle, uint64_t flags,
                       aclrtMemSharedHandleType type, void *shareable)
{
    LOCK_SCOPE;
    struct physical_memory *memory = require_object(call, handle, HANDLE_PHYSICAL_MEMORY, "handle");
    if (!memory || missing(call, shareable, "shareableHandle") || !require_own_process(call) ||
        !require_type(call, type))
        return refusal();
    if (flags > ACL_RT_VMM_EXPORT_FLAG_DISABLE_PID_VALIDATION)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID, "flags is %" PRIu64 ", but must be 0 or 1",
                      flags);
    if (memory->share)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "handle was already %s, and can have only one shareable handle",
                      memory->share->is_export ? "exported" : "imported");
    struct share *share = share_export(call, SHARE_PHYSICAL_MEMORY, memory->device->id, flags == 0);
    if (!share || !share_set_memory(call, share, memory->extent)) {
        share_release(share);
        return refusal();
    }
    share->record->properties = memory->properties;
    memory->share = share;
    if (type == ACL_MEM_SHARE_HANDLE_TYPE_FABRIC)
        memset(shareable, 0, sizeof(aclrtMemFabricHandle));
    memcpy(shareable, &share->token, sizeof share->token);
    return ACL_SUCCESS;
}

aclError aclrtMemExportToShareableHandle(aclrtDrvMemHandle handle, aclrtMemHandleType handleType,
                                         uint64_t flags, uint64_t *shareableHandle)
{
    const api_call call = THIS_CALL;
    if (handleType != ACL_MEM_HANDLE_TYPE_NONE)
        return refuse(&call, ACL_ERROR_INVALID_PARAM,
                      "handleType must be ACL_MEM_HANDLE_TYPE_NONE");
    return export(&call, handle, flags, ACL_MEM_SHARE_HANDLE_TYPE_DEFAULT, shareableHandle);
}

aclError aclrtMemExportToShareableHandleV2(aclrtDrvMemHandle handle, uint64_t flags,
                                           aclrtMemSharedHandleType shareType,
                                           void *shareableHandle)
{
    const api_call call = THIS_CALL;
    return export(&call, handle, flags, shareType, shareableHandle);
}

static aclError admit(const api_call *call, uint64_t token, const int32_t *processes, size_t count)
{
    LOCK_SCOPE;
    if (missing(call, processes, "pid") || !require_own_process(call))
        return refusal();
    if (count == 0)
        return refuse(call, ACL_ERROR_INVALID_PARAM, "pidNum is 0, but must be at least 1");
    struct share *share = require_share(call, SHARE_PHYSICAL_MEMORY, token, "shareableHandle");
    return share ? share_admit(call, share, processes, count) : refusal();
}

aclError aclrtMemSetPidToShareableHandle(uint64_t shareableHandle, int32_t *pid, size_t pidNum)
{
    const api_call call = THIS_CALL;
    return admit(&call, shareableHandle, pid, pidNum);
}

aclError aclrtMemSetPidToShareableHandleV2(void *shareableHandle,
                                           aclrtMemSharedHandleType shareType, int32_t *pid,
                                           size_t pidNum)
{
    const api_call call = THIS_CALL;
    if (missing(&call, shareableHandle, "shareableHandle") || !require_type(&call, shareType))
        return refusal();
    return admit(&call, token_in(shareableHandle), pid, pidNum);
}

static aclError import(const api_call *call, uint64_t token, struct device *device,
                       aclrtDrvMemHandle *handle)
{
    struct share *share = share_import(call, SHARE_PHYSICAL_MEMORY, token, "shareableHandle");
    if (!share)
        return refusal();
    if (share_is_own(share)) {
        share_release(share);
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "shareableHandle was exported by this process, but is only for others");
    }
    note_device_use();
    struct physical_memory memory = {.device = device, .share = share, .was_mapped = true};
    memory.extent = extent_retain(share->memory);
    memory.properties = share->record->properties;
    if (memory.properties.location.type == ACL_MEM_LOCATION_TYPE_DEVICE)
        memory.properties.location.id = (uint32_t)device->id;
    return physical_publish(call, memory, handle);
}

aclError aclrtMemImportFromShareableHandle(uint64_t shareableHandle, int32_t deviceId,
                                           aclrtDrvMemHandle *handle)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, handle, "handle") || !require_own_process(&call))
        return refusal();
    struct device *device = require_device(&call, deviceId, "deviceId");
    return device ? import(&call, shareableHandle, device, handle) : refusal();
}

aclError aclrtMemImportFromShareableHandleV2(void *shareableHandle,
                                             aclrtMemSharedHandleType shareType, uint64_t flags,
                                             aclrtDrvMemHandle *handle)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, shareableHandle, "shareableHandle") || missing(&call, handle, "handle"))
        return refusal();
    if (flags != 0)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "flags is %" PRIu64 ", but must be 0", flags);
    const struct context *context = require_context(&call);
    if (!context || !require_type(&call, shareType))
        return refusal();
    return import(&call, token_in(shareableHandle), context->device, handle);
}
