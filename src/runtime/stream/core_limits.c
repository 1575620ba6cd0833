/* Limits on the cores that a device, a stream or a thread's launches should use. Launchers read
 * them to choose a block count; nothing enforces them. */
#include "runtime/stream/stream.h"

static bool require_kind(const api_call *call, aclrtDevResLimitType type)
{
    if ((unsigned)type >= CORE_KINDS)
        refuse(call, ACL_ERROR_RT_PARAM_INVALID, "type is %d, but must be cube (0) or vector (1)",
               type);
    return (unsigned)type < CORE_KINDS;
}

static uint32_t core_count(aclrtDevResLimitType type)
{
    const chip_model *soc = current_chip();
    return (uint32_t)(type == ACL_RT_DEV_RES_CUBE_CORE ? soc->cube_cores : soc->vector_cores);
}

static aclError set_limit(const api_call *call, core_limits *limits, aclrtDevResLimitType type,
                          uint32_t value)
{
    if (!require_kind(call, type))
        return refusal();
    if (value > core_count(type))
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID, "value is %u, but %s has %u such cores",
                      value, current_chip()->name, core_count(type));
    limits->is_set[type] = true;
    limits->cores[type] = value;
    return ACL_SUCCESS;
}

/* The stream may be NULL. */
static aclError get_limit(const api_call *call, const struct device *device,
                          const struct stream *stream, aclrtDevResLimitType type, uint32_t *value)
{
    if (missing(call, value, "value") || !require_kind(call, type))
        return refusal();
    if (stream && stream->limits.is_set[type])
        *value = stream->limits.cores[type];
    else
        *value = device->limits.is_set[type] ? device->limits.cores[type] : core_count(type);
    return ACL_SUCCESS;
}

aclError aclrtSetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t value)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct device *device = require_device(&call, deviceId, "deviceId");
    return device ? set_limit(&call, &device->limits, type, value) : refusal();
}

aclError aclrtGetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t *value)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct device *device = require_device(&call, deviceId, "deviceId");
    return device ? get_limit(&call, device, NULL, type, value) : refusal();
}

aclError aclrtResetDeviceResLimit(int32_t deviceId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct device *device = require_device(&call, deviceId, "deviceId");
    if (!device)
        return refusal();
    device->limits = (core_limits){0};
    return ACL_SUCCESS;
}

aclError aclrtSetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t value)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *found = require_stream(&call, stream);
    return found ? set_limit(&call, &found->limits, type, value) : refusal();
}

aclError aclrtGetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t *value)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct stream *found = require_stream(&call, stream);
    return found ? get_limit(&call, found->context->device, found, type, value) : refusal();
}

aclError aclrtResetStreamResLimit(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *found = require_stream(&call, stream);
    if (!found)
        return refusal();
    found->limits = (core_limits){0};
    return ACL_SUCCESS;
}

aclError aclrtUseStreamResInCurrentThread(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct stream *found = require_stream(&call, stream);
    if (!found)
        return refusal();
    this_thread.limiting_stream = found->handle;
    return ACL_SUCCESS;
}

aclError aclrtUnuseStreamResInCurrentThread(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct stream *found = require_stream(&call, stream);
    if (!found)
        return refusal();
    if (this_thread.limiting_stream == found->handle)
        this_thread.limiting_stream = NULL;
    return ACL_SUCCESS;
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t *value)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct context *context = require_context(&call);
    if (!context)
        return refusal();
    const struct stream *stream = handle_find(this_thread.limiting_stream, HANDLE_STREAM);
    return get_limit(&call, context->device, stream, type, value);
}
