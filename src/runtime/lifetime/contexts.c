#include "runtime/lifetime/contexts.h"

#include <stdlib.h>

#include "runtime/device/process.h"
#include "runtime/device/state_callbacks.h"
#include "runtime/graph/graph.h"
#include "runtime/memory/blocks.h"
#include "runtime/stream/callback.h"
#include "runtime/stream/fault.h"
#include "runtime/stream/synchronize.h"

static struct context *context_create(const api_call *call, struct device *device)
{
    struct context *context = new_object(call, sizeof *context);
    void *handle = publish_object(call, HANDLE_CONTEXT, context);
    if (!handle)
        return NULL;
    context->handle = handle;
    context->references = 1;
    context->device = device;
    context->default_stream = stream_create(call, context, STREAM_DEFAULT);
    if (!context->default_stream) {
        free(retire_object(call, handle, HANDLE_CONTEXT, "context"));
        return NULL;
    }
    LIST_INSERT_HEAD(&all_contexts, context, siblings);
    device->in_use = true;
    note_device_use();
    return context;
}

/* Waits for its work, then destroys it with its streams and graphs. */
static void context_destroy(const api_call *call, struct context *context)
{
    retire_object(call, context->handle, HANDLE_CONTEXT, "context");
    context->handle = NULL;
    LIST_REMOVE(context, siblings);
    /* A wait that cannot end has been reported by now, and its work is dropped below. */
    context_drain(call, context, WAIT_FOR_EVER);
    while (!LIST_EMPTY(&context->graphs))
        graph_destroy(call, LIST_FIRST(&context->graphs));
    while (!LIST_EMPTY(&context->streams))
        stream_destroy(call, LIST_FIRST(&context->streams));
    mailbox_close(context->host_functions);
    context_release(context);
}

aclError aclrtCreateContext(aclrtContext *context, int32_t deviceId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, context, "context"))
        return refusal();
    struct device *device = require_device(&call, deviceId, "deviceId");
    struct context *created = device ? context_create(&call, device) : NULL;
    if (!created)
        return refusal();
    context_make_current(&call, created);
    *context = created->handle;
    return ACL_SUCCESS;
}

aclError aclrtDestroyContext(aclrtContext context)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_own_process(&call))
        return refusal();
    struct context *found = handle_find(context, HANDLE_CONTEXT);
    if (!found) {
        handle_destroy(&call, context, HANDLE_CONTEXT, "context", bad_context_status(context));
        return bad_context_status(context);
    }
    if (found == found->device->default_context)
        return refuse(&call, ACL_ERROR_RT_CONTEXT_NULL,
                      "context is device %d's default context, which only a reset destroys",
                      found->device->id);
    context_destroy(&call, found);
    return ACL_SUCCESS;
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
