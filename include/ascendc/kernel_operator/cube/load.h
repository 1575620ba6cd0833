// LoadData in its three forms, and the registers that the third reads.
#ifndef ACLSHIM_ASCENDC_CUBE_LOAD_H
#define ACLSHIM_ASCENDC_CUBE_LOAD_H

#include "../tensor.h"
#include "abi.h"

namespace AscendC
{

constexpr int32_t PAD_SIZE = 4;

// In these two, repeatTimes has 8 bits on a card. It is wider here so that a wrap is reported.
struct LoadData2DParams {
    constexpr LoadData2DParams() = default;

    constexpr LoadData2DParams(uint16_t start, uint32_t repeats, uint16_t stride, uint8_t id,
                               uint16_t gap, bool transposes, uint8_t mode)
        : startIndex(start), repeatTimes(repeats), srcStride(stride), sid(id), dstGap(gap),
          ifTranspose(transposes), addrMode(mode)
    {
    }

    uint16_t startIndex = 0;
    uint32_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint8_t sid = 0;
    uint16_t dstGap = 0;
    bool ifTranspose = false;
    uint8_t addrMode = 0;
};

using LoadData2dParams = LoadData2DParams;

struct LoadData2dTransposeParams {
    constexpr LoadData2dTransposeParams() = default;

    constexpr LoadData2dTransposeParams(uint16_t start, uint32_t repeats, uint16_t stride,
                                        uint16_t gap, uint16_t pieceGap, uint8_t mode = 0)
        : startIndex(start), repeatTimes(repeats), srcStride(stride), dstGap(gap),
          dstFracGap(pieceGap), addrMode(mode)
    {
    }

    uint16_t startIndex = 0;
    uint32_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint16_t dstGap = 0;
    uint16_t dstFracGap = 0;
    uint8_t addrMode = 0;
};

template <typename T>
struct LoadData3DParamsV2 {
    constexpr LoadData3DParamsV2() = default;

    constexpr LoadData3DParamsV2(const uint8_t pads[PAD_SIZE], uint16_t height, uint16_t width,
                                 uint16_t channels, uint16_t columns, uint16_t rows,
                                 uint16_t firstColumn, uint16_t firstRow, uint8_t stepW,
                                 uint8_t stepH, uint8_t tapsW, uint8_t tapsH, uint8_t dilationW,
                                 uint8_t dilationH, bool transposes, bool smallK, T value,
                                 bool isWide = false, bool isTall = false, bool usesRight = false)
        : padList{pads[0], pads[1], pads[2], pads[3]}, l1H(height), l1W(width),
          channelSize(channels), kExtension(columns), mExtension(rows), kStartPt(firstColumn),
          mStartPt(firstRow), strideW(stepW), strideH(stepH), filterW(tapsW), filterH(tapsH),
          dilationFilterW(dilationW), dilationFilterH(dilationH), enTranspose(transposes),
          enSmallK(smallK), padValue(value), filterSizeW(isWide), filterSizeH(isTall),
          fMatrixCtrl(usesRight)
    {
    }

    uint8_t padList[PAD_SIZE] = {};
    uint16_t l1H = 0;
    uint16_t l1W = 0;
    uint16_t channelSize = 0;
    uint16_t kExtension = 0;
    uint16_t mExtension = 0;
    uint16_t kStartPt = 0;
    uint16_t mStartPt = 0;
    uint8_t strideW = 1;
    uint8_t strideH = 1;
    uint8_t filterW = 1;
    uint8_t filterH = 1;
    uint8_t dilationFilterW = 1;
    uint8_t dilationFilterH = 1;
    bool enTranspose = false;
    bool enSmallK = false; // which a 910B ignores
    T padValue = {};
    bool filterSizeW = false;
    bool filterSizeH = false;
    bool fMatrixCtrl = false;
};

struct LoadData3DParamsV2Pro {
    constexpr LoadData3DParamsV2Pro() = default;

    constexpr LoadData3DParamsV2Pro(uint16_t channels, bool transposes, bool smallK, bool isWide,
                                    bool isTall, bool usesRight, uint64_t extents, uint64_t filter)
        : channelSize(channels), enTranspose(transposes), enSmallK(smallK), filterSizeW(isWide),
          filterSizeH(isTall), fMatrixCtrl(usesRight), extConfig(extents), filterConfig(filter)
    {
    }

