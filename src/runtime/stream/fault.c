#include "runtime/stream/fault.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/byte_range.h"
#include "runtime/memory/resolve.h"

enum {
    MAX_EXCEPTION_CALLBACKS = 16
};

struct rtExceptionInfo {
    uint32_t task;
    uint32_t stream;
    uint32_t thread;
    uint32_t device;
    uint32_t code;
};

/* The first is aclrtSetExceptionInfoCallback's. */
static aclrtExceptionInfoCallback exception_callbacks[MAX_EXCEPTION_CALLBACKS];

static void call_exception_callbacks(aclrtExceptionInfo info)
{
    for (int i = 0; i < MAX_EXCEPTION_CALLBACKS; i++) {
        aclrtExceptionInfoCallback callback = exception_callbacks[i];
        if (!callback)
            continue;
        int depth = lock_suspend();
        callback(&info);
        lock_resume(depth);
    }
}

void stream_fault(struct stream *stream, const struct job *job, int32_t code, const char *text)
{
    struct stream *owner = stream->launcher ? stream->launcher : stream;
    device_fault *fault = &owner->fault;
    fault->code = job->info.replay ? ACL_ERROR_RT_MODEL_EXECUTE : code;
    fault->has_finding = this_thread.has_finding;
    snprintf(fault->text, sizeof fault->text, "%s faulted on stream %d%s: %s",
             job->info.call.function, owner->info.id, job->info.replay ? ", in a graph" : "", text);
    struct context *context = stream->context;
    if (context->stops_on_failure && context->stopped_by.code == 0)
        context->stopped_by = *fault;
    call_exception_callbacks((aclrtExceptionInfo){
        .task = (uint32_t)job->number,
        .stream = (uint32_t)owner->info.id,
        .thread = (uint32_t)job->thread,
        .device = (uint32_t)owner->info.device,
        .code = (uint32_t)code,
    });
}

void *job_resolve(struct stream *stream, const struct job *job, const void *address, int64_t size,
                  unsigned use)
{
    memory_span span = memory_resolve(address);
    if (span.kind == MEMORY_HOST || span.after < (size_t)size) {
        char text[FAULT_TEXT_BYTES];
        snprintf(text, sizeof text, "the %d bytes at %p are in no live allocation", (int)size,
                 address);
        stream_fault(stream, job, ACL_ERROR_RT_TS_ERROR, text);
        return NULL;
    }
    const operand flag = byte_range("devAddr", use, address, &size);
    if (settings.checks)
        on_flag_access(&job->info.call, &flag);
    return span.bytes;
}

bool context_has_stopped(const api_call *call, const struct context *context)
{
    const device_fault *fault = &context->stopped_by;
    if (fault->code == 0)
        return false;
    /* The waits between its streams were dropped too, and that is no race of the program's. */
    for (struct stream *each = LIST_FIRST(&context->streams); each;
         each = LIST_NEXT(each, siblings)) {
        if (settings.checks && each->retired == each->queued)
            on_host_awaited_stream(&each->info, call);
    }
    this_thread.has_finding |= fault->has_finding;
    refuse(call, fault->code, "the context is in stop-on-failure mode, and %s", fault->text);
    return true;
}

aclError stream_take_fault(const api_call *call, struct stream *stream)
{
    if (context_has_stopped(call, stream->context))
        return refusal();
    int32_t code = stream->fault.code;
    if (code == 0)
        return ACL_SUCCESS;
    stream->fault.code = 0;
    this_thread.has_finding |= stream->fault.has_finding;
    return refuse(call, code, "%s", stream->fault.text);
}

void context_clear_faults(struct context *context)
{
    context->stopped_by.code = 0;
    for (struct stream *each = LIST_FIRST(&context->streams); each;
         each = LIST_NEXT(each, siblings))
        each->fault.code = 0;
}

aclError aclrtSetExceptionInfoCallback(aclrtExceptionInfoCallback callback)
{
    LOCK_SCOPE;
    exception_callbacks[0] = callback;
    return ACL_SUCCESS;
}

static aclrtExceptionInfoCallback *registered(aclrtExceptionInfoCallback callback)
{
    for (int i = 1; i < MAX_EXCEPTION_CALLBACKS; i++) {
        if (exception_callbacks[i] == callback)
            return &exception_callbacks[i];
    }
    return NULL;
}

aclError aclrtExceptionInfoCallbackRegister(aclrtExceptionInfoCallback callback)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!callback)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "callback is null");
    aclrtExceptionInfoCallback *place = registered(registered(callback) ? callback : NULL);
    if (!place)
        return refuse(&call, ACL_ERROR_RT_OVER_LIMIT, "at most %d callbacks can be registered",
                      MAX_EXCEPTION_CALLBACKS - 1);
    *place = callback;
    return ACL_SUCCESS;
}

aclError aclrtExceptionInfoCallbackUnregister(aclrtExceptionInfoCallback callback)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    aclrtExceptionInfoCallback *place = callback ? registered(callback) : NULL;
    if (!place)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "callback is not registered");
    *place = NULL;
    return ACL_SUCCESS;
}

uint32_t aclrtGetTaskIdFromExceptionInfo(const aclrtExceptionInfo *info)
{
    return info ? info->task : UINT32_MAX;
}

uint32_t aclrtGetStreamIdFromExceptionInfo(const aclrtExceptionInfo *info)
{
    return info ? info->stream : UINT32_MAX;
}

uint32_t aclrtGetThreadIdFromExceptionInfo(const aclrtExceptionInfo *info)
{
    return info ? info->thread : UINT32_MAX;
}

uint32_t aclrtGetDeviceIdFromExceptionInfo(const aclrtExceptionInfo *info)
{
    return info ? info->device : UINT32_MAX;
}

uint32_t aclrtGetErrorCodeFromExceptionInfo(const aclrtExceptionInfo *info)
{
    return info ? info->code : UINT32_MAX;
}

/* No task here has an argument block on the device, or a function from a device binary. */
aclError aclrtGetArgsFromExceptionInfo(const aclrtExceptionInfo *info, void **devArgsPtr,
                                       uint32_t *devArgsLen)
{
    const api_call call = THIS_CALL;
    if (missing(&call, info, "info") || missing(&call, devArgsPtr, "devArgsPtr") ||
        missing(&call, devArgsLen, "devArgsLen"))
        return refusal();
    *devArgsPtr = NULL;
    *devArgsLen = 0;
    return ACL_SUCCESS;
}

aclError aclrtGetFuncHandleFromExceptionInfo(const aclrtExceptionInfo *info, aclrtFuncHandle *func)
{
    const api_call call = THIS_CALL;
    if (missing(&call, info, "info") || missing(&call, func, "func"))
        return refusal();
    *func = NULL;
    return ACL_SUCCESS;
}

aclError aclrtGetThreadLastTaskId(uint32_t *taskId)
{
    const api_call call = THIS_CALL;
    if (missing(&call, taskId, "taskId"))
        return refusal();
    *taskId = this_thread.last_job;
    return ACL_SUCCESS;
}
