// The chip's sizes, as the vendor's operator collections ask for them.
#ifndef ACLSHIM_ASCENDC_PLATFORM_UTIL_H
#define ACLSHIM_ASCENDC_PLATFORM_UTIL_H

#include "../kernel_operator.h"

namespace Ops::Base
{

constexpr uint32_t GetUbBlockSize()
{
    return 32;
}

constexpr uint32_t GetVRegSize()
{
    return 256;
}

} // namespace Ops::Base
#endif