    uint16_t channelSize = 0;
    bool enTranspose = false;
    bool enSmallK = false;
    bool filterSizeW = false;
    bool filterSizeH = false;
    bool fMatrixCtrl = false;
    uint64_t extConfig = 0;
    uint64_t filterConfig = 0x010101010101;
};

// The 950's. Portable kernels name it in functions that they never call on a 910B.
struct LoadData2DParamsV2 {
    constexpr LoadData2DParamsV2(uint32_t firstRow = 0, uint32_t firstColumn = 0, uint16_t rows = 0,
                                 uint16_t columns = 0, int32_t srcPitch = 0, uint16_t dstPitch = 0,
                                 bool transposes = false, uint8_t id = 0)
        : mStartPosition(firstRow), kStartPosition(firstColumn), mStep(rows), kStep(columns),
          srcStride(srcPitch), dstStride(dstPitch), ifTranspose(transposes), sid(id)
    {
    }

    uint32_t mStartPosition;
    uint32_t kStartPosition;
    uint16_t mStep;
    uint16_t kStep;
    int32_t srcStride;
    uint16_t dstStride;
    bool ifTranspose;
    uint8_t sid;
};

struct IsResetLoad3dConfig {
    constexpr IsResetLoad3dConfig(bool setsImage, bool setsPadding)
        : isSetFMatrix(setsImage), isSetPadding(setsPadding)
    {
    }

    bool isSetFMatrix;
    bool isSetPadding;
};

inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};

enum class FmatrixMode : uint8_t {
    FMATRIX_LEFT,
    FMATRIX_RIGHT
};

struct LoadDataRepeatParam {
    constexpr LoadDataRepeatParam() = default;

    constexpr LoadDataRepeatParam(uint16_t stride, uint8_t times, uint8_t mode)
        : repeatStride(stride), repeatTime(times), repeatMode(mode)
    {
    }

    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1;
    uint8_t repeatMode = 0;
};

inline void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE],
                       FmatrixMode mode)
{
    uint64_t word = l1W | uint64_t{l1H} << 16;
    for (int side = 0; side < PAD_SIZE; side++)
        word |= uint64_t{padList[side]} << (32 + 8 * side);
    aclshimCubeSetRegister(ACLSHIM_CUBE_LEFT_IMAGE + static_cast<int>(mode), word);
}

inline void Load3DSetFMatrixCal(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE])
{
    SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_LEFT);
}

inline void Load3DSetFMatrixBCal(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE])
{
    SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_RIGHT);
}

template <typename T>
void SetLoadDataPaddingValue(T value)
{
    const uint64_t bits = Shim::bits_of(value);
    aclshimCubeSetRegister(ACLSHIM_CUBE_PADDING, sizeof(T) == 1 ? bits << 8 | bits : bits);
}

template <typename T>
void Load3DSetPaddingCal(T value)
{
    SetLoadDataPaddingValue(value);
}

inline void SetLoadDataRepeat(const LoadDataRepeatParam &params)
{
    aclshimCubeSetRegister(ACLSHIM_CUBE_REPEAT, params.repeatStride |
                                                    uint64_t{params.repeatTime} << 16 |
                                                    uint64_t{params.repeatMode} << 24);
}

inline void SetLoadDataBoundary(uint32_t bytes)
{
    aclshimCubeSetRegister(ACLSHIM_CUBE_BOUNDARY, bytes);
}

namespace Shim
{

inline aclshimFractalLoad fractal_load(const LoadData2DParams &params)
{
    return {params.ifTranspose ? ACLSHIM_FRACTALS_TRANSPOSED : ACLSHIM_FRACTALS_PLAIN,
            params.startIndex,
            params.repeatTimes,
            params.srcStride,
            params.dstGap,
            0,
            params.addrMode != 0};
}

template <typename T>
void load_fractals(const LocalTensor<T> &dst, const LocalTensor<T> &src,
                   const aclshimFractalLoad &load, const aclshimSite *site)
{
    const aclshimOperand to = operand(dst);
    const aclshimOperand from = operand(src);
    aclshimCubeLoadFractals(&to, &from, nullptr, &load, site);
}

// `flags` is either form of the parameters, for the members that they share.
template <typename T, typename Params>
void load_windows(const LocalTensor<T> &dst, const LocalTensor<T> &src, aclshimWindowLoad load,
                  const Params &flags, const aclshimSite *site)
{
    const aclshimOperand to = operand(dst);
    const aclshimOperand from = operand(src);
    load.filter[0] += flags.filterSizeW ? 256 : 0;
    load.filter[1] += flags.filterSizeH ? 256 : 0;
    aclshimCubeLoadWindows(&to, &from, &load, site);
}

} // namespace Shim

