#include "runtime/memory/data_buffer.h"

#include <stdlib.h>

#include "runtime/entry.h"

static data_buffer *require_buffer(const api_call *call, const aclDataBuffer *handle)
{
    return handle_require(call, handle, HANDLE_DATA_BUFFER, "dataBuffer", ACL_ERROR_INVALID_PARAM);
}

aclDataBuffer *aclCreateDataBuffer(void *data, size_t size)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    data_buffer *buffer = new_object(&call, sizeof *buffer);
    if (buffer)
        *buffer = (data_buffer){data, size};
    return publish_object(&call, HANDLE_DATA_BUFFER, buffer);
}

aclError aclDestroyDataBuffer(const aclDataBuffer *dataBuffer)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    data_buffer *buffer = handle_destroy(&call, dataBuffer, HANDLE_DATA_BUFFER, "dataBuffer",
                                         ACL_ERROR_INVALID_PARAM);
    if (!buffer)
        return refusal();
    free(buffer);
    return ACL_SUCCESS;
}

aclError aclUpdateDataBuffer(aclDataBuffer *dataBuffer, void *data, size_t size)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    data_buffer *buffer = require_buffer(&call, dataBuffer);
    if (!buffer)
        return refusal();
    *buffer = (data_buffer){data, size};
    return ACL_SUCCESS;
}

static data_buffer contents(api_call call, const aclDataBuffer *handle)
{
    LOCK_SCOPE;
    const data_buffer *buffer = require_buffer(&call, handle);
    return buffer ? *buffer : (data_buffer){0};
}

void *aclGetDataBufferAddr(const aclDataBuffer *dataBuffer)
{
    return contents(THIS_CALL, dataBuffer).data;
}

uint32_t aclGetDataBufferSize(const aclDataBuffer *dataBuffer)
{
    return (uint32_t)contents(THIS_CALL, dataBuffer).size;
}

size_t aclGetDataBufferSizeV2(const aclDataBuffer *dataBuffer)
{
    return contents(THIS_CALL, dataBuffer).size;
}
