// The classes that make a TCubeTiling. They collect a request, and libaclshim.so chooses the cut.
#ifndef ACLSHIM_ASCENDC_TILING_MATMUL_H
#define ACLSHIM_ASCENDC_TILING_MATMUL_H

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "../../graph/types.h"
#include "abi.h"
#include "platform/platform_ascendc.h"
#include "tiling_data.h"

namespace matmul_tiling
{

enum class DataType : int32_t {
    DT_FLOAT,
    DT_FLOAT16,
    DT_INT8,
    DT_INT32,
    DT_UINT8,
    DT_INT16 = 6,
    DT_UINT16,
    DT_UINT32,
    DT_INT64,
    DT_UINT64,
    DT_DOUBLE,
    DT_BOOL,
    DT_BF16 = 27,
    DT_UNDEFINED,
    DT_INT4,
    DT_BFLOAT16 = 33,
    DT_HIFLOAT8,
    DT_FLOAT8_E4M3FN,
    DT_FLOAT8_E5M2,
    DT_FLOAT4_E2M1,
    DT_FLOAT8_E8M0,
    DT_FLOAT4_E1M2,
    DT_MAX
};
enum class TPosition : int32_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    SHM = SPM,
    TSCM,
    MAX
};
enum class CubeFormat : int32_t {
    ND,
    NZ,
    ZN,
    ZZ,
    NN,
    ND_ALIGN,
    SCALAR,
    VECTOR,
    COLUMN_MAJOR,
    ROW_MAJOR = ND
};
enum class MatrixTraverse : int32_t {
    NOSET,
    FIRSTM,
    FIRSTN
};
enum class MatrixMadType : int32_t {
    NORMAL,
    HF32,
    MXMODE
};
enum class DequantType : int32_t {
    SCALAR,
    TENSOR
};
enum class ScheduleType : int32_t {
    INNER_PRODUCT,
    OUTER_PRODUCT,
    N_BUFFER_33
};

struct SysTilingTempBufSize {
    int32_t ubSize = 0;
    int32_t l1Size = 0;
    int32_t l0cSize = 0;
};

struct PlatformInfo {
    platform_ascendc::SocVersion socVersion;
    uint64_t l1Size;
    uint64_t l0CSize;
    uint64_t ubSize;
    uint64_t l0ASize;
    uint64_t l0BSize;
};

struct MatmulConfigParams {
    MatmulConfigParams(int32_t type = 1, bool cacheUb = false,
                       ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                       MatrixTraverse order = MatrixTraverse::NOSET, bool vectorNd2Nz = false)
        : mmConfigType(type), enableL1CacheUB(cacheUb), scheduleType(schedule), traverse(order),
          enVecND2NZ(vectorNd2Nz)
    {
    }

    int32_t mmConfigType;
    bool enableL1CacheUB;
    ScheduleType scheduleType;
    MatrixTraverse traverse;
    bool enVecND2NZ;
};

// Setters return 0, or -1 for a value that they leave out. A size of -1 asks for nothing.
class MatmulApiTilingBase
{
public:
    MatmulApiTilingBase()
    {
        aclshimProductMemories(&request_);
        request_.a.bits = request_.b.bits = 32;
        request_.cores = 1;
    }

