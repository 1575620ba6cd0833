#include "runtime/entry.h"

#include <stdlib.h>
#include <string.h>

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

bool replace_text(const api_call *call, char **place, const char *text)
{
    char *copy = new_object(call, strlen(text) + 1);
    if (!copy)
        return false;
    memcpy(copy, text, strlen(text) + 1);
    free(*place);
    *place = copy;
    return true;
}

aclError give_text(const api_call *call, char *buffer, size_t capacity, const char *text)
{
    size_t size = strlen(text) + 1;
    if (size > capacity)
        return refuse(call, ACL_ERROR_INVALID_PARAM,
                      "the answer needs %zu bytes, but the buffer has %zu", size, capacity);
    memcpy(buffer, text, size);
    return ACL_SUCCESS;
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

aclError destroy_object(const api_call *call, const void *handle, handle_kind kind,
                        const char *argument)
{
    LOCK_SCOPE;
    void *object = retire_object(call, handle, kind, argument);
    aclError status = object ? ACL_SUCCESS : refusal();
    free(object);
    return status;
}
