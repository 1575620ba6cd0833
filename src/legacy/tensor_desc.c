/* aclTensorDesc: the description that legacy operators take. It is unrelated to aclTensor. */
#include <stdlib.h>
#include <string.h>

#include "runtime/entry.h"

enum {
    UNKNOWN_RANK_DIM = -2
};

typedef struct tensor_desc {
    aclDataType dtype;
    aclFormat format;
    char *name;
    size_t rank;
    int64_t (*ranges)[2];
    int64_t dims[];
} tensor_desc;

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

aclTensorDesc *aclCreateTensorDesc(aclDataType dataType, int numDims, const int64_t *dims,
                                   aclFormat format)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!require_dims(&call, numDims, dims))
        return NULL;
    tensor_desc *desc = new_object(&call, sizeof *desc + (size_t)numDims * sizeof *dims);
    if (!desc)
        return NULL;
    *desc = (tensor_desc){.dtype = dataType, .format = format, .rank = (size_t)numDims};
    if (numDims > 0)
        memcpy(desc->dims, dims, desc->rank * sizeof *dims);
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
    for (size_t i = 0; i < desc->rank; i++) {
        if (desc->dims[i] < 0 || __builtin_mul_overflow(factor, (size_t)desc->dims[i], &factor))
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
    return found->rank > 0 && found->dims[0] == UNKNOWN_RANK_DIM ? ACL_UNKNOWN_RANK : found->rank;
}

static const tensor_desc *require_dimension(const api_call *call, const aclTensorDesc *handle,
                                            size_t index)
{
    const tensor_desc *desc = require_desc(call, handle);
    if (!desc || index < desc->rank)
        return desc;
    refuse(call, ACL_ERROR_INVALID_PARAM, "index is %zu, but desc has %zu dimensions", index,
           desc->rank);
    return NULL;
}

int64_t aclGetTensorDescDim(const aclTensorDesc *desc, size_t index)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_dimension(&call, desc, index);
    return found ? found->dims[index] : -1;
}

aclError aclGetTensorDescDimV2(const aclTensorDesc *desc, size_t index, int64_t *dimSize)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const tensor_desc *found = require_dimension(&call, desc, index);
    if (!found || missing(&call, dimSize, "dimSize"))
        return refusal();
    *dimSize = found->dims[index];
    return ACL_SUCCESS;
}

aclError aclSetTensorShapeRange(aclTensorDesc *desc, size_t dimsCount, int64_t dimsRange[][2])
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    tensor_desc *found = require_desc(&call, desc);
    if (!found || missing(&call, dimsRange, "dimsRange"))
        return refusal();
    if (dimsCount != found->rank)
        return refuse(&call, ACL_ERROR_INVALID_PARAM,
                      "dimsCount is %zu, but desc has %zu dimensions", dimsCount, found->rank);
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

/* The settings below have no getter: only a legacy operator could read them, so none is kept. */

static aclError check_setting(api_call call, const aclTensorDesc *handle, int rank,
                              const int64_t *dims)
{
    LOCK_SCOPE;
    return require_desc(&call, handle) && require_dims(&call, rank, dims) ? ACL_SUCCESS : refusal();
}

aclError aclSetTensorShape(aclTensorDesc *desc, int numDims, const int64_t *dims)
{
    return check_setting(THIS_CALL, desc, numDims, dims);
}

aclError aclSetTensorStorageShape(aclTensorDesc *desc, int numDims, const int64_t *dims)
{
    return check_setting(THIS_CALL, desc, numDims, dims);
}

aclError aclSetTensorOriginShape(aclTensorDesc *desc, int numDims, const int64_t *dims)
{
    return check_setting(THIS_CALL, desc, numDims, dims);
}

aclError aclSetTensorFormat(aclTensorDesc *desc, aclFormat format)
{
    (void)format;
    return check_setting(THIS_CALL, desc, 0, NULL);
}

aclError aclSetTensorStorageFormat(aclTensorDesc *desc, aclFormat format)
{
    (void)format;
    return check_setting(THIS_CALL, desc, 0, NULL);
}

aclError aclSetTensorOriginFormat(aclTensorDesc *desc, aclFormat format)
{
    (void)format;
    return check_setting(THIS_CALL, desc, 0, NULL);
}

aclError aclSetTensorPlaceMent(aclTensorDesc *desc, aclMemType memType)
{
    (void)memType;
    return check_setting(THIS_CALL, desc, 0, NULL);
}

aclError aclSetTensorConst(aclTensorDesc *desc, void *dataBuffer, size_t length)
{
    const api_call call = THIS_CALL;
    if (length > 0 && missing(&call, dataBuffer, "dataBuffer"))
        return refusal();
    return check_setting(call, desc, 0, NULL);
}

aclError aclSetTensorDynamicInput(aclTensorDesc *desc, const char *dynamicInputName)
{
    const api_call call = THIS_CALL;
    if (missing(&call, dynamicInputName, "dynamicInputName"))
        return refusal();
    return check_setting(call, desc, 0, NULL);
}
