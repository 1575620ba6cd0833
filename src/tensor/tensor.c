/* aclTensor: creating one, describing it anew, and reading it back. */
#include <aclnn/acl_meta.h>
#include <aclnn/opdev/op_errno.h>
#include <aclshim/aclshim.h>
#include <inttypes.h>
#include <stdbool.h>

#include "kernels/dtype.h"
#include "tensor/descriptor.h"

static int32_t check_rank(const api_call *call, uint64_t rank, const char *argument)
{
    if (rank > DESCRIPTOR_MAX_RANK)
        return refuse(call, ACLNN_ERR_PARAM_INVALID,
                      "%s is %" PRIu64 ", but a tensor has at most %d dimensions", argument, rank,
                      DESCRIPTOR_MAX_RANK);
    return ACLNN_SUCCESS;
}

static void copy_dims(int64_t *to, const int64_t *from, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        to[i] = from[i];
}

void descriptor_make_contiguous(tensor_descriptor *tensor)
{
    /* Unsigned, so that an absurd shape wraps here and is refused by the operator given it. */
    uint64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        tensor->strides[axis] = (int64_t)stride;
        stride *= (uint64_t)tensor->shape[axis];
    }
}

aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t *stride, int64_t offset, aclFormat format,
                           const int64_t *storageDims, uint64_t storageDimsNum, void *tensorData)
{
    const api_call call = THIS_CALL;
    if (viewDimsNum > 0 && require_pointer(&call, viewDims, "viewDims"))
        return NULL;
    if (storageDimsNum > 0 && require_pointer(&call, storageDims, "storageDims"))
        return NULL;
    if (check_rank(&call, viewDimsNum, "viewDimsNum") ||
        check_rank(&call, storageDimsNum, "storageDimsNum"))
        return NULL;

    tensor_descriptor *tensor = descriptor_allocate(&call, sizeof *tensor);
    if (!tensor)
        return NULL;
    tensor->data = tensorData;
    tensor->offset = offset;
    tensor->dtype = dataType;
    tensor->format = format;
    tensor->storage_format = format;
    tensor->rank = (int32_t)viewDimsNum;
    tensor->storage_rank = (int32_t)storageDimsNum;
    copy_dims(tensor->shape, viewDims, viewDimsNum);
    copy_dims(tensor->storage_shape, storageDims, storageDimsNum);
    if (stride)
        copy_dims(tensor->strides, stride, viewDimsNum);
    else
        descriptor_make_contiguous(tensor);
    return descriptor_publish(&call, HANDLE_TENSOR, tensor);
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor)
{
    const api_call call = THIS_CALL;
    return descriptor_destroy(&call, tensor, HANDLE_TENSOR, "tensor");
}

/* The descriptor with the lock held; or NULL, after refusing, with the lock released. */
static tensor_descriptor *lock_tensor(const api_call *call, const aclTensor *handle)
{
    lock_acquire();
    tensor_descriptor *tensor =
        handle_require(call, handle, HANDLE_TENSOR, "tensor", bad_handle_status(handle));
    if (!tensor)
        lock_release();
    return tensor;
}

aclnnStatus aclInitTensor(aclTensor *tensor, const int64_t *viewDims, uint64_t viewDimsNum,
                          aclDataType dataType, const int64_t *stride, int64_t offset,
                          aclFormat format, const int64_t *storageDims, uint64_t storageDimsNum,
                          void *tensorDataAddr)
{
    const api_call call = THIS_CALL;
    tensor_descriptor *described = lock_tensor(&call, tensor);
    if (!described)
        return bad_handle_status(tensor);
    if (((viewDims || stride) && check_rank(&call, viewDimsNum, "viewDimsNum")) ||
        (storageDims && check_rank(&call, storageDimsNum, "storageDimsNum"))) {
        lock_release();
        return ACLNN_ERR_PARAM_INVALID;
    }

    described->offset = offset;
    described->dtype = dataType;
    described->format = format;
    described->storage_format = format;
    if (tensorDataAddr)
        described->data = tensorDataAddr;
    if (viewDims && viewDimsNum > 0) {
        described->rank = (int32_t)viewDimsNum;
        copy_dims(described->shape, viewDims, viewDimsNum);
    }
    if (storageDims && storageDimsNum > 0) {
        described->storage_rank = (int32_t)storageDimsNum;
        copy_dims(described->storage_shape, storageDims, storageDimsNum);
    }
    if (stride)
        copy_dims(described->strides, stride, viewDimsNum);
    else
        descriptor_make_contiguous(described);
    lock_release();
    return ACLNN_SUCCESS;
}

aclnnStatus aclSetRawTensorAddr(aclTensor *tensor, void *addr)
{
    const api_call call = THIS_CALL;
    tensor_descriptor *described = lock_tensor(&call, tensor);
    if (!described)
        return bad_handle_status(tensor);
    described->data = addr;
    lock_release();
    return ACLNN_SUCCESS;
}

/* The start of every getter. It works on a copy, since operator new[] may be the user's own
 * code and must not run under the lock. */
