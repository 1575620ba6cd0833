#include "runtime/stream/overflow.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/byte_range.h"
#include "runtime/stream/capture_rules.h"
#include "runtime/stream/submit.h"

static const int64_t STATUS_BYTES = 64;

_Thread_local overflow_mode running_overflow_mode;

/* All are the process's. */
static atomic_bool saturates;
static atomic_bool has_saturated;
static atomic_bool has_overflowed;

bool new_streams_saturate(void)
{
    return saturates;
}

void note_overflow(void)
{
    if (running_overflow_mode == OVERFLOW_SATURATES_AND_REPORTS)
        has_overflowed = true;
}

int32_t refuse_saturating_stream(const api_call *call, void *stream, const char *what)
{
    if (!has_saturated)
        return ACL_SUCCESS;
    LOCK_SCOPE;
    const struct stream *found = require_stream(call, stream);
    if (!found)
        return refusal();
    if (found->saturates)
        return refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                      "stream %d was created in saturation mode, which is not implemented for %s",
                      found->info.id, what);
    return ACL_SUCCESS;
}

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode)
{
    const api_call call = THIS_CALL;
    if ((unsigned)mode > ACL_RT_OVERFLOW_MODE_INFNAN)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "mode is %d, but must be saturation (0) or Inf/NaN (1)", mode);
    if (mode == ACL_RT_OVERFLOW_MODE_SATURATION)
        has_saturated = true;
    saturates = mode == ACL_RT_OVERFLOW_MODE_SATURATION;
    return ACL_SUCCESS;
}

aclError aclrtGetDeviceSatMode(aclrtFloatOverflowMode *mode)
{
    const api_call call = THIS_CALL;
    if (missing(&call, mode, "mode"))
        return refusal();
    *mode = saturates ? ACL_RT_OVERFLOW_MODE_SATURATION : ACL_RT_OVERFLOW_MODE_INFNAN;
    return ACL_SUCCESS;
}

typedef struct status_task {
    task base;
    operand output;
} status_task;

static void write_status(task *self)
{
    char *output = resolve_range(self, self->operands);
    const uint32_t flag = has_overflowed;
    if (output)
        memcpy(memset(output, 0, (size_t)STATUS_BYTES), &flag, sizeof flag);
}

static void clear_status(task *self)
{
    (void)self;
    has_overflowed = false;
}

static void release_status_task(task *self)
{
    free(self);
}

static bool takes_status_task(const api_call *call, aclrtStream handle)
{
    LOCK_SCOPE;
    const struct stream *stream = require_own_stream(call, handle);
    return stream && !capture_forbids_stream(call, stream);
}

/* Writes the status to `output`, or clears it if that is null. */
static aclError submit_status_task(const api_call *call, void *output, aclrtStream stream)
{
    status_task *work = takes_status_task(call, stream) ? new_object(call, sizeof *work) : NULL;
    if (!work)
        return refusal();
    work->output = byte_range("outputAddr", USE_WRITE, output, &STATUS_BYTES);
    work->base = (task){.call = *call,
                        .operands = &work->output,
                        .operand_count = output ? 1 : 0,
                        .run = output ? write_status : clear_status,
                        .release = release_status_task};
    return stream_submit(stream, &work->base);
}

aclError aclrtGetOverflowStatus(void *outputAddr, size_t outputSize, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (missing(&call, outputAddr, "outputAddr"))
        return refusal();
    if (outputSize != (size_t)STATUS_BYTES)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "outputSize is %zu, but must be 64",
                      outputSize);
    return submit_status_task(&call, outputAddr, stream);
}

aclError aclrtResetOverflowStatus(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    return submit_status_task(&call, NULL, stream);
}
