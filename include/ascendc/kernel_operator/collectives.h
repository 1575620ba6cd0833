// The plain data of device-side collectives. Kernels that never communicate share headers with
// those that do, so the layouts are here; Hccl itself is in unsupported.h.
#ifndef ACLSHIM_ASCENDC_COLLECTIVES_H
#define ACLSHIM_ASCENDC_COLLECTIVES_H

#include <cstdint>

struct Mc2InitTiling {
    uint8_t reserved[64];
};

struct Mc2CcTiling {
    uint8_t reserved[512];
};

namespace AscendC
{

constexpr uint32_t HCCL_GROUP_ID_0 = 0;
constexpr uint32_t HCCL_MAX_RANK_NUM = 32;

enum HcclServerType {
    HCCL_SERVER_TYPE_AICPU
};

struct MemDetails {
    uint64_t size;
    uint64_t addr;
    uint32_t key;
};

struct IbVerbsData {
    MemDetails remoteInput;
    MemDetails remoteOutput;
    MemDetails localInput;
    MemDetails localOutput;
    uint8_t res[24];
};

} // namespace AscendC
#endif
