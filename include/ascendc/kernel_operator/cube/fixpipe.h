// The way out of L0C: Fixpipe, and the DataCopy that is the same instruction with bare registers.
#ifndef ACLSHIM_ASCENDC_CUBE_FIXPIPE_H
#define ACLSHIM_ASCENDC_CUBE_FIXPIPE_H

#include "../tensor.h"
#include "abi.h"

enum QuantMode_t {
    NoQuant,
    F322F16,
    F322BF16,
    DEQF16,
    VDEQF16,
    QF322B8_PRE,
    VQF322B8_PRE,
    REQ8,
    VREQ8,
    // The 950's, which portable kernels name. Fixpipe refuses them.
    QF322F16_PRE,
    QF322BF16_PRE,
};

namespace AscendC
{

enum class CO2Layout : uint8_t {
    NZ,
    ROW_MAJOR,
    COLUMN_MAJOR
};

struct FixpipeConfig {
    constexpr FixpipeConfig(CO2Layout layout, bool /* isToUB */ = false) : format(layout)
    {
    }

    CO2Layout format;
};

inline constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};

struct FixpipeParamsV220 {
    constexpr FixpipeParamsV220() = default;

    constexpr FixpipeParamsV220(uint16_t columns, uint16_t rows, uint16_t srcPitch,
                                uint32_t dstPitch, bool relu, QuantMode_t mode = NoQuant,
                                uint64_t scale = 0, uint16_t matrices = 1, uint16_t srcMatrix = 0,
                                uint16_t dstMatrix = 0, uint8_t flag = 0, bool splits = false)
        : nSize(columns), mSize(rows), srcStride(srcPitch), dstStride(dstPitch), reluEn(relu),
          quantPre(mode), deqScalar(scale), ndNum(matrices), srcNdStride(srcMatrix),
          dstNdStride(dstMatrix), unitFlag(flag), isChannelSplit(splits)
    {
    }

    uint16_t nSize = 0;
    uint16_t mSize = 0;
    uint16_t srcStride = 0;
    uint32_t dstStride = 0;
    bool reluEn = false;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    uint16_t ndNum = 1;
    uint16_t srcNdStride = 0;
    uint16_t dstNdStride = 0;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};

struct DataCopyCO12DstParams {
    constexpr DataCopyCO12DstParams() = default;

    constexpr DataCopyCO12DstParams(uint16_t columns, uint16_t rows, uint32_t dstPitch,
                                    uint16_t srcPitch, QuantMode_t mode, uint8_t relu, bool splits,
                                    bool rowMajor)
        : nSize(columns), mSize(rows), dstStride(dstPitch), srcStride(srcPitch), quantPre(mode),
          reluPre(relu), channelSplit(splits), nz2ndEn(rowMajor)
    {
    }

    uint16_t nSize = 0;
    uint16_t mSize = 0;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0;
    bool channelSplit = false;
    bool nz2ndEn = false;
    uint8_t unitFlag = 0;
    // A 910B ignores these.
    uint8_t sid = 0;
    uint8_t clipReluPre = 0;
    uint8_t eltWiseOp = 0;
};

// The older parameters count bursts, one for each 16 columns, and the gaps between them.
struct QuantParams {
    constexpr QuantParams(QuantMode_t mode = NoQuant, uint64_t scale = 0)
        : quantPre(mode), deqScalar(scale)
    {
    }

    QuantMode_t quantPre;
    uint64_t deqScalar;
};

struct Nz2NdParams {
    constexpr Nz2NdParams(bool rowMajor = false, uint16_t matrices = 1, uint16_t srcMatrix = 0,
                          uint16_t dstMatrix = 0, uint16_t columns = 0)
        : nz2ndEn(rowMajor), ndNum(matrices), srcNdStride(srcMatrix), dstNdStride(dstMatrix),
          originalNSize(columns)
    {
    }

    bool nz2ndEn;
    uint16_t ndNum;
    uint16_t srcNdStride;
    uint16_t dstNdStride;
    uint16_t originalNSize;
};

template <typename Sum = int32_t>
struct FixpipeParams {
    constexpr FixpipeParams() = default;

    constexpr FixpipeParams(uint16_t bursts, uint16_t blocks, uint16_t srcGap, uint32_t dstGap)
        : cburstNum(bursts), burstLen(blocks), srcStride(srcGap), dstStride(dstGap)
    {
    }

    uint16_t cburstNum = 1;
    uint16_t burstLen = 1;
    uint16_t srcStride = 0;
    uint32_t dstStride = 0;
    QuantParams quantParams;
    Nz2NdParams nz2ndParams;
    bool reluEn = false;
    uint8_t unitFlag = 0;
};

inline void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint16_t dstNdStride)
{
    aclshimCubeSetRegister(ACLSHIM_CUBE_MATRICES,
                           ndNum | uint64_t{srcNdStride} << 16 | uint64_t{dstNdStride} << 32);
}

inline void SetFixpipePreQuantFlag(uint64_t word)
{
    aclshimCubeSetRegister(ACLSHIM_CUBE_SCALE, word);
}

// With setRelu the tensor is for other chips' ReLU, and the scales are at the buffer's start.
template <typename T, bool setRelu = false>
void SetFixPipeConfig(const LocalTensor<T> &scales, bool clearsUnitFlags = false)
{
    const uint64_t unit = setRelu ? 0 : scales.handle.address / 128;
    aclshimCubeSetRegister(ACLSHIM_CUBE_SCALES_AT, unit << 8 | uint64_t{clearsUnitFlags} << 63);
}

