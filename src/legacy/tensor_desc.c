#include "legacy/tensor_desc.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/entry.h"

enum {
    UNKNOWN_RANK_DIM = -2
};

static tensor_desc *require_desc(const api_call *call, const aclTensorDesc *handle)
{
    return handle_require(call, handle, HANDLE_TENSOR_DESC, "desc", ACL_ERROR_INVALID_PARAM);
}

static bool require_dims(const api_call *call, int rank, const int64_t *dims)
{
    if (rank >= 0 && rank <= ACL_MAX_DIM_CNT)
        return rank == 0 || !missing(call, dims, "dims");
    refuse(call, ACL_ERROR_INVALID_PARAM, "numDims is %d, but must be 0 to %d", rank,
           ACL_MAX_DIM_CNT);
    return false;
}

static void free_dims(desc_shape *shape)
{
    if (shape->dims != shape->room)
        free(shape->dims);
}

static bool replace_dims(const api_call *call, desc_shape *shape, int rank, const int64_t *dims)
{
    if (!require_dims(call, rank, dims))
        return false;
    const size_t bytes = (size_t)rank * sizeof *dims;
    int64_t *kept = bytes <= sizeof shape->room ? shape->room : new_object(call, bytes);
    if (!kept)
        return false;
    free_dims(shape);
    shape->rank = (size_t)rank;
    shape->dims = rank > 0 ? memcpy(kept, dims, bytes) : kept;
    return true;
}

aclTensorDesc *aclCreateTensorDesc(aclDataType dataType, int numDims, const int64_t *dims,
                                   aclFormat format)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    tensor_desc *desc = new_object(&call, sizeof *desc);
    if (!desc)
        return NULL;
    desc->dtype = dataType;
    desc->format = desc->storage_format = format;
    if (!replace_dims(&call, &desc->shape, numDims, dims)) {
        free(desc);
        return NULL;
    }
    return publish_object(&call, HANDLE_TENSOR_DESC, desc);
}

void aclDestroyTensorDesc(const aclTensorDesc *desc)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    tensor_desc *found = desc ? retire_object(&call, desc, HANDLE_TENSOR_DESC, "desc") : NULL;
    if (!found)
        return;
    free(found->name);
    free(found->ranges);
    free(found->constant.data);
    free_dims(&found->shape);
    free_dims(&found->storage_shape);
    free(found);
}

aclDataType aclGetTensorDescType(const aclTensorDesc *desc)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_desc(&call, desc);
    return found ? found->dtype : ACL_DT_UNDEFINED;
}

aclFormat aclGetTensorDescFormat(const aclTensorDesc *desc)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_desc(&call, desc);
    return found ? found->format : ACL_FORMAT_UNDEFINED;
}

/* 0 if a dimension is unknown, or the product too large. */
static size_t times_dims(const tensor_desc *desc, size_t factor)
{
    for (size_t i = 0; i < desc->shape.rank; i++) {
        if (desc->shape.dims[i] < 0 ||
            __builtin_mul_overflow(factor, (size_t)desc->shape.dims[i], &factor))
            return 0;
    }
    return factor;
}

size_t aclGetTensorDescElementCount(const aclTensorDesc *desc)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_desc(&call, desc);
    return found ? times_dims(found, 1) : 0;
}

size_t aclGetTensorDescSize(const aclTensorDesc *desc)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_desc(&call, desc);
    return found ? times_dims(found, aclDataTypeSize(found->dtype)) : 0;
}

size_t aclGetTensorDescNumDims(const aclTensorDesc *desc)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_desc(&call, desc);
    if (!found)
        return 0;
    return found->shape.rank > 0 && found->shape.dims[0] == UNKNOWN_RANK_DIM ? ACL_UNKNOWN_RANK
                                                                             : found->shape.rank;
}

static const tensor_desc *require_dimension(const api_call *call, const aclTensorDesc *handle,
                                            size_t index)
{
    const tensor_desc *desc = require_desc(call, handle);
    if (!desc || index < desc->shape.rank)
        return desc;
    refuse(call, ACL_ERROR_INVALID_PARAM, "index is %zu, but desc has %zu dimensions", index,
           desc->shape.rank);
    return NULL;
}

int64_t aclGetTensorDescDim(const aclTensorDesc *desc, size_t index)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_dimension(&call, desc, index);
    return found ? found->shape.dims[index] : -1;
}

aclError aclGetTensorDescDimV2(const aclTensorDesc *desc, size_t index, int64_t *dimSize)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_dimension(&call, desc, index);
    if (!found || missing(&call, dimSize, "dimSize"))
        return refusal();
    *dimSize = found->shape.dims[index];
    return ACL_SUCCESS;
}