    explicit MatmulApiTilingBase(const platform_ascendc::PlatformAscendC &platform)
        : MatmulApiTilingBase()
    {
        uint64_t ubBytes = 0;
        platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);
        request_.ubBytes = static_cast<int32_t>(ubBytes);
    }

    explicit MatmulApiTilingBase(const PlatformInfo &platform) : MatmulApiTilingBase()
    {
        request_.l1Bytes = static_cast<int32_t>(platform.l1Size);
        request_.l0aBytes = static_cast<int32_t>(platform.l0ASize);
        request_.l0bBytes = static_cast<int32_t>(platform.l0BSize);
        request_.l0cBytes = static_cast<int32_t>(platform.l0CSize);
        request_.ubBytes = static_cast<int32_t>(platform.ubSize);
    }

    virtual ~MatmulApiTilingBase() = default;

    int32_t SetAType(TPosition position, CubeFormat /*format*/, DataType type,
                     bool transposed = false)
    {
        request_.a = {BitsOf(type), transposed, position == TPosition::TSCM};
        return 0;
    }

    int32_t SetBType(TPosition position, CubeFormat /*format*/, DataType type,
                     bool transposed = false)
    {
        request_.b = {BitsOf(type), transposed, position == TPosition::TSCM};
        return 0;
    }

    int32_t SetCType(TPosition position, CubeFormat /*format*/, DataType type)
    {
        const bool inUb = position >= TPosition::VECIN && position <= TPosition::VECCALC;
        request_.ubResultBits = inUb ? BitsOf(type) : 0;
        return 0;
    }

    int32_t SetBiasType(TPosition /*position*/, CubeFormat /*format*/, DataType type)
    {
        biasBits_ = std::max(BitsOf(type), 16);
        return 0;
    }

    int32_t EnableBias(bool enabled = false)
    {
        hasBias_ = enabled;
        return 0;
    }

    int32_t SetBias(bool enabled = false)
    {
        return EnableBias(enabled);
    }

    int32_t SetDequantType(DequantType type)
    {
        request_.scaleVector = type == DequantType::TENSOR;
        return 0;
    }

    int32_t SetShape(int32_t m, int32_t n, int32_t k)
    {
        shape_ = {m, n, k};
        return 0;
    }

    int32_t SetOrgShape(int32_t m, int32_t n, int32_t k)
    {
        return SetOrgShape(m, n, k, k);
    }

    int32_t SetOrgShape(int32_t m, int32_t n, int32_t ka, int32_t kb)
    {
        original_ = {m, n, ka};
        originalKb_ = kb;
        return 0;
    }

    int32_t SetALayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d)
    {
        std::tie(tiling_.ALayoutInfoB, tiling_.ALayoutInfoS, tiling_.ALayoutInfoN,
                 tiling_.ALayoutInfoG, tiling_.ALayoutInfoD) = std::tie(b, s, n, g, d);
        return 0;
    }

    int32_t SetBLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d)
    {
        std::tie(tiling_.BLayoutInfoB, tiling_.BLayoutInfoS, tiling_.BLayoutInfoN,
                 tiling_.BLayoutInfoG, tiling_.BLayoutInfoD) = std::tie(b, s, n, g, d);
        return 0;
    }

    int32_t SetCLayout(int32_t b, int32_t s, int32_t n, int32_t g, int32_t d)
    {
        std::tie(tiling_.CLayoutInfoB, tiling_.CLayoutInfoS1, tiling_.CLayoutInfoN,
                 tiling_.CLayoutInfoG, tiling_.CLayoutInfoS2) = std::tie(b, s, n, g, d);
        return 0;
    }

    int32_t SetBatchInfoForNormal(int32_t batchA, int32_t batchB, int32_t m, int32_t n, int32_t k)
    {
        if (std::min({batchA, batchB, m, n, k}) <= 0)
            return Refuse(__func__, "every size must be positive");
        normalLayout_ = true;
        SetALayout(batchA, m, 1, 1, k);
        SetBLayout(batchB, n, 1, 1, k);
        return SetCLayout(std::max(batchA, batchB), m, 1, 1, n);
    }

    int32_t SetBatchNum(int32_t batches)
    {
        if (batches <= 0)
            return Refuse(__func__, "the number must be positive");
        tiling_.BatchNum = batches;
        return 0;
    }

    int32_t SetFixSplit(int32_t m = -1, int32_t n = -1, int32_t k = -1)
    {
        const int32_t block = 256 / std::max(request_.a.bits, 1);
        if (m == 0 || n == 0 || k == 0 || !Fix(request_.m, m, 16) || !Fix(request_.n, n, 16) ||
            !Fix(request_.k, k, block))
            return Refuse(
                __func__,
                "baseM and baseN must be multiples of 16, and baseK whole 32-byte blocks of A");
        return 0;
    }

    int32_t SetSplitRange(int32_t mostM = -1, int32_t mostN = -1, int32_t mostK = -1,
                          int32_t leastM = -1, int32_t leastN = -1, int32_t leastK = -1)
    {
        SetLimit(&aclshimProductAxis::tile, &aclshimCutLimits::most, {mostM, mostN, mostK});
        return SetLimit(&aclshimProductAxis::tile, &aclshimCutLimits::least,
                        {leastM, leastN, leastK});
    }

    int32_t SetBufferSpace(int32_t l1 = -1, int32_t l0c = -1, int32_t ub = -1, int32_t bias = -1)
    {
        if (std::min({l1, l0c, ub, bias}) < -1 || l1 > request_.l1Bytes ||
            l0c > request_.l0cBytes || ub > request_.ubBytes || bias > request_.biasBytes)
            return Refuse(__func__, "each size must be -1, or within its memory");
        request_.l1Bytes = Given(l1, request_.l1Bytes);
        request_.l0cBytes = Given(l0c, request_.l0cBytes);
        request_.ubBytes = Given(ub, request_.ubBytes);
        request_.biasBytes = Given(bias, request_.biasBytes);
        return 0;
    }

    int32_t SetTraverse(MatrixTraverse order)
    {
        request_.columnsFirst = order == MatrixTraverse::FIRSTN;
        return 0;
    }

    int32_t SetSparse(bool sparse = false)
    {
        request_.k.tile.multiple = sparse ? 64 : 0;
        return 0;
    }

    void SetMatmulConfigParams(const MatmulConfigParams &config)
    {
        request_.threeByThree = config.scheduleType == ScheduleType::N_BUFFER_33;
        SetTraverse(config.traverse);
    }

    void SetMatmulConfigParams(int32_t type = 1, bool cacheUb = false,
                               ScheduleType schedule = ScheduleType::INNER_PRODUCT,
                               MatrixTraverse order = MatrixTraverse::NOSET,
                               bool vectorNd2Nz = false)
    {
        SetMatmulConfigParams(MatmulConfigParams(type, cacheUb, schedule, order, vectorNd2Nz));
    }

    static int32_t SetMadType(MatrixMadType type)
    {
        return type == MatrixMadType::MXMODE ? Refuse(__func__, "a 910B has no MX products") : 0;
    }

    // The vendor's does nothing either.
    static int32_t SetDoubleBuffer(bool /*a*/, bool /*b*/, bool /*c*/, bool /*bias*/,
                                   bool /*toNz*/ = true, bool /*toNd*/ = true)
    {
        return 0;
    }

    int64_t GetTiling(AscendC::tiling::TCubeTiling &tiling)
    {
        return Choose(tiling);
    }

    int64_t GetTiling(optiling::TCubeTiling &tiling)
    {
        return Choose(tiling);
    }

    int32_t GetBaseM() const
    {
        return tiling_.baseM > 0 ? tiling_.baseM : -1;
    }

    int32_t GetBaseN() const
    {
        return tiling_.baseN > 0 ? tiling_.baseN : -1;
    }

    int32_t GetBaseK() const
    {
        return tiling_.baseK > 0 ? tiling_.baseK : -1;
    }

