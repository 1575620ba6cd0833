// The choices that both a kernel and its host tiling name. Host code may be C++11.
#ifndef ACLSHIM_ASCENDC_OPTIONS_H
#define ACLSHIM_ASCENDC_OPTIONS_H

#include <cstdint>

namespace AscendC
{

enum class DataFormat : uint8_t {
    ND,
    NZ,
    NCHW,
    NC1HWC0,
    NHWC,
    NCDHW,
    NDC1HWC0,
    FRACTAL_Z_3D
};

struct TransDataConfig {
    DataFormat srcFormat;
    DataFormat dstFormat;
};

// A for an axis that stays, R for one that is reduced.
enum class ReducePattern : uint32_t {
    AR,
    RA
};

enum class TopKMode {
    TOPK_NORMAL,
    TOPK_NSMALL
};

} // namespace AscendC
#endif
