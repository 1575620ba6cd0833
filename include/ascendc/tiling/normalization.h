// Scratch sizes and tilings of the norms. A tiling gets its shapes and reciprocals; the fields that
// only steer the vendor's loops stay 0.
#ifndef ACLSHIM_ASCENDC_TILING_NORMALIZATION_H
#define ACLSHIM_ASCENDC_TILING_NORMALIZATION_H

#include "sizes.h"

namespace AscendC
{
namespace Host
{

inline uint64_t FloatBytes(uint64_t count)
{
    return RoundUp(count * floatSize, block);
}

// Float copies of the rows being worked on, and a mean and a variance for every row.
inline Range MomentsRange(uint64_t rows, uint64_t width, uint32_t typeSize, bool reuse)
{
    const uint64_t copies = reuse && typeSize == floatSize ? 2 : 3;
    const uint64_t moments = 2 * FloatBytes(rows);
    return {copies * FloatBytes(rows * width) + moments, copies * FloatBytes(width) + moments};
}

inline uint64_t Rows(const ge::Shape &bsh)
{
    return Dim(bsh, 0) * Dim(bsh, 1);
}

inline float Reciprocal(uint64_t count)
{
    return 1.0F / static_cast<float>(count);
}

template <typename Plain>
Plain WithShape(const ge::Shape &bsh, uint64_t originalWidth)
{
    Plain t;
    t.bLength = Narrow(Dim(bsh, 0));
    t.sLength = Narrow(Dim(bsh, 1));
    t.hLength = Narrow(Dim(bsh, 2));
    t.originalHLength = Narrow(originalWidth);
    return t;
}

template <typename Plain>
Plain WithMoments(const ge::Shape &bsh, uint64_t originalWidth, uint32_t bytes)
{
    Plain t = WithShape<Plain>(bsh, originalWidth);
    t.inputXSize = Narrow(Rows(bsh) * Dim(bsh, 2));
    t.meanVarSize = Narrow(Rows(bsh));
    t.tmpBufSize = bytes / floatSize;
    t.lastDimValueBack = Reciprocal(originalWidth);
    return t;
}

inline bool IsBasicBlock(const char *function, uint64_t rows, uint64_t width)
{
    return Require(rows % 8 == 0 && width % 64 == 0, function,
                   "a basic block has a multiple of 8 rows, each of a multiple of 64 elements");
}

inline bool IsPaddedFrom(const char *function, const ge::Shape &shape, const ge::Shape &original,
                         uint32_t typeSize)
{
    return IsUsable(function, original, typeSize, 3) &&
           Require(
               Dim(shape, 0) == Dim(original, 0) && Dim(shape, 1) == Dim(original, 1) &&
                   Dim(shape, 2) >= Dim(original, 2) && Dim(shape, 2) * typeSize % block == 0,
               function,
               "the shape must be the original one, with its rows padded to whole 32-byte blocks");
}

inline bool IsEnough(const char *function, uint32_t bytes, uint64_t least)
{
    return Require(bytes >= least, function,
                   "the scratch space is below the minimum for this shape");
}

inline Range NormalizeRange(const ge::Shape &shape, uint32_t gammaSize, uint32_t typeSize)
{
    const uint64_t row = FloatBytes(RoundUp(Dim(shape, 1), block / typeSize));
    return {2 * row * (RoundUp(Dim(shape, 0), 8) + 1),
            Larger(FloatBytes(Dim(shape, 0)), (gammaSize == floatSize ? 2 : 4) * row)};
}

} // namespace Host

// The shape is B, S, H and the H before padding.
inline void GetLayerNormMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool reuse,
                                      uint32_t &maxValue, uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize, 3))
        range = Host::MomentsRange(Host::Rows(shape), Host::Dim(shape, 2), typeSize, reuse);
    range.Give(maxValue, minValue);
}