protected:
    struct Sizes {
        int32_t m, n, k;
    };

    int32_t SetLimit(aclshimCutLimits aclshimProductAxis::*cut, int32_t aclshimCutLimits::*limit,
                     Sizes sizes)
    {
        request_.m.*cut.*limit = Given(sizes.m, request_.m.*cut.*limit);
        request_.n.*cut.*limit = Given(sizes.n, request_.n.*cut.*limit);
        request_.k.*cut.*limit = Given(sizes.k, request_.k.*cut.*limit);
        return 0;
    }

    int32_t GetCoreGrid(int32_t &cores, int32_t &alongM, int32_t &alongN) const
    {
        if (tiling_.usedCoreNum == 0)
            return Refuse("GetCoreNum", "no call of GetTiling has succeeded");
        cores = tiling_.usedCoreNum;
        alongM = (request_.m.size - 1) / tiling_.singleCoreM + 1;
        alongN = (request_.n.size - 1) / tiling_.singleCoreN + 1;
        return 0;
    }

    aclshimProductRequest request_{};
    AscendC::tiling::TCubeTiling tiling_;

private:
    static int32_t Refuse(const char *function, const char *sentence)
    {
        std::fprintf(stderr, "aclshim: %s: %s\n", function, sentence);
        return -1;
    }

    static int32_t Given(int32_t size, int32_t otherwise)
    {
        return size != -1 ? size : otherwise;
    }

    static bool Fix(aclshimProductAxis &axis, int32_t size, int32_t unit)
    {
        if (size == -1)
            return true;
        if (size < 0 || size % unit != 0)
            return false;
        axis.tile.fixed = size;
        return true;
    }

    // 0 for a type that a 910B's cube core does not know.
    static int32_t BitsOf(DataType type)
    {
        switch (type) {
        case DataType::DT_FLOAT:
        case DataType::DT_INT32:
            return 32;
        case DataType::DT_FLOAT16:
        case DataType::DT_BF16:
        case DataType::DT_BFLOAT16:
            return 16;
        case DataType::DT_INT8:
        case DataType::DT_UINT8:
            return 8;
        case DataType::DT_INT4:
            return 4;
        default:
            return 0;
        }
    }

    template <typename Tiling>
    int64_t Choose(Tiling &tiling)
    {
        request_.m.size = Given(shape_.m, original_.m);
        request_.n.size = Given(shape_.n, original_.n);
        request_.k.size = Given(shape_.k, original_.k);
        request_.biasBits = hasBias_ ? biasBits_ : 0;
        request_.batches = normalLayout_ ? 0 : tiling_.BatchNum;
        if (const char *sentence = aclshimProductTiling(&request_, &tiling_))
            return Refuse("GetTiling", sentence);
        tiling_.M = Given(original_.m, shape_.m);
        tiling_.N = Given(original_.n, shape_.n);
        tiling_.Ka = Given(original_.k, shape_.k);
        tiling_.Kb = Given(originalKb_, shape_.k);
        AscendC::Host::Store(tiling_, tiling);
        return 0;
    }

    Sizes shape_{-1, -1, -1};
    Sizes original_{-1, -1, -1};
    int32_t originalKb_ = -1;
    int32_t biasBits_ = 32;
    bool hasBias_ = false;
    bool normalLayout_ = false;
};

