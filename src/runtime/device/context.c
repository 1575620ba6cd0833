#include <stdlib.h>
#include <string.h>

#include "runtime/device/device.h"
#include "runtime/graph/graph.h"
#include "runtime/stream/callback.h"
#include "runtime/stream/wait.h"

struct context_list all_contexts;

static int32_t default_device = -1;

/* For telling a thread with no context who has one. */
static struct {
    int32_t thread;
    int32_t device;
    api_call call;
} latest_choice;

void set_default_device(int32_t id)
{
    default_device = id;
}

void context_make_current(const api_call *call, struct context *context)
{
    this_thread.context = context->handle;
    context->made_current = *call;
    latest_choice.thread = thread_id();
    latest_choice.device = context->device->id;
    latest_choice.call = *call;
}

static void report_no_context(const api_call *call)
{
    finding found = {.kind = FINDING_NO_CONTEXT, .call = *call};
    if (latest_choice.thread == 0 || latest_choice.thread == thread_id()) {
        report_finding(&found, "this thread has no current device");
        return;
    }
    found.history[0] = (finding_step){"set on that thread", latest_choice.call};
    report_finding(&found,
                   "this thread (%d) has no current device; thread %d has device %d, but a new "
                   "thread does not inherit it",
                   thread_id(), latest_choice.thread, latest_choice.device);
}

__attribute__((cold)) static struct context *lacking_context(const api_call *call, bool is_mistake)
{
    if (!require_own_process(call))
        return NULL;
    if (default_device >= 0) {
        struct device *device = require_device(call, default_device, "aclInit's default_device");
        return device ? device_activate(call, device) : NULL;
    }
    if (is_mistake && checks_enabled())
        report_no_context(call);
    (is_mistake ? refuse : answer_no)(
        call, ACL_ERROR_RT_CONTEXT_NULL,
        "%s; call aclrtSetDevice or aclrtSetCurrentContext on this thread first",
        this_thread.context ? "this thread's context has been destroyed"
                            : "this thread has no context");
    return NULL;
}

void report_use_after_reset(const api_call *call, const char *what, const api_call *reset)
{
    if (this_thread.has_finding)
        return;
    finding found = {.kind = FINDING_USE_AFTER_RESET, .call = *call};
    /* Clean-up in the wrong order fails on a card, and harms nothing. */
    if (strncmp(call->function, "aclrtDestroy", strlen("aclrtDestroy")) == 0 ||
        strncmp(call->function, "aclrtFree", strlen("aclrtFree")) == 0)
        found.severity = SEVERITY_WARNING;
    found.history[0] = (finding_step){"the device was reset", *reset};
    report_finding(&found, "%s did not outlive the reset of its device", what);
}

struct context *require_context(const api_call *call)
{
    struct context *context = handle_find(this_thread.context, HANDLE_CONTEXT);
    if (context && context->reset_by.function && default_device >= 0)
        context = NULL;
    if (context && context->reset_by.function)
        report_use_after_reset(call, "this thread's context", &context->reset_by);
    return context ? context : lacking_context(call, true);
}

struct context *probe_context(const api_call *call)
{
    struct context *context = handle_find(this_thread.context, HANDLE_CONTEXT);
    return context && !context->reset_by.function ? context : lacking_context(call, false);
}

struct context *context_create(const api_call *call, struct device *device)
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

void context_release(struct context *context)
{
    if (--context->references > 0)
        return;
    mailbox_close(context->host_functions);
    free(context);
}

void context_destroy(const api_call *call, struct context *context)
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

/* The vendor has no separate code for a destroyed context. */
static aclError status_for(aclrtContext context)
{
    return context ? ACL_ERROR_RT_CONTEXT_NULL : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtDestroyContext(aclrtContext context)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_own_process(&call))
        return refusal();
    struct context *found = handle_find(context, HANDLE_CONTEXT);
    if (!found) {
        handle_destroy(&call, context, HANDLE_CONTEXT, "context", status_for(context));
        return status_for(context);
    }
    if (found == found->device->default_context)
        return refuse(&call, ACL_ERROR_RT_CONTEXT_NULL,
                      "context is device %d's default context, which only a reset destroys",
                      found->device->id);
    context_destroy(&call, found);
    return ACL_SUCCESS;
}

aclError aclrtSetCurrentContext(aclrtContext context)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct context *found =
        handle_require(&call, context, HANDLE_CONTEXT, "context", status_for(context));
    if (!found || !require_own_process(&call))
        return refusal();
    context_make_current(&call, found);
    return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext *context)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, context, "context"))
        return refusal();
    const struct context *current = probe_context(&call);
    if (!current)
        return refusal();
    *context = current->handle;
    return ACL_SUCCESS;
}

aclError aclrtCtxGetCurrentDefaultStream(aclrtStream *stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, stream, "stream"))
        return refusal();
    const struct context *context = require_context(&call);
    if (!context)
        return refusal();
    *stream = context->default_stream->handle;
    return ACL_SUCCESS;
}