template <typename Tiling>
void GetLayerNormNDTilingInfo(const ge::Shape &shape, uint32_t bytes, uint32_t typeSize,
                              bool /*reuse*/, Tiling &out)
{
    if (Host::IsUsable(__func__, shape, typeSize, 4))
        Host::Store(Host::WithMoments<tiling::LayerNormTiling>(shape, Host::Dim(shape, 3), bytes),
                    out);
}

constexpr void (*GetLayerNormNDTillingInfo)(const ge::Shape &, uint32_t, uint32_t, bool,
                                            optiling::LayerNormTiling &) = GetLayerNormNDTilingInfo;

// The form that gives the reciprocal deviation. The shape is A and R.
inline void GetLayerNormMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool /*reuse*/,
                                      bool /*rstd*/, bool /*onlyOutput*/, uint32_t &maxValue,
                                      uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize, 2)) {
        const uint64_t variances = Host::FloatBytes(Host::Dim(shape, 0));
        range = Host::NormalizeRange(shape, typeSize, typeSize);
        range = {range.most + variances, range.least + variances};
    }
    range.Give(maxValue, minValue);
}

template <typename Tiling>
void GetLayerNormNDTilingInfo(const ge::Shape &shape, uint32_t bytes, uint32_t typeSize,
                              bool /*reuse*/, bool /*rstd*/, Tiling &out)
{
    if (!Host::IsUsable(__func__, shape, typeSize, 2))
        return;
    tiling::LayerNormSeparateTiling t;
    t.aLength = t.meanVarSize = Host::Narrow(Host::Dim(shape, 0));
    t.rLength = Host::Narrow(Host::Dim(shape, 1));
    t.inputXSize = Host::Narrow(t.aLength * Host::RoundUp(t.rLength, Host::block / typeSize));
    t.tmpBufSize = bytes / Host::floatSize;
    t.rValueBack = Host::Reciprocal(t.rLength);
    Host::Store(t, out);
}

inline void GetNormalizeMaxMinTmpSize(const ge::Shape &shape, uint32_t gammaSize, uint32_t typeSize,
                                      bool /*reuse*/, bool /*rstd*/, bool /*onlyOutput*/,
                                      uint32_t &maxValue, uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize, 2))
        range = Host::NormalizeRange(shape, gammaSize, typeSize);
    range.Give(maxValue, minValue);
}

inline void GetWelfordUpdateMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize,
                                          uint32_t /*momentSize*/, bool reuse, bool /*inPlace*/,
                                          uint32_t &maxValue, uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize)) {
        const uint64_t ofFloat = reuse ? 1 : 2;
        const uint64_t least = (typeSize == 2 ? 3 : ofFloat) * Host::repeat;
        range = {Host::Pieces(Host::Count(shape), 64) * least, least};
    }
    range.Give(maxValue, minValue);
}

inline void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize,
                                            bool /*reuse*/, uint32_t &maxValue, uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize))
        range = {
            2 * (Host::repeat + Host::Larger(Host::Count(shape) * Host::floatSize, Host::repeat)),
            4 * Host::repeat};
    range.Give(maxValue, minValue);
}

inline void GetLayerNormGradMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool reuse,
                                          uint32_t &maxValue, uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize, 3)) {
        const uint64_t width = Host::Dim(shape, 2);
        const uint64_t ofFloat = reuse ? 4 : 6;
        const uint64_t row = (typeSize == 2 ? 9 : ofFloat) * width * typeSize;
        range = {row * std::max(Host::Rows(shape), width),
                 row * std::min(Host::Rows(shape), width)};
    }
    range.Give(maxValue, minValue);
}

template <typename Tiling>
void GetLayerNormGradNDTilingInfo(const ge::Shape &shape, uint32_t bytes, uint32_t typeSize,
                                  bool /*reuse*/, Tiling &out)
{
    if (!Host::IsUsable(__func__, shape, typeSize, 4))
        return;
    auto t = Host::WithShape<tiling::LayerNormGradTiling>(shape, Host::Dim(shape, 3));
    t.stackBufferSize = bytes;
    const float once = Host::Reciprocal(t.originalHLength);
    const float twice = 2 * once;
    std::memcpy(&t.lastDimValueBack, &once, sizeof once);
    std::memcpy(&t.lastDimValueBackMulTwo, &twice, sizeof twice);
    Host::Store(t, out);
}

inline void GetLayerNormGradBetaMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize,
                                              bool /*reuse*/, uint32_t &maxValue,
                                              uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize, 3)) {
        const uint64_t row = (typeSize == 2 ? 4 : 2) * Host::Dim(shape, 2) * Host::floatSize;
        range = {row * Host::Rows(shape), row};
    }
    range.Give(maxValue, minValue);
}

template <typename Tiling>
void GetLayerNormGradBetaNDTilingInfo(const ge::Shape &shape, uint32_t bytes, uint32_t typeSize,
                                      bool /*reuse*/, Tiling &out)
{
    if (!Host::IsUsable(__func__, shape, typeSize, 4))
        return;
    auto t = Host::WithShape<tiling::LayerNormGradBetaTiling>(shape, Host::Dim(shape, 3));
    t.stackBufferSize = bytes / Host::floatSize;
    t.bsLength = Host::Narrow(Host::Rows(shape));
    t.bshLength = Host::Narrow(Host::Rows(shape) * t.hLength);
    Host::Store(t, out);
}

inline bool GetRmsNormMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, uint32_t &maxValue,
                                    uint32_t &minValue, bool basic = false)
{
    const uint64_t rows = Host::Rows(shape);
    const uint64_t width = Host::Dim(shape, 2);
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize, 3) &&
        (!basic || (Host::IsBasicBlock(__func__, rows, width) &&
                    Host::Require(width < 2048, __func__, "a basic block's H is below 2048")))) {
        const uint64_t row = (typeSize == 2 ? 2 : 1) * width;
        range = {(rows * row + Host::RoundUp(rows, Host::block / typeSize)) * Host::floatSize,
                 (row + 8) * Host::floatSize};
    }
    return range.Give(maxValue, minValue);
}

template <typename Tiling>
bool GetRmsNormTilingInfo(const ge::Shape &shape, const ge::Shape &original, uint32_t bytes,
                          uint32_t typeSize, Tiling &out, bool basic = false)
{
    uint32_t most = 0;
    uint32_t least = 0;
    if (!GetRmsNormMaxMinTmpSize(shape, typeSize, most, least, basic) ||
        !Host::IsPaddedFrom(__func__, shape, original, typeSize) ||
        !Host::IsEnough(__func__, bytes, least))
        return false;
    auto t = Host::WithShape<tiling::RmsNormTiling>(shape, Host::Dim(original, 2));
    t.reciprocalOfHLength = Host::Reciprocal(t.originalHLength);
    Host::Store(t, out);
    return true;
}

inline bool GetDeepNormMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool reuse,
                                     bool basic, uint32_t &maxValue, uint32_t &minValue)
{
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize, 3) &&
        (!basic || Host::IsBasicBlock(__func__, Host::Rows(shape), Host::Dim(shape, 2))))
        range = Host::MomentsRange(Host::Rows(shape), Host::Dim(shape, 2), typeSize, reuse);
    return range.Give(maxValue, minValue);
}

template <typename Tiling>
bool GetDeepNormTilingInfo(const ge::Shape &shape, const ge::Shape &original, uint32_t bytes,
                           uint32_t typeSize, bool reuse, bool basic, Tiling &out)
{
    uint32_t most = 0;
    uint32_t least = 0;
    const uint64_t width = Host::Dim(shape, 2);
    if (!GetDeepNormMaxMinTmpSize(shape, typeSize, reuse, basic, most, least) ||
        !Host::IsPaddedFrom(__func__, shape, original, typeSize) ||
        !Host::IsEnough(__func__, bytes, least) ||
        !Host::Require(width <= 2040 && (!basic || width == Host::Dim(original, 2)), __func__,
                       "H is at most 2040, and has no padding in a basic block"))
        return false;
    Host::Store(Host::WithMoments<tiling::DeepNormTiling>(shape, Host::Dim(original, 2), bytes),
                out);
    return true;
}

