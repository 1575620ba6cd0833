/* aclnnTransMatmulWeight, and the functions that size its buffer. */
#include <aclnnop/aclnn_trans_matmul_weight.h>
#include <string.h>

#include "ops/formats/blocking.h"
#include "ops/formats/formats.h"

/* Phase one tells the caller's descriptor. The bytes move when the task runs. */
static void describe_as_nz(const view *weight, const blocking *found)
{
    tensor_descriptor *tensor = weight->source->descriptor;
    tensor->storage_format = FORMAT_FRACTAL_NZ;
    tensor->storage_rank = found->storage_rank;
    memcpy(tensor->storage_shape, found->storage_shape,
           (size_t)found->storage_rank * sizeof *found->storage_shape);
}

void op_pack_weight(plan *p, const view *weight)
{
    if (weight->format != FORMAT_ND)
        plan_refuse(p, "%s is %s, but must be ND", name_of(p, weight),
                    format_name(p, weight->format));
    const view *plain = temporary_like(p, weight->dtype, weight);
    op_copy(p, weight, plain);
    blocking found;
    if (!find_blocking(p, find_format_pair(FORMAT_ND, FORMAT_FRACTAL_NZ), plain,
                       usual_width(dtype_bits(weight->dtype)), &found))
        return;
    if (computing(p)) {
        blocked_pack(weight->data, plain->data, &found.layout);
        return;
    }
    const int64_t reach = weight->source->reach;
    touch_packed(p, weight, found.elements > reach ? found.elements : reach);
    describe_as_nz(weight, &found);
}

static int32_t count_padded(const api_call *call, const array_descriptor *array, int64_t width,
                            int64_t smallest, uint64_t *result)
{
    const int64_t *shape = (const int64_t *)array->items;
    if (array->count < 2 || array->count > 6)
        return refuse(call, ACLNN_ERR_PARAM_INVALID,
                      "tensorShape has %" PRIu64 " dimensions, but must have 2 to 6", array->count);
    uint64_t count = 1;
    for (uint64_t axis = 0; axis < array->count; axis++) {
        if (shape[axis] < smallest)
            return refuse(call, ACLNN_ERR_PARAM_INVALID,
                          "tensorShape[%" PRIu64 "] is %" PRId64 ", but must be at least %" PRId64,
                          axis, shape[axis], smallest);
        const uint64_t from_end = array->count - axis;
        const uint64_t unit = from_end == 1 ? (uint64_t)width : from_end == 2 ? FRACTAL_ROWS : 1;
        if (__builtin_mul_overflow(count, round_up_bytes((uint64_t)shape[axis], unit), &count))
            return refuse(call, ACLNN_ERR_PARAM_INVALID, "the size of tensorShape overflows");
    }
    *result = count;
    return 0;
}

static int32_t weight_size(const api_call *call, const aclIntArray *shape, int64_t width,
                           int64_t smallest, uint64_t *result)
{
    if (require_pointer(call, result, "weightTensorSize"))
        return ACLNN_ERR_PARAM_NULLPTR;
    int32_t status = bad_handle_status(shape);
    lock_acquire();
    const array_descriptor *array =
        handle_require(call, shape, HANDLE_INT_ARRAY, "tensorShape", status);
    if (array)
        status = count_padded(call, array, width, smallest, result);
    lock_release();
    return status;
}

aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray *tensorShape,
                                           uint64_t *weightTensorSize)
{
    const api_call call = THIS_CALL;
    return weight_size(&call, tensorShape, usual_width(16), 0, weightTensorSize);
}

aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray *tensorShape, aclDataType dataType,
                                             uint64_t *weightTensorSize)
{
    const api_call call = THIS_CALL;
    const bool is_half = dataType == ACL_FLOAT16 || dataType == ACL_BF16;
    return weight_size(&call, tensorShape, usual_width(is_half ? 16 : 8), 1, weightTensorSize);
}
