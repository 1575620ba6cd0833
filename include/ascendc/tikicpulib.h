// The CPU debugger's flow: kernels run at once, on memory that the host reads and writes directly.
#ifndef ACLSHIM_ASCENDC_TIKICPULIB_H
#define ACLSHIM_ASCENDC_TIKICPULIB_H

#include "kernel_operator.h"

enum class KernelMode {
    MIX_MODE,
    AIC_MODE,
    AIV_MODE,
    MIX_AIC_1_1
};

namespace AscendC
{

inline void *GmAlloc(size_t size, Shim::Site site = Shim::Site())
{
    return aclshimCoreGmAlloc(size, site.of("GmAlloc"));
}

inline void GmFree(void *address, Shim::Site site = Shim::Site())
{
    aclshimCoreGmFree(address, site.of("GmFree"));
}

inline void SetKernelMode(KernelMode mode)
{
    constexpr int32_t mixes[] = {ACLSHIM_MIX_1_2, ACLSHIM_MIX_CUBE, ACLSHIM_MIX_VECTOR,
                                 ACLSHIM_MIX_1_1};
    aclshimCoreSetMix(mixes[static_cast<int>(mode)]);
}

} // namespace AscendC

#define ICPU_SET_TILING_KEY(key) aclshimCoreSetTilingKey(key)

#define ICPU_RUN_KF(kernel, blocks, ...) ACLSHIM_KERNEL(kernel).now(blocks)(__VA_ARGS__)

#endif
