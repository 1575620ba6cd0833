// The chip's core counts and memory sizes, for host code that chooses a tiling.
#ifndef ACLSHIM_ASCENDC_PLATFORM_ASCENDC_H
#define ACLSHIM_ASCENDC_PLATFORM_ASCENDC_H

#include <cstdint>

#include "../../kernel_operator/abi.h"

namespace platform_ascendc
{

enum class CoreMemType {
    L0_A,
    L0_B,
    L0_C,
    L1,
    L2,
    UB,
    HBM,
    FB,
    BT,
    RESERVED
};
enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND310P,
    ASCEND310B,
    RESERVED_VERSION = 99999
};

class PlatformAscendC
{
public:
    explicit PlatformAscendC(const aclshimChip &chip) : chip_(chip)
    {
    }

    uint32_t GetCoreNum() const
    {
        return chip_.vectorCores;
    }

    uint32_t GetCoreNumAic() const
    {
        return chip_.cubeCores;
    }

    uint32_t GetCoreNumAiv() const
    {
        return chip_.vectorCores;
    }

    static uint32_t GetLibApiWorkSpaceSize()
    {
        return 16 << 20;
    }

    static SocVersion GetSocVersion()
    {
        return SocVersion::ASCEND910B;
    }

    void GetCoreMemSize(CoreMemType type, uint64_t &size) const
    {
        const uint64_t l2Bytes = 192 << 20;
        const uint64_t sizes[] = {ACLSHIM_L0AB_BYTES,
                                  ACLSHIM_L0AB_BYTES,
                                  ACLSHIM_L0C_BYTES,
                                  ACLSHIM_L1_BYTES,
                                  l2Bytes,
                                  ACLSHIM_UB_BYTES,
                                  chip_.memoryBytes,
                                  ACLSHIM_FIXPIPE_BYTES,
                                  ACLSHIM_BIAS_BYTES};
        size = type < CoreMemType::RESERVED ? sizes[static_cast<int>(type)] : 0;
    }

private:
    aclshimChip chip_;
};

class PlatformAscendCManager
{
public:
    // As in the vendor's library, the first call decides the chip.
    static PlatformAscendC *GetInstance(const char *soc = nullptr)
    {
        static PlatformAscendC platform(aclshimCoreChip(soc));
        return &platform;
    }
};

} // namespace platform_ascendc
#endif