static int32_t read_tensor(const api_call *call, const aclTensor *handle, tensor_descriptor *copy,
                           const void *result, const char *result_name)
{
    const tensor_descriptor *tensor = lock_tensor(call, handle);
    if (!tensor)
        return bad_handle_status(handle);
    *copy = *tensor;
    lock_release();
    return require_pointer(call, result, result_name);
}

static int32_t give_dims(const api_call *call, const int64_t *values, int32_t rank, int64_t **dims,
                         uint64_t *count, const char *count_name)
{
    if (require_pointer(call, count, count_name))
        return ACLNN_ERR_PARAM_NULLPTR;
    int64_t *array = new_getter_array(values, (uint64_t)rank);
    if (!array)
        return refuse(call, ACLNN_ERR_INNER_NULLPTR, "the host has no room for %d numbers", rank);
    *dims = array;
    *count = (uint64_t)rank;
    return ACLNN_SUCCESS;
}

aclnnStatus aclGetViewShape(const aclTensor *tensor, int64_t **viewDims, uint64_t *viewDimsNum)
{
    const api_call call = THIS_CALL;
    tensor_descriptor copy;
    const int32_t status = read_tensor(&call, tensor, &copy, viewDims, "viewDims");
    if (status != ACLNN_SUCCESS)
        return status;
    return give_dims(&call, copy.shape, copy.rank, viewDims, viewDimsNum, "viewDimsNum");
}

aclnnStatus aclGetViewStrides(const aclTensor *tensor, int64_t **stridesValue, uint64_t *stridesNum)
{
    const api_call call = THIS_CALL;
    tensor_descriptor copy;
    const int32_t status = read_tensor(&call, tensor, &copy, stridesValue, "stridesValue");
    if (status != ACLNN_SUCCESS)
        return status;
    return give_dims(&call, copy.strides, copy.rank, stridesValue, stridesNum, "stridesNum");
}

aclnnStatus aclGetStorageShape(const aclTensor *tensor, int64_t **storageDims,
                               uint64_t *storageDimsNum)
{
    const api_call call = THIS_CALL;
    tensor_descriptor copy;
    const int32_t status = read_tensor(&call, tensor, &copy, storageDims, "storageDims");
    if (status != ACLNN_SUCCESS)
        return status;
    return give_dims(&call, copy.storage_shape, copy.storage_rank, storageDims, storageDimsNum,
                     "storageDimsNum");
}

aclnnStatus aclGetViewOffset(const aclTensor *tensor, int64_t *offset)
{
    const api_call call = THIS_CALL;
    tensor_descriptor copy;
    const int32_t status = read_tensor(&call, tensor, &copy, offset, "offset");
    if (status == ACLNN_SUCCESS)
        *offset = copy.offset;
    return status;
}

aclnnStatus aclGetDataType(const aclTensor *tensor, aclDataType *dataType)
{
    const api_call call = THIS_CALL;
    tensor_descriptor copy;
    const int32_t status = read_tensor(&call, tensor, &copy, dataType, "dataType");
    if (status == ACLNN_SUCCESS)
        *dataType = dtype_known(copy.dtype) ? (aclDataType)copy.dtype : ACL_DT_UNDEFINED;
    return status;
}

static bool format_is_public(int32_t format)
{
    switch (format) {
    case ACL_FORMAT_NCHW:
    case ACL_FORMAT_NHWC:
    case ACL_FORMAT_ND:
    case ACL_FORMAT_NC1HWC0:
    case ACL_FORMAT_FRACTAL_Z:
    case ACL_FORMAT_NC1HWC0_C04:
    case ACL_FORMAT_HWCN:
    case ACL_FORMAT_NDHWC:
    case ACL_FORMAT_FRACTAL_NZ:
    case ACL_FORMAT_NCDHW:
    case ACL_FORMAT_NDC1HWC0:
    case ACL_FRACTAL_Z_3D:
    case ACL_FORMAT_NC:
    case ACL_FORMAT_NCL:
    case ACL_FORMAT_FRACTAL_NZ_C0_16:
    case ACL_FORMAT_FRACTAL_NZ_C0_32:
    case ACL_FORMAT_FRACTAL_NZ_C0_2:
    case ACL_FORMAT_FRACTAL_NZ_C0_4:
    case ACL_FORMAT_FRACTAL_NZ_C0_8:
        return true;
    default:
        return false;
    }
}

aclnnStatus aclGetFormat(const aclTensor *tensor, aclFormat *format)
{
    const api_call call = THIS_CALL;
    tensor_descriptor copy;
    const int32_t status = read_tensor(&call, tensor, &copy, format, "format");
    if (status == ACLNN_SUCCESS)
        *format = format_is_public(copy.format) ? (aclFormat)copy.format : ACL_FORMAT_UNDEFINED;
    return status;
}

aclnnStatus aclGetRawTensorAddr(const aclTensor *tensor, void **addr)
{
    const api_call call = THIS_CALL;
    tensor_descriptor copy;
    const int32_t status = read_tensor(&call, tensor, &copy, addr, "addr");
    if (status == ACLNN_SUCCESS)
        *addr = copy.data;
    return status;
}
