/* The marks and ranges that a program adds to a profile. They are checked and not kept. */
#include <acl/acl_prof.h>

#include "runtime/stream/stream.h"

static _Thread_local int64_t pushed;
static bool has_pushed_range; /* the vendor keeps only the last, and no pop removes it */
static uint32_t ranges_started;

static aclError check_stamp(const api_call *call, const void *stamp)
{
    LOCK_SCOPE;
    return require_object(call, stamp, HANDLE_PROFILER_STAMP, "stamp") ? ACL_SUCCESS : refusal();
}

static void *create(const api_call *call, handle_kind kind)
{
    LOCK_SCOPE;
    return publish_object(call, kind, new_object(call, 1));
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
    (void)msgLen;
    return missing(&call, msg, "msg") ? refusal() : check_stamp(&call, stamp);
}

aclError aclprofMark(void *stamp)
{
    const api_call call = THIS_CALL;
    return check_stamp(&call, stamp);
}

aclError aclprofMarkEx(const char *msg, size_t msgLen, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    (void)msgLen;
    LOCK_SCOPE;
    return missing(&call, msg, "msg") || !require_stream(&call, stream) ? refusal() : ACL_SUCCESS;
}

aclError aclprofPush(void *stamp)
{
    const api_call call = THIS_CALL;
    aclError status = check_stamp(&call, stamp);
    pushed += status == ACL_SUCCESS;
    return status;
}

aclError aclprofPop(void)
{
    const api_call call = THIS_CALL;
    if (pushed == 0)
        return refuse(&call, ACL_ERROR_PROFILING_FAILURE, "this thread has pushed no stamp");
    pushed--;
    return ACL_SUCCESS;
}

aclError aclprofRangeStart(void *stamp, uint32_t *rangeId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, rangeId, "rangeId") || check_stamp(&call, stamp) != ACL_SUCCESS)
        return refusal();
    *rangeId = ranges_started++;
    return ACL_SUCCESS;
}

aclError aclprofRangeStop(uint32_t rangeId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (rangeId >= ranges_started)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "range %u was never started", rangeId);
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
