#include "runtime/entry.h"

#include <stdlib.h>

bool missing(const api_call *call, const void *pointer, const char *argument)
{
    if (!pointer)
        refuse(call, ACL_ERROR_INVALID_PARAM, "%s is null", argument);
    return !pointer;
}

void *new_object(const api_call *call, size_t bytes)
{
    void *object = calloc(1, bytes);
    if (!object)
        refuse(call, ACL_ERROR_BAD_ALLOC, "the host has no memory for %zu more bytes", bytes);
    return object;
}

static aclError status_for(const void *handle)
{
    return handle ? ACL_ERROR_RT_INVALID_HANDLE : ACL_ERROR_INVALID_PARAM;
}

void *require_object(const api_call *call, const void *handle, handle_kind kind,
                     const char *argument)
{
    return handle_require(call, handle, kind, argument, status_for(handle));
}

void *retire_object(const api_call *call, const void *handle, handle_kind kind,
                    const char *argument)
{
    return handle_destroy(call, handle, kind, argument, status_for(handle));
}

void *publish_object(const api_call *call, handle_kind kind, void *object)
{
    void *handle = object ? handle_create(call, kind, object) : NULL;
    if (!handle)
        free(object);
    return handle;
}
