// Scratch sizes and tilings of the functions that move elements. A tiling gets its shapes; the
// fields that only steer the vendor's loops stay 0.
#ifndef ACLSHIM_ASCENDC_TILING_REARRANGE_H
#define ACLSHIM_ASCENDC_TILING_REARRANGE_H

#include "../kernel_operator/options.h"
#include "sizes.h"

namespace AscendC
{

inline void GetBroadCastMaxMinTmpSize(const Host::Platform & /*platform*/, const ge::Shape &from,
                                      const ge::Shape &to, uint32_t typeSize, bool /*reuse*/,
                                      uint32_t &maxValue, uint32_t &minValue)
{
    maxValue = minValue = 0;
    if (!Host::IsUsable(__func__, from, typeSize) || !Host::IsUsable(__func__, to, typeSize))
        return;
    // Bytes go through half.
    const uint64_t widened =
        typeSize == 1
            ? 2 * (Host::RoundUp(Host::Count(from), 16) + Host::RoundUp(Host::Count(to), 16))
            : 0;
    const bool isTrivial = Host::Count(from) == 1 || Host::Count(from) == Host::Count(to);
    if (isTrivial && typeSize != 1)
        return;
    if (isTrivial || Host::Dim(from, 1) != 1) {
        Host::Exactly(widened + Host::block).Give(maxValue, minValue);
        return;
    }
    const uint64_t size = Host::Larger(typeSize, 2);
    const uint64_t rows = Host::Dim(to, 0);
    const uint64_t row = Host::Dim(to, 1) * size;
    const uint64_t padded = row % Host::block != 0 ? Host::RoundUp(row, Host::block) : 0;
    Host::Range{Host::RoundUp(rows, 8) * Host::block + rows * padded + widened,
                Host::block / size * (Host::block + padded) + widened}
        .Give(maxValue, minValue);
}

inline void GetPadMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, uint32_t &maxValue,
                                uint32_t &minValue)
{
    maxValue = minValue = 0;
    if (Host::IsUsable(__func__, shape, typeSize, 2))
        Host::Range{Host::RoundUp(Host::Count(shape), 16) * 2 * Host::block, Host::block * 2 * 16}
            .Give(maxValue, minValue);
}

template <typename Tiling>
void PadTilingFunc(const ge::Shape &shape, const ge::Shape &original, uint32_t /*bytes*/,
                   uint32_t typeSize, Tiling &out)
{
    if (!Host::IsUsable(__func__, shape, typeSize, 2) ||
        !Host::IsUsable(__func__, original, typeSize, 2))
        return;
    tiling::PadTiling t;
    t.srcHeight = Host::Narrow(Host::Dim(shape, 0));
    t.srcWidth = Host::Narrow(Host::Dim(shape, 1));
    t.srcOriWidth = Host::Narrow(Host::Dim(original, 1));
    Host::Store(t, out);
}

inline void GetUnPadMaxMinTmpSize(const Host::Platform & /*platform*/, const ge::Shape & /*shape*/,
                                  uint32_t /*typeSize*/, uint32_t &maxValue, uint32_t &minValue)
{
    maxValue = minValue = 0;
}

template <typename Tiling>
void UnPadTilingFunc(const ge::Shape &shape, uint32_t /*bytes*/, uint32_t typeSize, Tiling &out)
{
    if (!Host::IsUsable(__func__, shape, typeSize, 2))
        return;
    tiling::UnPadTiling t;
    t.srcHeight = Host::Narrow(Host::Dim(shape, 0));
    t.srcWidth = Host::Narrow(Host::Dim(shape, 1));
    Host::Store(t, out);
}

namespace Host
{

// The numbers of the kernel's TransposeType.
enum Transposition : uint32_t {
    nzToNd0213 = 1,
    nzToNz0213,
    nzToNzSplit,
    nzToNdSplit,
    nzToNdMerged,
    nzToNzMerged,
    plainMatrix
};

inline bool IsTransposable(const char *function, const ge::Shape &shape, uint32_t typeSize,
                           uint32_t type)
{
    return Require(type >= nzToNd0213 && type <= plainMatrix, function,
                   "a 910B has the transpose types 1 to 7") &&
           IsUsable(function, shape, typeSize, type == plainMatrix ? 2 : 4);
}

// The shape is B, N, S and H / N.
inline void FillHeads(const ge::Shape &shape, uint32_t type, tiling::ConfusionTransposeTiling &t)
{
    const uint32_t head = Narrow(Dim(shape, 3));
    const uint32_t hidden = Narrow(Dim(shape, 1) * head);
    const uint32_t hiddenFractals = Narrow(Pieces(hidden, 16));
    const uint32_t rowFractals = Narrow(Pieces(Dim(shape, 2), 16));
    const uint32_t headFractals = Narrow(Pieces(head, 16));
    if (type <= nzToNz0213) {
        t.param3 = 16 * headFractals;
        t.param4 = 16 * rowFractals;
        t.param5 = headFractals;
    } else if (type == nzToNzSplit) {
        t.param3 = head;
        t.param5 = hidden;
        t.param6 = hiddenFractals;
        t.param7 = rowFractals;
        t.param8 = 16 * hiddenFractals;
        t.param9 = 16 * rowFractals;
        t.param10 = headFractals;
        t.param11 = 16 * headFractals;
    } else {
        t.param3 = head;
        t.param4 = hidden;
        t.param5 = hiddenFractals;
        t.param6 = rowFractals;
        t.param7 = headFractals;
        t.param8 = 16 * (type == nzToNdSplit ? headFractals : hiddenFractals);
    }
}

} // namespace Host