template <typename T>
void LoadData(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LoadData2DParams &params,
              Shim::Site site = Shim::Site())
{
    Shim::load_fractals(dst, src, Shim::fractal_load(params), site.of("LoadData"));
}

template <typename T>
void LoadData(const LocalTensor<T> &dst, const GlobalTensor<T> &src, const LoadData2DParams &params,
              Shim::Site site = Shim::Site())
{
    const aclshimOperand to = Shim::operand(dst);
    const aclshimFractalLoad load = Shim::fractal_load(params);
    aclshimCubeLoadFractals(&to, &to, &src.handle, &load, site.of("LoadData"));
}

template <typename T, typename Source, typename Params,
          std::enable_if_t<std::is_same_v<Params, LoadData2DParamsV2>, bool> = true>
void LoadData(const LocalTensor<T> &, const Source &, const Params &)
{
    static_assert(sizeof(Params) == 0, "a 910B has no LoadData with LoadData2DParamsV2");
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T> &dst, const LocalTensor<T> &src,
                           const LoadData2dTransposeParams &params, Shim::Site site = Shim::Site())
{
    Shim::load_fractals(dst, src,
                        {ACLSHIM_FRACTALS_SQUARES, params.startIndex, params.repeatTimes,
                         params.srcStride, params.dstGap, params.dstFracGap, false},
                        site.of("LoadDataWithTranspose"));
}

template <typename T = int8_t, typename U = uint8_t>
void LoadDataWithSparse(const LocalTensor<T> &dst, const LocalTensor<T> &src,
                        const LocalTensor<U> &idx, const LoadData2DParams &params,
                        Shim::Site site = Shim::Site())
{
    static_assert(std::is_same_v<PrimT<T>, int8_t> && std::is_same_v<PrimT<U>, uint8_t>,
                  "LoadDataWithSparse takes int8_t weights and a uint8_t index");
    const aclshimOperand to = Shim::operand(dst);
    const aclshimOperand from = Shim::operand(src);
    const aclshimFractalLoad load = {
        ACLSHIM_FRACTALS_PLAIN, params.startIndex, params.repeatTimes, 1, 0, 0, false};
    aclshimCubeLoadSparse(&to, &from, &idx.handle, &load, site.of("LoadDataWithSparse"));
}

template <typename T, const IsResetLoad3dConfig &config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadData(const LocalTensor<T> &dst, const LocalTensor<T> &src,
              const LoadData3DParamsV2<PrimT<T>> &params, Shim::Site site = Shim::Site())
{
    if (config.isSetFMatrix)
        Load3DSetFMatrixCal(params.l1H, params.l1W, params.padList);
    if (config.isSetPadding)
        SetLoadDataPaddingValue(params.padValue);
    Shim::load_windows(dst, src,
                       {params.channelSize,
                        params.kExtension,
                        params.mExtension,
                        params.kStartPt,
                        params.mStartPt,
                        {params.strideW, params.strideH},
                        {params.filterW, params.filterH},
                        {params.dilationFilterW, params.dilationFilterH},
                        params.enTranspose,
                        params.fMatrixCtrl},
                       params, site.of("LoadData"));
}

template <typename T>
void LoadData(const LocalTensor<T> &dst, const LocalTensor<T> &src,
              const LoadData3DParamsV2Pro &params, Shim::Site site = Shim::Site())
{
    const auto extent = [&](int i) { return static_cast<uint16_t>(params.extConfig >> 16 * i); };
    const auto filter = [&](int i) { return static_cast<uint8_t>(params.filterConfig >> 8 * i); };
    Shim::load_windows(dst, src,
                       {params.channelSize,
                        extent(0),
                        extent(1),
                        extent(2),
                        extent(3),
                        {filter(0), filter(1)},
                        {filter(2), filter(3)},
                        {filter(4), filter(5)},
                        params.enTranspose,
                        params.fMatrixCtrl},
                       params, site.of("LoadData"));
}

} // namespace AscendC
#endif