template <typename T>
void SetFixPipeConfig(const LocalTensor<T> & /* reluPre */, const LocalTensor<T> &scales,
                      bool clearsUnitFlags = false)
{
    SetFixPipeConfig(scales, clearsUnitFlags);
}

namespace Shim
{

template <typename T>
void aim(aclshimFixpipe &work, const LocalTensor<T> &dst)
{
    work.dst = operand(dst);
}

template <typename T>
void aim(aclshimFixpipe &work, const GlobalTensor<T> &dst)
{
    work.dst = operand(LocalTensor<T>());
    work.global = &dst.handle;
}

inline aclshimFixpipe fixpipe_work(const DataCopyCO12DstParams &params)
{
    return {{},
            nullptr,
            {},
            nullptr,
            params.nSize,
            params.mSize,
            params.srcStride,
            params.dstStride,
            params.quantPre,
            params.unitFlag,
            params.reluPre != 0,
            params.channelSplit,
            params.nz2ndEn,
            false};
}

// Fixpipe sets the registers that it needs, and leaves them so.
inline aclshimFixpipe fixpipe_work(const FixpipeParamsV220 &params, bool rowMajor, int /* size */)
{
    const QuantMode_t mode = params.quantPre;
    if (rowMajor)
        SetFixpipeNz2ndFlag(params.ndNum, params.srcNdStride, params.dstNdStride);
    if (mode == DEQF16 || mode == QF322B8_PRE || mode == REQ8)
        SetFixpipePreQuantFlag(params.deqScalar);
    aclshimFixpipe work =
        fixpipe_work({params.nSize, params.mSize, params.dstStride, params.srcStride, mode,
                      params.reluEn, params.isChannelSplit, rowMajor});
    work.unitFlag = params.unitFlag;
    work.waitsForPipe = true;
    return work;
}

template <typename Sum>
aclshimFixpipe fixpipe_work(const FixpipeParams<Sum> &params, bool /* rowMajor */, int size)
{
    const Nz2NdParams &nd = params.nz2ndParams;
    const uint16_t rows = params.burstLen / 2;
    const FixpipeParamsV220 newer(nd.nz2ndEn ? nd.originalNSize : params.cburstNum * 16, rows,
                                  (params.srcStride + (rows + 15) / 16) * 16,
                                  params.dstStride + (nd.nz2ndEn ? 0 : params.burstLen * size / 4),
                                  params.reluEn, params.quantParams.quantPre,
                                  params.quantParams.deqScalar, nd.ndNum, nd.srcNdStride,
                                  nd.dstNdStride, params.unitFlag);
    return fixpipe_work(newer, nd.nz2ndEn, size);
}

template <typename Dst, typename U>
void drain(aclshimFixpipe work, const Dst &dst, const LocalTensor<U> &src,
           const aclshimLocal *scales, const aclshimSite *site)
{
    aim(work, dst);
    work.src = operand(src);
    work.scales = scales;
    aclshimCubeFixpipe(&work, site);
}

template <const FixpipeConfig &config>
constexpr bool is_row_major()
{
    static_assert(config.format != CO2Layout::COLUMN_MAJOR, "a 910B's Fixpipe has no COLUMN_MAJOR");
    return config.format == CO2Layout::ROW_MAJOR;
}

} // namespace Shim

#define ACLSHIM_FIXPIPE(To)                                                                        \
    template <typename T, typename U, const FixpipeConfig &config = CFG_ROW_MAJOR,                 \
              typename Params = FixpipeParamsV220>                                                 \
    void Fixpipe(const To<T> &dst, const LocalTensor<U> &src, const Params &params,                \
                 Shim::Site site = Shim::Site())                                                   \
    {                                                                                              \
        Shim::drain(Shim::fixpipe_work(params, Shim::is_row_major<config>(), sizeof(PrimT<T>)),    \
                    dst, src, nullptr, site.of("Fixpipe"));                                        \
    }                                                                                              \
    template <typename T, typename U, const FixpipeConfig &config = CFG_ROW_MAJOR,                 \
              typename S = uint64_t, typename Params = FixpipeParamsV220>                          \
    void Fixpipe(const To<T> &dst, const LocalTensor<U> &src, const LocalTensor<S> &scales,        \
                 const Params &params, Shim::Site site = Shim::Site())                             \
    {                                                                                              \
        Shim::drain(Shim::fixpipe_work(params, Shim::is_row_major<config>(), sizeof(PrimT<T>)),    \
                    dst, src, &scales.handle, site.of("Fixpipe"));                                 \
    }                                                                                              \
    template <typename T, typename U>                                                              \
    void DataCopy(const To<T> &dst, const LocalTensor<U> &src,                                     \
                  const DataCopyCO12DstParams &params, Shim::Site site = Shim::Site())             \
    {                                                                                              \
        Shim::drain(Shim::fixpipe_work(params), dst, src, nullptr, site.of("DataCopy"));           \
    }

ACLSHIM_FIXPIPE(GlobalTensor)
ACLSHIM_FIXPIPE(LocalTensor)
#undef ACLSHIM_FIXPIPE

} // namespace AscendC
#endif
