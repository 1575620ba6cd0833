#include "runtime/device/device.h"

#include <inttypes.h>

#include "runtime/device/state_callbacks.h"
#include "runtime/stream/callback.h"
#include "runtime/stream/wait.h"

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
                  "with commas and no spaces between them",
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

struct context *device_activate(const api_call *call, struct device *device)
{
    bool first = !device->default_context;
    if (first)
        tell_device_state(device->id, ACL_RT_DEVICE_STATE_SET_PRE);
    if (!device->default_context) {
        device->default_context = context_create(call, device);
        if (!device->default_context)
            return NULL;
        handle_adopt(device->default_context->handle);
    }
    device->set_count++;
    device->default_context->reset_by = (api_call){0};
    context_make_current(call, device->default_context);
    if (!first)
        return device->default_context;
    tell_device_state(device->id, ACL_RT_DEVICE_STATE_SET_POST);
    return handle_require(call, this_thread.context, HANDLE_CONTEXT, "the current context",
                          ACL_ERROR_RT_CONTEXT_NULL);
}

aclError aclrtSetDevice(int32_t deviceId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct device *device = require_device(&call, deviceId, "deviceId");
    return device && device_activate(&call, device) ? ACL_SUCCESS : refusal();
}

static struct device *require_device_in_use(const api_call *call, int32_t id)
{
    struct device *device = require_device(call, id, "deviceId");
    if (!device || device->in_use)
        return device;
    refuse(call, ACL_ERROR_RT_CONTEXT_RELEASE_ERROR,
           "device %d is not in use: it was never set, or has been reset by force", id);
    return NULL;
}

static void note_reset_of_block(allocation *block, void *reset_context)
{
    const struct context *context = reset_context;
    if (block->kind == ALLOCATION_DEVICE && block->device == context->device->id &&
        !block->reset_by.function)
        block->reset_by = context->reset_by;
}

/* A card destroys all this. Here it stays usable, so that the checker can name each use. */
static void note_reset(const api_call *call, struct context *context)
{
    context->reset_by = *call;
    mailbox_close(context->host_functions);
    context->host_functions = NULL;
    for (struct stream *each = LIST_FIRST(&context->streams); each;
         each = LIST_NEXT(each, siblings)) {
        if (!each->info.is_default && !each->reset_by.function)
            each->reset_by = *call;
    }
    for (const struct context *other = LIST_FIRST(&all_contexts); other;
         other = LIST_NEXT(other, siblings)) {
        if (other != context && other->device == context->device)
            return;
    }
    each_live_allocation(note_reset_of_block, context);
}

aclError aclrtResetDevice(int32_t deviceId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct device *device = require_device_in_use(&call, deviceId);
    if (!device)
        return refusal();
    if (device->set_count > 0)
        device->set_count--;
    struct context *context = device->default_context;
    if (device->set_count > 0 || !context)
        return ACL_SUCCESS;

    context->references++;
    tell_device_state(deviceId, ACL_RT_DEVICE_STATE_RESET_PRE);
    aclError status = context_drain(&call, context, WAIT_FOR_EVER);
    context_clear_faults(context);
    if (device->set_count == 0 && !context->reset_by.function)
        note_reset(&call, context);
    context_release(context);
    tell_device_state(deviceId, ACL_RT_DEVICE_STATE_RESET_POST);
    return status;
}

aclError aclrtResetDeviceForce(int32_t deviceId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct device *device = require_device_in_use(&call, deviceId);
    if (!device)
        return refusal();
    tell_device_state(deviceId, ACL_RT_DEVICE_STATE_RESET_PRE);
    struct context *context = device->default_context;
    device->default_context = NULL;
    device->in_use = false;
    device->set_count = 0;
    if (context)
        context_destroy(&call, context);
    tell_device_state(deviceId, ACL_RT_DEVICE_STATE_RESET_POST);
    return ACL_SUCCESS;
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