inline void GetTransposeMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, uint32_t type,
                                      uint32_t &maxValue, uint32_t &minValue)
{
    maxValue = minValue = 0;
    if (!Host::IsTransposable(__func__, shape, typeSize, type) || type == Host::plainMatrix)
        return;
    const uint64_t square = uint64_t{typeSize} * 16 * 16;
    if (type <= Host::nzToNz0213)
        Host::Range{Host::Pieces(Host::Dim(shape, 2), 16) * square, square}.Give(maxValue,
                                                                                 minValue);
    else
        Host::Exactly(2 * square).Give(maxValue, minValue);
}

template <typename Tiling>
void GetTransposeTilingInfo(const ge::Shape &shape, uint32_t /*bytes*/, uint32_t typeSize,
                            uint32_t type, Tiling &out)
{
    if (!Host::IsTransposable(__func__, shape, typeSize, type))
        return;
    tiling::ConfusionTransposeTiling t;
    t.param0 = Host::block / typeSize;
    t.param1 = Host::Narrow(Host::Dim(shape, 0));
    t.param2 = Host::Narrow(Host::Dim(shape, 1));
    if (type != Host::plainMatrix)
        Host::FillHeads(shape, type, t);
    Host::Store(t, out);
}

constexpr auto *GetConfusionTransposeMaxMinTmpSize = GetTransposeMaxMinTmpSize;

template <typename Tiling>
void GetConfusionTransposeTilingInfo(const ge::Shape &shape, uint32_t bytes, uint32_t typeSize,
                                     uint32_t type, Tiling &out)
{
    GetTransposeTilingInfo(shape, bytes, typeSize, type, out);
}

template <typename Tiling>
void GetConfusionTransposeOnlyTilingInfo(const ge::Shape &shape, uint32_t bytes, uint32_t typeSize,
                                         Tiling &out)
{
    GetTransposeTilingInfo(shape, bytes, typeSize, Host::plainMatrix, out);
}

inline bool GetTransDataMaxMinTmpSize(const Host::Platform & /*platform*/, const ge::Shape &from,
                                      const ge::Shape &to, ge::DataType /*type*/,
                                      const TransDataConfig &config, uint32_t &maxValue,
                                      uint32_t &minValue)
{
    const bool packs = config.srcFormat == DataFormat::NCDHW;
    const ge::Shape &plain = packs ? from : to;
    const DataFormat packed = packs ? config.dstFormat : config.srcFormat;
    maxValue = minValue = 0;
    if (!Host::Require((packs || config.dstFormat == DataFormat::NCDHW) &&
                           (packed == DataFormat::NDC1HWC0 || packed == DataFormat::FRACTAL_Z_3D),
                       __func__,
                       "one format must be NCDHW, and the other NDC1HWC0 or FRACTAL_Z_3D") ||
        !Host::IsUsable(__func__, plain, 2, 5))
        return false;
    const uint64_t n = Host::RoundUp(Host::Dim(plain, 0), 16);
    const uint64_t c = Host::RoundUp(Host::Dim(plain, 1), 16);
    const uint64_t area = Host::Dim(plain, 3) * Host::Dim(plain, 4);
    const uint64_t channel = 2 * Host::Dim(plain, 2) * Host::RoundUp(area, 16); // bytes, padded
    uint64_t bytes = n * c * channel;
    if (packed == DataFormat::NDC1HWC0)
        bytes = c * channel + (packs ? channel : 512);
    else if (packs)
        bytes += Host::Larger(Host::Dim(plain, 1) * channel, 2 * Host::Dim(plain, 2) * area * n);
    else if (n != Host::Dim(plain, 0) || c != Host::Dim(plain, 1))
        bytes *= 2;
    return Host::Exactly(bytes).Give(maxValue, minValue);
}

} // namespace AscendC
#endif
