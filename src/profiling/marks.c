/* The marks and ranges that a program adds to a profile. */
#include <acl/acl_prof.h>
#include <stdio.h>

#include "profiling/recording.h"
#include "runtime/stream/stream.h"

typedef struct note {
    char text[256]; /* a longer one is cut */
} note;

static _Thread_local uint32_t pushed;
static bool has_pushed_range; /* the vendor keeps only the last, and no pop removes it */
static uint32_t ranges_started;

static note note_of(const char *text, size_t length)
{
    note copy;
    snprintf(copy.text, sizeof copy.text, "%.*s",
             (int)(length < sizeof copy ? length : sizeof copy), text);
    return copy;
}

static note *require_stamp(const api_call *call, const void *stamp)
{
    return require_object(call, stamp, HANDLE_PROFILER_STAMP, "stamp");
}

/* Ranges of both kinds are recorded under ids that new_range does not reach. */
static uint64_t started_range(uint32_t id)
{
    return UINT64_C(1) << 62 | id;
}

static uint64_t innermost_pushed_range(void)
{
    return UINT64_C(1) << 63 | (uint64_t)thread_id() << 32 | pushed;
}

static void *create(const api_call *call, handle_kind kind)
{
    LOCK_SCOPE;
    return publish_object(call, kind, new_object(call, sizeof(note)));
}

void *aclprofCreateStamp(void)
{
    const api_call call = THIS_CALL;
    return create(&call, HANDLE_PROFILER_STAMP);
}

void aclprofDestroyStamp(void *stamp)
{
    const api_call call = THIS_CALL;
    destroy_object(&call, stamp, HANDLE_PROFILER_STAMP, "stamp");
}

aclError aclprofSetStampTraceMessage(void *stamp, const char *msg, uint32_t msgLen)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    note *kept = missing(&call, msg, "msg") ? NULL : require_stamp(&call, stamp);
    if (!kept)
        return refusal();
    *kept = note_of(msg, msgLen);
    return ACL_SUCCESS;
}

aclError aclprofMark(void *stamp)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const note *kept = require_stamp(&call, stamp);
    if (!kept)
        return refusal();
    record_mark(kept->text, NULL);
    return ACL_SUCCESS;
}

aclError aclprofMarkEx(const char *msg, size_t msgLen, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, msg, "msg") || !require_stream(&call, stream))
        return refusal();
    record_mark(note_of(msg, msgLen).text, NULL);
    return ACL_SUCCESS;
}

aclError aclprofPush(void *stamp)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const note *kept = require_stamp(&call, stamp);
    if (!kept)
        return refusal();
    pushed++;
    record_range_start(innermost_pushed_range(), kept->text, NULL);
    return ACL_SUCCESS;
}

aclError aclprofPop(void)
{
    const api_call call = THIS_CALL;
    if (pushed == 0)
        return refuse(&call, ACL_ERROR_PROFILING_FAILURE, "this thread has pushed no stamp");
    LOCK_SCOPE;
    record_range_end(innermost_pushed_range());
    pushed--;
    return ACL_SUCCESS;
}

aclError aclprofRangeStart(void *stamp, uint32_t *rangeId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const note *kept = missing(&call, rangeId, "rangeId") ? NULL : require_stamp(&call, stamp);
    if (!kept)
        return refusal();
    *rangeId = ranges_started++;
    record_range_start(started_range(*rangeId), kept->text, NULL);
    return ACL_SUCCESS;
}

aclError aclprofRangeStop(uint32_t rangeId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (rangeId >= ranges_started)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "range %u was never started", rangeId);
    record_range_end(started_range(rangeId));
    return ACL_SUCCESS;
}

/* Equal names get equal ids. Nothing turns one back, so a hash (FNV-1a) will do. */
uint64_t aclprofStr2Id(const char *message)
{
    const api_call call = THIS_CALL;
    if (missing(&call, message, "message"))
        return UINT64_MAX;
    uint64_t id = 0xcbf29ce484222325;
    for (; *message; message++)
        id = (id ^ (unsigned char)*message) * 0x100000001b3;
    return id;
}

aclError aclprofRangePushEx(aclprofEventAttributes *attr)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, attr, "attr"))
        return refusal();
    if (attr->messageType != 0)
        return refuse(&call, -1, "messageType is %u, but must be 0, for tensors",
                      attr->messageType);
    has_pushed_range = true;
    return ACL_SUCCESS;
}

aclError aclprofRangePop(void)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!has_pushed_range)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "aclprofRangePushEx was never called");
    return ACL_SUCCESS;
}

aclprofStepInfo *aclprofCreateStepInfo(void)
{
    const api_call call = THIS_CALL;
    return create(&call, HANDLE_PROFILER_STEP);
}

void aclprofDestroyStepInfo(aclprofStepInfo *stepinfo)
{
    const api_call call = THIS_CALL;
    destroy_object(&call, stepinfo, HANDLE_PROFILER_STEP, "stepinfo");
}

aclError aclprofGetStepTimestamp(aclprofStepInfo *stepInfo, aclprofStepTag tag, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_object(&call, stepInfo, HANDLE_PROFILER_STEP, "stepInfo") ||
        !require_stream(&call, stream))
        return refusal();
    if ((unsigned)tag > ACL_STEP_END)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "tag is %d, but must be 0 or 1", tag);
    return ACL_SUCCESS;
}
