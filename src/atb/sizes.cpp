/* atb::Utils, but for the version, which is a std::string. */
#include <atb/utils.h>
#include <cstring>

#include "kernels/dtype.h"
#include "report/refusal.h"

namespace atb
{

uint64_t Utils::GetTensorNumel(const TensorDesc &tensorDesc)
{
    const Dims &shape = tensorDesc.shape;
    if (shape.dimNum == 0 || shape.dimNum > MAX_DIM)
        return 0;
    uint64_t count = 1;
    for (uint64_t axis = 0; axis < shape.dimNum; axis++) {
        if (shape.dims[axis] < 1 || __builtin_mul_overflow(count, shape.dims[axis], &count))
            return 0;
    }
    return count;
}

uint64_t Utils::GetTensorNumel(const Tensor &tensor)
{
    return GetTensorNumel(tensor.desc);
}

uint64_t Utils::GetTensorSize(const TensorDesc &tensorDesc)
{
    uint64_t element = tensorDesc.dtype == ACL_DT_UNDEFINED ? 1 : 0;
    if (dtype_known(tensorDesc.dtype) && tensorDesc.dtype != ACL_COMPLEX32 && element == 0)
        element = dtype_bits(static_cast<dtype>(tensorDesc.dtype)) / 8;
    uint64_t bytes = 0;
    return __builtin_mul_overflow(GetTensorNumel(tensorDesc), element, &bytes) ? 0 : bytes;
}

uint64_t Utils::GetTensorSize(const Tensor &tensor)
{
    return GetTensorSize(tensor.desc);
}

void Utils::QuantParamConvert(const float *src, uint64_t *dest, uint64_t itemCount)
{
    const api_call call = THIS_CALL;
    if (itemCount > 0 && (!src || !dest)) {
        refuse(&call, ERROR_INVALID_PARAM, "src or dest is null");
        return;
    }
    for (uint64_t i = 0; i < itemCount; i++) {
        uint32_t bits = 0;
        std::memcpy(&bits, &src[i], sizeof bits);
        dest[i] = bits;
    }
}

Status Utils::SetLogLevel(const LogLevel atbLogLevel)
{
    const api_call call = THIS_CALL;
    if (atbLogLevel < LogLevel::DEBUG || atbLogLevel > LogLevel::NONE)
        return refuse(&call, ERROR_INVALID_PARAM, "atbLogLevel is %d, which is not a LogLevel",
                      static_cast<int>(atbLogLevel));
    return NO_ERROR;
}

Status Utils::ResetLogLevel()
{
    return NO_ERROR;
}

} // namespace atb
