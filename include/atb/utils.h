#ifndef ATB_UTILS_H
#define ATB_UTILS_H

#include <cstdint>

#include "atb/types.h"

namespace atb
{

class Utils
{
public:
    static std::string GetAtbVersion();

    /* These four give 0 for rank 0, a dimension below 1, or overflow. Sizes ignore the format. */
    static uint64_t GetTensorSize(const Tensor &tensor);
    static uint64_t GetTensorSize(const TensorDesc &tensorDesc);
    static uint64_t GetTensorNumel(const Tensor &tensor);
    static uint64_t GetTensorNumel(const TensorDesc &tensorDesc);

    /* Puts each float's bits in the low half of a word, as Linear's 64-bit deqScale wants. */
    static void QuantParamConvert(const float *src, uint64_t *dest, uint64_t itemCount);

    /* There is no log: a failed call leaves its reason for aclGetRecentErrMsg. */
    static Status SetLogLevel(const atb::LogLevel atbLogLevel);
    static Status ResetLogLevel();
};

} // namespace atb
#endif
