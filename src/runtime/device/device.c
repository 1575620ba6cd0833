#include "runtime/device/device.h"

#include <inttypes.h>

#include "runtime/device/context.h"
#include "runtime/device/process.h"

static struct device devices[MAX_DEVICES];

struct device *device_at(int32_t id)
{
    devices[id].id = id;
    return &devices[id];
}

static aclError refuse_no_device(const api_call *call)
{
    return refuse(call, ACL_ERROR_RT_NO_DEVICE,
                  "ASCEND_RT_VISIBLE_DEVICES leaves no device: it must list ids below %d, rising, "
                  "with commas and no spaces between them (ACLSHIM_DEVICES installs more)",
                  settings.installed_devices);
}

struct device *require_device(const api_call *call, int64_t id, const char *argument)
{
    if (!require_settings(call) || !require_own_process(call))
        return NULL;
    if (id >= 0 && id < settings.visible_devices)
        return device_at((int32_t)id);
    refuse(call, ACL_ERROR_RT_INVALID_DEVICEID,
           "%s is %" PRId64 ", but %d devices are visible, numbered from 0 (see ACLSHIM_DEVICES "
           "and ASCEND_RT_VISIBLE_DEVICES)",
           argument, id, settings.visible_devices);
    return NULL;
}

aclError aclrtGetDevice(int32_t *deviceId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, deviceId, "deviceId"))
        return refusal();
    const struct context *context = probe_context(&call);
    if (!context)
        return refusal();
    *deviceId = context->device->id;
    return ACL_SUCCESS;
}

aclError aclrtGetDeviceCount(uint32_t *count)
{
    const api_call call = THIS_CALL;
    if (missing(&call, count, "count") || !require_settings(&call))
        return refusal();
    if (settings.visible_devices == 0)
        return refuse_no_device(&call);
    *count = (uint32_t)settings.visible_devices;
    return ACL_SUCCESS;
}

aclError aclrtGetPrimaryCtxState(int32_t deviceId, uint32_t *flags, int32_t *active)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, active, "active"))
        return refusal();
    const struct device *device = require_device(&call, deviceId, "deviceId");
    if (!device)
        return refusal();
    if (flags)
        *flags = 0;
    *active = device->default_context != NULL;
    return ACL_SUCCESS;
}

static bool require_pair(const api_call *call, int32_t id, int32_t peer)
{
    if (id == peer) {
        refuse(call, ACL_ERROR_INVALID_PARAM, "peerDeviceId is %d, which is the device itself", id);
        return false;
    }
    return require_device(call, id, "deviceId") && require_device(call, peer, "peerDeviceId");
}

aclError aclrtDeviceCanAccessPeer(int32_t *canAccessPeer, int32_t deviceId, int32_t peerDeviceId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, canAccessPeer, "canAccessPeer") ||
        !require_pair(&call, deviceId, peerDeviceId))
        return refusal();
    *canAccessPeer = 1;
    return ACL_SUCCESS;
}

static aclError set_peer_access(const api_call *call, int32_t peer, bool enabled)
{
    LOCK_SCOPE;
    struct context *context = require_context(call);
    if (!context || !require_pair(call, context->device->id, peer))
        return refusal();
    if (enabled)
        context->device->peers |= 1U << peer;
    else
        context->device->peers &= ~(1U << peer);
    return ACL_SUCCESS;
}

aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags)
{
    const api_call call = THIS_CALL;
    if (flags != 0)
        return refuse(&call, ACL_ERROR_FEATURE_UNSUPPORTED, "flags is %u, but must be 0", flags);
    return set_peer_access(&call, peerDeviceId, true);
}

aclError aclrtDeviceDisablePeerAccess(int32_t peerDeviceId)
{
    const api_call call = THIS_CALL;
    return set_peer_access(&call, peerDeviceId, false);
}

aclError aclrtDevicePeerAccessStatus(int32_t deviceId, int32_t peerDeviceId, int32_t *status)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, status, "status") || !require_pair(&call, deviceId, peerDeviceId))
        return refusal();
    *status = (int32_t)(devices[deviceId].peers >> peerDeviceId & 1);
    return ACL_SUCCESS;
}

bool devices_are_peers(int32_t first, int32_t second)
{
    return (device_at(first)->peers >> second & 1) || (device_at(second)->peers >> first & 1);
}
