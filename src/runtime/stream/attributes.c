/* A stream's settings. */
#include <inttypes.h>

#include "runtime/stream/stream.h"

static aclError set_failure_mode(const api_call *call, struct stream *stream, uint64_t mode)
{
    if (mode > ACL_STOP_ON_FAILURE)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "mode is %" PRIu64 ", but must be continue (0) or stop (1)", mode);
    if (stream->stops_on_failure && mode == ACL_CONTINUE_ON_FAILURE)
        return refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                      "stream %d stops on failure, which cannot be undone", stream->info.id);
    if (mode == ACL_STOP_ON_FAILURE)
        stream->stops_on_failure = stream->context->stops_on_failure = true;
    return ACL_SUCCESS;
}

static aclError set_switch(const api_call *call, uint32_t *place, uint32_t value)
{
    if (value > 1)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID, "the value is %u, but must be 0 or 1",
                      value);
    *place = value;
    return ACL_SUCCESS;
}

static aclError refuse_attribute(const api_call *call, aclrtStreamAttr attribute)
{
    return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                  "stmAttrType is %d, which is no aclrtStreamAttr", attribute);
}

static aclError set_attribute(const api_call *call, aclrtStream handle, aclrtStreamAttr attribute,
                              const aclrtStreamAttrValue *value)
{
    LOCK_SCOPE;
    struct stream *stream = missing(call, value, "value") ? NULL : require_stream(call, handle);
    if (!stream)
        return refusal();
    switch (attribute) {
    case ACL_STREAM_ATTR_FAILURE_MODE:
        return set_failure_mode(call, stream, value->failureMode);
    case ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK:
        return set_switch(call, &stream->overflow_switch, value->overflowSwitch);
    case ACL_STREAM_ATTR_CACHE_OP_INFO:
        return set_switch(call, &stream->caches_op_info, value->cacheOpInfoSwitch);
    case ACL_STREAM_ATTR_USER_CUSTOM_TAG:
        stream->custom_tag = value->userCustomTag;
        return ACL_SUCCESS;
    case ACL_STREAM_ATTR_PRIORITY:
        stream->priority =
            value->streamPriority < LEAST_PRIORITY ? value->streamPriority : LEAST_PRIORITY;
        return ACL_SUCCESS;
    default:
        return refuse_attribute(call, attribute);
    }
}

aclError aclrtSetStreamAttribute(aclrtStream stream, aclrtStreamAttr stmAttrType,
                                 aclrtStreamAttrValue *value)
{
    const api_call call = THIS_CALL;
    return set_attribute(&call, stream, stmAttrType, value);
}

aclError aclrtSetStreamFailureMode(aclrtStream stream, uint64_t mode)
{
    const api_call call = THIS_CALL;
    const aclrtStreamAttrValue value = {.failureMode = mode};
    return set_attribute(&call, stream, ACL_STREAM_ATTR_FAILURE_MODE, &value);
}

aclError aclrtSetStreamOverflowSwitch(aclrtStream stream, uint32_t flag)
{
    const api_call call = THIS_CALL;
    const aclrtStreamAttrValue value = {.overflowSwitch = flag};
    return set_attribute(&call, stream, ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK, &value);
}

static const struct stream *stream_to_read(const api_call *call, aclrtStream handle,
                                           const void *output, const char *argument)
{
    return missing(call, output, argument) ? NULL : require_stream(call, handle);
}

aclError aclrtGetStreamAttribute(aclrtStream stream, aclrtStreamAttr stmAttrType,
                                 aclrtStreamAttrValue *value)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct stream *found = stream_to_read(&call, stream, value, "value");
    if (!found)
        return refusal();
    switch (stmAttrType) {
    case ACL_STREAM_ATTR_FAILURE_MODE:
        value->failureMode = found->stops_on_failure;
        return ACL_SUCCESS;
    case ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK:
        value->overflowSwitch = found->overflow_switch;
        return ACL_SUCCESS;
    case ACL_STREAM_ATTR_CACHE_OP_INFO:
        value->cacheOpInfoSwitch = found->caches_op_info;
        return ACL_SUCCESS;
    case ACL_STREAM_ATTR_USER_CUSTOM_TAG:
        value->userCustomTag = found->custom_tag;
        return ACL_SUCCESS;
    case ACL_STREAM_ATTR_PRIORITY:
        value->streamPriority = found->priority;
        return ACL_SUCCESS;
    default:
        return refuse_attribute(&call, stmAttrType);
    }
}

aclError aclrtGetStreamOverflowSwitch(aclrtStream stream, uint32_t *flag)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct stream *found = stream_to_read(&call, stream, flag, "flag");
    if (!found)
        return refusal();
    *flag = found->overflow_switch;
    return ACL_SUCCESS;
}

aclError aclrtStreamGetId(aclrtStream stream, int32_t *streamId)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct stream *found = stream_to_read(&call, stream, streamId, "streamId");
    if (!found)
        return refusal();
    *streamId = found->info.id;
    return ACL_SUCCESS;
}

aclError aclrtStreamGetFlags(aclrtStream stream, uint32_t *flags)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct stream *found = stream_to_read(&call, stream, flags, "flags");
    if (!found)
        return refusal();
    *flags = found->flags;
    return ACL_SUCCESS;
}

aclError aclrtStreamGetPriority(aclrtStream stream, uint32_t *priority)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct stream *found = stream_to_read(&call, stream, priority, "priority");
    if (!found)
        return refusal();
    *priority = found->priority;
    return ACL_SUCCESS;
}

/* A hint about a cache that does not exist here, so only the arguments matter. */
aclError aclrtCmoAsync(void *src, size_t size, aclrtCmoType cmoType, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, src, "src"))
        return refusal();
    if (size == 0)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "size is 0, but must be at least 1");
    if ((unsigned)cmoType > ACL_RT_CMO_TYPE_FLUSH)
        return refuse(&call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "cmoType is %d, but must be 0 to 3",
                      cmoType);
    return require_open_stream(&call, stream) ? ACL_SUCCESS : refusal();
}

aclError aclrtDeviceGetStreamPriorityRange(int32_t *leastPriority, int32_t *greatestPriority)
{
    if (leastPriority)
        *leastPriority = LEAST_PRIORITY;
    if (greatestPriority)
        *greatestPriority = 0;
    return ACL_SUCCESS;
}
