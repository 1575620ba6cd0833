/* The three arrays of numbers and the two lists of handles. */
#include <aclnn/acl_meta.h>
#include <aclnn/opdev/op_errno.h>
#include <inttypes.h>
#include <string.h>

#include "tensor/descriptor.h"

/* Far above any real array, and low enough to catch a negative size before reading through it. */
static const uint64_t MAX_ITEMS = INT32_MAX;

static void *create_array(const api_call *call, handle_kind kind, const void *items, uint64_t count,
                          size_t item_size)
{
    if (!items)
        count = 0;
    if (count > MAX_ITEMS) {
        refuse(call, ACLNN_ERR_PARAM_INVALID,
               "size is %" PRIu64 ", but an array or list has at most %" PRIu64 " elements", count,
               MAX_ITEMS);
        return NULL;
    }

    array_descriptor *array = descriptor_allocate(call, sizeof *array + count * item_size);
    if (!array)
        return NULL;
    array->count = count;
    array->items = array + 1;
    if (count > 0)
        memcpy(array + 1, items, count * item_size);
    return descriptor_publish(call, kind, array);
}

static int32_t get_size(const api_call *call, const void *handle, handle_kind kind,
                        const char *argument, uint64_t *size)
{
    int32_t status = bad_handle_status(handle);
    lock_acquire();
    const array_descriptor *array = handle_require(call, handle, kind, argument, status);
    if (array)
        status = require_pointer(call, size, "size");
    if (array && size)
        *size = array->count;
    lock_release();
    return status;
}

aclIntArray *aclCreateIntArray(const int64_t *value, uint64_t size)
{
    const api_call call = THIS_CALL;
    return create_array(&call, HANDLE_INT_ARRAY, value, size, sizeof *value);
}

aclnnStatus aclGetIntArraySize(const aclIntArray *array, uint64_t *size)
{
    const api_call call = THIS_CALL;
    return get_size(&call, array, HANDLE_INT_ARRAY, "array", size);
}

aclnnStatus aclDestroyIntArray(const aclIntArray *array)
{
    const api_call call = THIS_CALL;
    return descriptor_destroy(&call, array, HANDLE_INT_ARRAY, "array");
}

aclFloatArray *aclCreateFloatArray(const float *value, uint64_t size)
{
    const api_call call = THIS_CALL;
    return create_array(&call, HANDLE_FLOAT_ARRAY, value, size, sizeof *value);
}

aclnnStatus aclGetFloatArraySize(const aclFloatArray *array, uint64_t *size)
{
    const api_call call = THIS_CALL;
    return get_size(&call, array, HANDLE_FLOAT_ARRAY, "array", size);
}

aclnnStatus aclDestroyFloatArray(const aclFloatArray *array)
{
    const api_call call = THIS_CALL;
    return descriptor_destroy(&call, array, HANDLE_FLOAT_ARRAY, "array");
}

aclBoolArray *aclCreateBoolArray(const bool *value, uint64_t size)
{
    const api_call call = THIS_CALL;
    return create_array(&call, HANDLE_BOOL_ARRAY, value, size, sizeof *value);
}

aclnnStatus aclGetBoolArraySize(const aclBoolArray *array, uint64_t *size)
{
    const api_call call = THIS_CALL;
    return get_size(&call, array, HANDLE_BOOL_ARRAY, "array", size);
}

aclnnStatus aclDestroyBoolArray(const aclBoolArray *array)
{
    const api_call call = THIS_CALL;
    return descriptor_destroy(&call, array, HANDLE_BOOL_ARRAY, "array");
}

aclTensorList *aclCreateTensorList(const aclTensor *const *value, uint64_t size)
{
    const api_call call = THIS_CALL;
    return create_array(&call, HANDLE_TENSOR_LIST, (const void *)value, size, sizeof(void *));
}

aclnnStatus aclGetTensorListSize(const aclTensorList *tensorList, uint64_t *size)
{
    const api_call call = THIS_CALL;
    return get_size(&call, tensorList, HANDLE_TENSOR_LIST, "tensorList", size);
}

aclnnStatus aclDestroyTensorList(const aclTensorList *array)
{
    const api_call call = THIS_CALL;
    return descriptor_destroy(&call, array, HANDLE_TENSOR_LIST, "array");
}

aclScalarList *aclCreateScalarList(const aclScalar *const *value, uint64_t size)
{
    const api_call call = THIS_CALL;
    return create_array(&call, HANDLE_SCALAR_LIST, (const void *)value, size, sizeof(void *));
}

aclnnStatus aclGetScalarListSize(const aclScalarList *scalarList, uint64_t *size)
{
    const api_call call = THIS_CALL;
    return get_size(&call, scalarList, HANDLE_SCALAR_LIST, "scalarList", size);
}

aclnnStatus aclDestroyScalarList(const aclScalarList *array)
{
    const api_call call = THIS_CALL;
    return descriptor_destroy(&call, array, HANDLE_SCALAR_LIST, "array");
}
