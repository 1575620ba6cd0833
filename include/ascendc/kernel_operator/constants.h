// The sizes and limits that kernels take from the vendor's headers by name.
#ifndef ACLSHIM_ASCENDC_CONSTANTS_H
#define ACLSHIM_ASCENDC_CONSTANTS_H

#include <cstdint>

#include "target.h"

namespace AscendC
{

constexpr int32_t ONE_BYTE_BIT_SIZE = 8;
constexpr uint8_t B8_BYTE_SIZE = 1;
constexpr uint8_t B16_BYTE_SIZE = 2;
constexpr uint8_t B32_BYTE_SIZE = 4;
constexpr uint8_t B64_BYTE_SIZE = 8;
constexpr int32_t HALF_FACTOR = 2;
constexpr int32_t DOUBLE_FACTOR = 2;
constexpr uint32_t INT4_TWO = 2;

constexpr int32_t DEFAULT_C0_SIZE = 32;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16;
constexpr uint8_t B32_DATA_NUM_PER_BLOCK = 8;
constexpr uint32_t ONE_BLK_HALF_NUM = 16;
constexpr uint32_t ONE_BLK_FLOAT_NUM = 8;

constexpr int32_t DEFAULT_BLOCK_SIZE = 256;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128;
constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128;
constexpr uint32_t ONE_REPEAT_FLOAT_SIZE = 64;
constexpr uint32_t HALF_REPEAT_SIZE = 128;
constexpr uint32_t FLOAT_REPEAT_SIZE = 64;
constexpr uint32_t MAX_REPEAT_HALF_SIZE = 128 * 255;
constexpr uint32_t MAX_REPEAT_FLOAT_SIZE = 64 * 255;
constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint8_t ONE_FOURTH_DEFAULT_REPEAT_STRIDE = 2;
constexpr uint64_t FULL_MASK = UINT64_MAX;

constexpr uint8_t DEFAULT_DATA_COPY_NBURST = 1;
constexpr uint8_t DEFAULT_DATA_COPY_STRIDE = 0;
constexpr uint32_t BRCB_BROADCAST_NUMBER = 8;
constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4;
constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;
constexpr uint8_t VDEQ_TENSOR_SIZE = 16;
constexpr int32_t K_MAX_DIM = 8;

constexpr uint32_t F32_INF = 0x7F800000;
constexpr uint32_t F32_NEG_INF = 0xFF800000;
constexpr uint32_t F32_NAN = 0x7FC00000;

constexpr uint32_t CACHE_LINE_SIZE = 64;
constexpr int32_t BYTE_PER_FRACTAL = 512;
constexpr uint32_t TOTAL_L1_SIZE = (512 << 10) - 128;
constexpr uint32_t TOTAL_L0A_SIZE = ACLSHIM_L0A_BYTES;
constexpr uint32_t TOTAL_L0B_SIZE = ACLSHIM_L0B_BYTES;
constexpr uint32_t TOTAL_L0C_SIZE = ACLSHIM_L0C_BYTES;
// Some instructions work in the end of UB.
constexpr uint32_t TMP_UB_SIZE = 8 << 10;
constexpr uint32_t TMP_UB_OFFSET = ACLSHIM_UB_BYTES - TMP_UB_SIZE;
constexpr int32_t TOTAL_VEC_LOCAL_SIZE = TMP_UB_OFFSET;

constexpr int16_t GetDataBlockSizeInBytes()
{
    return DEFAULT_C0_SIZE;
}

} // namespace AscendC

// The vendor's TopK leaves these in the global scope.
inline namespace aclshim_topk
{
constexpr uint32_t EIGHT = 8;
constexpr uint32_t SIXTEEN = 16;
} // namespace aclshim_topk
#endif