inline bool GetBatchNormMaxMinTmpSize(const ge::Shape &shape, const ge::Shape &original,
                                      uint32_t typeSize, bool /*reuse*/, uint32_t &maxValue,
                                      uint32_t &minValue, bool basic = false)
{
    const uint64_t batch = Host::Dim(original, 0);
    const uint64_t features = Host::Dim(shape, 1) * Host::Dim(shape, 2);
    Host::Range range{};
    if (Host::IsUsable(__func__, shape, typeSize, 3) &&
        Host::IsUsable(__func__, original, typeSize) &&
        (!basic || Host::IsBasicBlock(__func__, batch, features))) {
        const uint64_t fewest = basic ? 64 : Host::block / typeSize;
        range = Host::MomentsRange(features, batch, typeSize, false);
        range.least = Host::MomentsRange(features, batch * fewest, typeSize, false).least;
    }
    return range.Give(maxValue, minValue);
}

template <typename Tiling>
bool GetBatchNormNDTilingInfo(const ge::Shape &shape, const ge::Shape &original, uint32_t bytes,
                              uint32_t typeSize, bool reuse, Tiling &out, bool basic = false)
{
    uint32_t most = 0;
    uint32_t least = 0;
    const uint64_t features = Host::Dim(shape, 1) * Host::Dim(shape, 2);
    if (!GetBatchNormMaxMinTmpSize(shape, original, typeSize, reuse, most, least, basic) ||
        !Host::IsEnough(__func__, bytes, least) ||
        !Host::Require(features * typeSize % Host::block == 0, __func__,
                       "S times H must fill whole 32-byte blocks"))
        return false;
    tiling::BatchNormTiling t;
    t.originalBLength = Host::Narrow(Host::Dim(original, 0));
    t.meanVarSize = Host::Narrow(features);
    t.tmpBufSize = bytes / Host::floatSize;
    t.firstDimValueBack = Host::Reciprocal(t.originalBLength);
    Host::Store(t, out);
    return true;
}

namespace Host
{

// The shape is N, C, H and W. The result has no groups if it was refused.
inline tiling::GroupNormTiling Groups(const char *function, const ge::Shape &shape,
                                      uint32_t typeSize, uint32_t groups)
{
    tiling::GroupNormTiling t;
    if (!IsUsable(function, shape, typeSize, 4) ||
        !Require(groups != 0 && groups <= Dim(shape, 1), function, "there must be 1 to C groups"))
        return t;
    t.n = Narrow(Dim(shape, 0));
    t.c = Narrow(Dim(shape, 1));
    t.hw = Narrow(Dim(shape, 2) * Dim(shape, 3));
    t.g = groups;
    t.d = t.c / groups;
    t.hwAlignSize = Narrow(RoundUp(t.hw, block / typeSize));
    t.dhwAlignSize = Narrow(uint64_t{t.d} * t.hwAlignSize);
    t.meanVarSize = Narrow(uint64_t{t.n} * groups);
    t.inputXSize = Narrow(uint64_t{t.meanVarSize} * t.dhwAlignSize);
    t.factor = Reciprocal(uint64_t{t.d} * t.hw);
    return t;
}

} // namespace Host

inline void GetGroupNormMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool reuse,
                                      uint32_t groups, uint32_t &maxValue, uint32_t &minValue)
{
    const tiling::GroupNormTiling t = Host::Groups(__func__, shape, typeSize, groups);
    Host::MomentsRange(t.meanVarSize, t.dhwAlignSize, typeSize, reuse).Give(maxValue, minValue);
}

template <typename Tiling>
void GetGroupNormNDTilingInfo(const ge::Shape &shape, uint32_t bytes, uint32_t typeSize,
                              bool /*reuse*/, uint32_t groups, Tiling &out)
{
    tiling::GroupNormTiling t = Host::Groups(__func__, shape, typeSize, groups);
    t.tmpBufSize = bytes / Host::block * 8;
    if (t.g != 0)
        Host::Store(t, out);
}

} // namespace AscendC
#endif
