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

    uint32_t GetLibApiWorkSpaceSize() const
    {
        return chip_.workspaceBytes;
    }

    static SocVersion GetSocVersion()
    {
        return SocVersion::ASCEND910B;
    }

    void GetCoreMemSize(CoreMemType type, uint64_t &size) const
    {
        size = type < CoreMemType::RESERVED ? chip_.memoryBytes[static_cast<int>(type)] : 0;
        // The vendor's library keeps this much back, for messages between cube and vector cores.
        if (type == CoreMemType::UB || type == CoreMemType::L1)
            size -= 256;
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
