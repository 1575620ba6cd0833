// Prints what the runtime and the Ascend C platform say of the chip, as three lines of numbers.
#include <acl/acl.h>
#include <acl/acl_platform.h>
#include <cstdio>
#include <initializer_list>

#include "ascendc/tiling/platform/platform_ascendc.h"

int main(int, char **argv)
{
    for (const aclrtDevAttr attribute :
         {ACL_DEV_ATTR_CUBE_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM,
          ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE, ACL_DEV_ATTR_L2_CACHE_SIZE,
          ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE, ACL_DEV_ATTR_NPU_ARCH, ACL_DEV_ATTR_AICPU_CORE_NUM}) {
        int64_t value = -1;
        aclrtGetDeviceInfo(0, attribute, &value);
        std::printf("%lld ", static_cast<long long>(value));
    }
    std::puts("");

    for (const aclplatformDevInfo item :
         {ACL_PLATFORM_CUBE_CORE_CNT, ACL_PLATFORM_VECTOR_CORE_CNT, ACL_PLATFORM_MEMORY_SIZE,
          ACL_PLATFORM_L2_SIZE, ACL_PLATFORM_AICORE_UB_SIZE, ACL_PLATFORM_L1_SIZE,
          ACL_PLATFORM_L0_A_SIZE, ACL_PLATFORM_L0_B_SIZE, ACL_PLATFORM_L0_C_SIZE}) {
        char text[32] = "-1";
        aclplatformGetDeviceInfo(item, text, sizeof text);
        std::printf("%s ", text);
    }
    std::puts("");

    using Memory = platform_ascendc::CoreMemType;
    const auto *chip = platform_ascendc::PlatformAscendCManager::GetInstance(argv[1]);
    std::printf("%u %u ", chip->GetCoreNumAic(), chip->GetCoreNumAiv());
    for (const Memory memory : {Memory::HBM, Memory::L2, Memory::UB, Memory::L1, Memory::L0_A,
                                Memory::L0_B, Memory::L0_C, Memory::BT, Memory::FB}) {
        uint64_t bytes = 0;
        chip->GetCoreMemSize(memory, bytes);
        std::printf("%llu ", static_cast<unsigned long long>(bytes));
    }
    std::printf("%u\n", chip->GetLibApiWorkSpaceSize());
}
