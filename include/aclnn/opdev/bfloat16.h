// op::bfloat16, in which hosts prepare and read bfloat16 data.
#ifndef ACLSHIM_ACLNN_OPDEV_BFLOAT16_H
#define ACLSHIM_ACLNN_OPDEV_BFLOAT16_H

#include "../../aclshim/float16.h"

namespace op
{

struct bfloat16 {
    uint16_t value = 0;

    bfloat16() = default;

    template <typename T, std::enable_if_t<std::is_convertible_v<T, double>, int> = 0>
    constexpr bfloat16(T number) : value(__builtin_bit_cast(uint16_t, aclshim::Float16<8>(number)))
    {
    }

    constexpr operator float() const
    {
        return __builtin_bit_cast(aclshim::Float16<8>, value);
    }
};

} // namespace op

#endif
