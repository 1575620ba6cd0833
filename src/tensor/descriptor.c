/* The life of a descriptor: what creating and destroying every kind has in common. */
#include "tensor/descriptor.h"

#include <aclnn/opdev/op_errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int32_t bad_handle_status(const void *handle)
{
    return handle ? ACLNN_ERR_PARAM_INVALID : ACLNN_ERR_PARAM_NULLPTR;
}

int32_t require_pointer(const api_call *call, const void *pointer, const char *argument)
{
    if (!pointer)
        return refuse(call, ACLNN_ERR_PARAM_NULLPTR, "%s is null", argument);
    return ACLNN_SUCCESS;
}

void *descriptor_allocate(const api_call *call, uint64_t bytes)
{
    void *object = malloc(bytes);
    if (!object)
        refuse(call, ACLNN_ERR_INNER_NULLPTR, "the host has no room for %" PRIu64 " bytes", bytes);
    return object;
}

void *descriptor_publish(const api_call *call, handle_kind kind, void *object)
{
    lock_acquire();
    void *handle = handle_create(call, kind, object);
    lock_release();
    if (!handle)
        free(object);
    return handle;
}

/* Goes on past a bad element, so that one mistake does not also leak the rest. */
static int32_t destroy_elements(const api_call *call, const array_descriptor *list,
                                handle_kind kind)
{
    int32_t status = ACLNN_SUCCESS;
    void *const *elements = (void *const *)list->items;
    for (uint64_t i = 0; i < list->count; i++) {
        if (!elements[i])
            continue;
        char argument[48] = "";
        if (!handle_find(elements[i], kind)) {
            (void)snprintf(argument, sizeof argument, "array[%" PRIu64 "]", i);
            status = ACLNN_ERR_PARAM_INVALID;
        }
        free(handle_destroy(call, elements[i], kind, argument, ACLNN_ERR_PARAM_INVALID));
    }
    return status;
}

int32_t descriptor_destroy(const api_call *call, const void *handle, handle_kind kind,
                           const char *argument)
{
    if (!handle)
        return ACLNN_SUCCESS;

    int32_t status = ACLNN_SUCCESS;
    lock_acquire();
    void *object = handle_destroy(call, handle, kind, argument, ACLNN_ERR_PARAM_INVALID);
    if (!object)
        status = ACLNN_ERR_PARAM_INVALID;
    else if (kind == HANDLE_TENSOR_LIST)
        status = destroy_elements(call, object, HANDLE_TENSOR);
    else if (kind == HANDLE_SCALAR_LIST)
        status = destroy_elements(call, object, HANDLE_SCALAR);
    lock_release();
    free(object);
    return status;
}
