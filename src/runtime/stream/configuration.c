/* What aclrtCreateStreamV2 takes. The struct is public, so this handle is a pointer. */
#include <stdlib.h>
#include <string.h>

#include "runtime/stream/stream.h"

aclrtStreamConfigHandle *aclrtCreateStreamConfigHandle(void)
{
    const api_call call = THIS_CALL;
    return new_object(&call, sizeof(aclrtStreamConfigHandle));
}

aclError aclrtDestroyStreamConfigHandle(aclrtStreamConfigHandle *handle)
{
    const api_call call = THIS_CALL;
    if (missing(&call, handle, "handle"))
        return refusal();
    free(handle);
    return ACL_SUCCESS;
}

aclError aclrtSetStreamConfigOpt(aclrtStreamConfigHandle *handle, aclrtStreamConfigAttr attr,
                                 const void *attrValue, size_t valueSize)
{
    const api_call call = THIS_CALL;
    if (missing(&call, handle, "handle") || missing(&call, attrValue, "attrValue"))
        return refusal();
    if ((unsigned)attr > ACL_RT_STREAM_PRIORITY)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "attr is %d, but must be 0 to 3", attr);
    const size_t size = attr == ACL_RT_STREAM_PRIORITY ? sizeof(uint32_t) : sizeof(size_t);
    /* The vendor's own example gives the flags as 32 bits. */
    if (valueSize != size && !(attr == ACL_RT_STREAM_FLAG && valueSize == sizeof(uint32_t)))
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "valueSize is %zu, but must be %zu",
                      valueSize, size);
    size_t value = 0;
    memcpy(&value, attrValue, valueSize);
    if (attr == ACL_RT_STREAM_PRIORITY && value > LEAST_PRIORITY)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "the priority is %zu, but must be 0 to %d",
                      value, LEAST_PRIORITY);
    if (attr == ACL_RT_STREAM_PRIORITY)
        handle->priority = (uint32_t)value;
    else if (attr == ACL_RT_STREAM_FLAG)
        handle->flag = value;
    else if (attr == ACL_RT_STREAM_WORK_SIZE)
        handle->workSize = value;
    else
        memcpy(&handle->workptr, attrValue, valueSize);
    return ACL_SUCCESS;
}