aclError aclSetTensorShapeRange(aclTensorDesc *desc, size_t dimsCount, int64_t dimsRange[][2])
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    tensor_desc *found = require_desc(&call, desc);
    if (!found || missing(&call, dimsRange, "dimsRange"))
        return refusal();
    if (dimsCount != found->shape.rank)
        return refuse(&call, ACL_ERROR_INVALID_PARAM,
                      "dimsCount is %zu, but desc has %zu dimensions", dimsCount,
                      found->shape.rank);
    if (!found->ranges)
        found->ranges = new_object(&call, (dimsCount + 1) * sizeof *dimsRange);
    if (!found->ranges)
        return refusal();
    memcpy(found->ranges, dimsRange, dimsCount * sizeof *dimsRange);
    return ACL_SUCCESS;
}

aclError aclGetTensorDescDimRange(const aclTensorDesc *desc, size_t index, size_t dimRangeNum,
                                  int64_t *dimRange)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_dimension(&call, desc, index);
    if (!found || missing(&call, dimRange, "dimRange"))
        return refusal();
    if (dimRangeNum < 2)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "dimRangeNum is %zu, but must be at least 2",
                      dimRangeNum);
    if (!found->ranges)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "desc has no shape range");
    memcpy(dimRange, found->ranges[index], sizeof *found->ranges);
    return ACL_SUCCESS;
}

void aclSetTensorDescName(aclTensorDesc *desc, const char *name)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    tensor_desc *found = require_desc(&call, desc);
    if (found && !missing(&call, name, "name"))
        replace_text(&call, &found->name, name);
}

const char *aclGetTensorDescName(aclTensorDesc *desc)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_desc(&call, desc);
    return found && found->name ? found->name : "";
}

static aclError set_shape(api_call call, aclTensorDesc *handle, bool of_storage, int rank,
                          const int64_t *dims)
{
    LOCK_SCOPE;
    tensor_desc *desc = require_desc(&call, handle);
    if (!desc || !replace_dims(&call, of_storage ? &desc->storage_shape : &desc->shape, rank, dims))
        return refusal();
    if (!of_storage) {
        free(desc->ranges);
        desc->ranges = NULL;
    }
    return ACL_SUCCESS;
}

aclError aclSetTensorShape(aclTensorDesc *desc, int numDims, const int64_t *dims)
{
    return set_shape(THIS_CALL, desc, true, numDims, dims);
}

aclError aclSetTensorStorageShape(aclTensorDesc *desc, int numDims, const int64_t *dims)
{
    return set_shape(THIS_CALL, desc, true, numDims, dims);
}

aclError aclSetTensorOriginShape(aclTensorDesc *desc, int numDims, const int64_t *dims)
{
    return set_shape(THIS_CALL, desc, false, numDims, dims);
}

static aclError set_format(api_call call, aclTensorDesc *handle, bool of_storage, aclFormat format)
{
    LOCK_SCOPE;
    tensor_desc *desc = require_desc(&call, handle);
    if (!desc)
        return refusal();
    *(of_storage ? &desc->storage_format : &desc->format) = format;
    return ACL_SUCCESS;
}

aclError aclSetTensorFormat(aclTensorDesc *desc, aclFormat format)
{
    return set_format(THIS_CALL, desc, true, format);
}

aclError aclSetTensorStorageFormat(aclTensorDesc *desc, aclFormat format)
{
    return set_format(THIS_CALL, desc, true, format);
}

aclError aclSetTensorOriginFormat(aclTensorDesc *desc, aclFormat format)
{
    return set_format(THIS_CALL, desc, false, format);
}

aclError aclSetTensorPlaceMent(aclTensorDesc *desc, aclMemType memType)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    tensor_desc *found = require_desc(&call, desc);
    if (!found)
        return refusal();
    found->is_on_host = memType != ACL_MEMTYPE_DEVICE;
    return ACL_SUCCESS;
}

aclError aclSetTensorConst(aclTensorDesc *desc, void *dataBuffer, size_t length)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    tensor_desc *found = require_desc(&call, desc);
    if (!found || (length > 0 && missing(&call, dataBuffer, "dataBuffer")))
        return refusal();
    void *copy = length > 0 ? new_object(&call, length) : NULL;
    if (length > 0 && !copy)
        return refusal();
    free(found->constant.data);
    found->constant = (data_buffer){copy ? memcpy(copy, dataBuffer, length) : NULL, length};
    return ACL_SUCCESS;
}

/* Operands go by position, so the name is not kept. */
aclError aclSetTensorDynamicInput(aclTensorDesc *desc, const char *dynamicInputName)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (missing(&call, dynamicInputName, "dynamicInputName") || !require_desc(&call, desc))
        return refusal();
    return ACL_SUCCESS;
}