class MatmulApiTiling : public MatmulApiTilingBase
{
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;
};

class MultiCoreMatmulTiling : public MatmulApiTilingBase
{
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t SetDim(int32_t cores)
    {
        request_.cores = cores;
        return 0;
    }

    int32_t SetSingleShape(int32_t m = -1, int32_t n = -1, int32_t k = -1)
    {
        return SetLimit(&aclshimProductAxis::single, &aclshimCutLimits::fixed, {m, n, k});
    }

    int32_t SetSingleRange(int32_t mostM = -1, int32_t mostN = -1, int32_t mostK = -1,
                           int32_t leastM = -1, int32_t leastN = -1, int32_t leastK = -1)
    {
        SetLimit(&aclshimProductAxis::single, &aclshimCutLimits::most, {mostM, mostN, mostK});
        return SetLimit(&aclshimProductAxis::single, &aclshimCutLimits::least,
                        {leastM, leastN, leastK});
    }

    int32_t SetAlignSplit(int32_t m, int32_t n, int32_t k)
    {
        return SetLimit(&aclshimProductAxis::single, &aclshimCutLimits::multiple, {m, n, k});
    }

    void EnableMultiCoreSplitK(bool enabled)
    {
        request_.splitK = enabled;
    }

    void SetSplitK(bool enabled)
    {
        EnableMultiCoreSplitK(enabled);
    }

    int32_t GetSingleShape(int32_t &m, int32_t &n, int32_t &k) const
    {
        m = tiling_.singleCoreM;
        n = tiling_.singleCoreN;
        k = tiling_.singleCoreK;
        return 0;
    }

    int32_t GetCoreNum(int32_t &cores, int32_t &alongM, int32_t &alongN) const
    {
        return GetCoreGrid(cores, alongM, alongN);
    }
};

class BatchMatmulTiling : public MatmulApiTilingBase
{
public:
    using MatmulApiTilingBase::MatmulApiTilingBase;

    int32_t GetCoreNum(int32_t &cores, int32_t &alongM, int32_t &alongN, int32_t &alongBatchM,
                       int32_t &alongBatchN) const
    {
        alongBatchM = alongBatchN = 1;
        return GetCoreGrid(cores, alongM, alongN);
    }
};

} // namespace matmul_tiling

// Each raises `sizes` to what the tiling uses, so that one buffer can serve several products.
inline int32_t MatmulGetTmpBufSizeV2(const AscendC::tiling::TCubeTiling &tiling,
                                     matmul_tiling::SysTilingTempBufSize &sizes)
{
    sizes.l1Size = std::max(sizes.l1Size, tiling.shareL1Size);
    sizes.l0cSize = std::max(sizes.l0cSize, tiling.shareL0CSize);
    sizes.ubSize = std::max({sizes.ubSize, tiling.shareUbSize, 2 * tiling.transLength});
    return 0;
}

inline int32_t MatmulGetTmpBufSize(const optiling::TCubeTiling &tiling,
                                   matmul_tiling::SysTilingTempBufSize &sizes)
{
    AscendC::tiling::TCubeTiling plain;
    tiling.SaveToBuffer(&plain, sizeof plain);
    return MatmulGetTmpBufSizeV2(plain, sizes);
}

constexpr auto *MultiCoreMatmulGetTmpBufSize = MatmulGetTmpBufSize;
constexpr auto *BatchMatmulGetTmpBufSize = MatmulGetTmpBufSize;
constexpr auto *MultiCoreMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSizeV2;
constexpr auto *BatchMatmulGetTmpBufSizeV2 = MatmulGetTmpBufSizeV2;

#endif
