// Scratch sizes and tilings of the softmax family. Each takes as many rows at once as fit.
#ifndef ACLSHIM_ASCENDC_TILING_SOFTMAX_H
#define ACLSHIM_ASCENDC_TILING_SOFTMAX_H

#include "sizes.h"

namespace AscendC
{
namespace Host
{

struct SoftmaxRows {
    uint64_t m = 0; // 0 if the arguments were refused
    uint64_t k = 0;
    uint64_t lanes = 0;     // of a row's maximum or sum
    uint64_t floats = 0;    // of scratch space for each row
    uint64_t group = 8;     // rows are taken in multiples of this
    bool evenPasses = true; // a basic block's passes are equal

    SoftmaxRows(const char *function, const ge::Shape &shape, uint32_t typeSize)
    {
        if (!IsUsable(function, shape, typeSize) ||
            !Require(typeSize == 2 || typeSize == 4, function, "the type must be half or float"))
            return;
        k = LastDim(shape);
        m = Count(shape) / k;
        lanes = block / typeSize;
        floats = lanes + k + 64;
    }

    bool IsBasicBlock() const
    {
        return m % 8 == 0 && k % 64 == 0;
    }

    uint32_t BytesFor(uint64_t rows) const
    {
        return m != 0 ? Narrow(rows * floats * floatSize) : 0;
    }

    uint32_t Most() const
    {
        return BytesFor(m);
    }

    uint32_t Least() const
    {
        return BytesFor(1);
    }

    // One instruction covers a pass of a basic block.
    uint64_t WithinOneInstruction(uint64_t rows) const
    {
        while (rows > 1 && rows * k >= 64 * repeat)
            rows /= 2;
        return rows;
    }

    uint64_t RowsIn(uint32_t bytes) const
    {
        uint64_t rows = std::min(bytes / floatSize / floats, m);
        if (rows < m && rows > group)
            rows -= rows % group;
        if (!evenPasses || !IsBasicBlock() || rows <= 8)
            return rows;
        while (m % rows != 0)
            rows -= 8;
        return WithinOneInstruction(rows);
    }

    template <typename Plain, typename Tiling>
    void Fill(uint32_t bytes, Tiling &out) const
    {
        if (m == 0)
            return;
        const uint64_t rows = RowsIn(bytes);
        const uint64_t tail = rows != 0 ? m % rows : 0;
        Plain t;
        t.srcM = t.outMaxM = Narrow(m);
        t.srcK = t.splitK = Narrow(k);
        t.srcSize = Narrow(m * k);
        t.outMaxK = t.reduceK = Narrow(lanes);
        t.outMaxSize = Narrow(m * lanes);
        t.splitM = t.reduceM = Narrow(rows);
        t.splitSize = Narrow(rows * k);
        t.reduceSize = Narrow(rows * lanes);
        t.rangeM = rows != 0 ? Narrow(m / rows) : 0;
        t.tailM = Narrow(tail);
        t.tailSplitSize = Narrow(tail * k);
        t.tailReduceSize = Narrow(tail * lanes);
        Store(t, out);
    }
};

inline SoftmaxRows FlashRows(const char *function, const ge::Shape &shape, uint32_t typeSize,
                             bool update)
{
    SoftmaxRows rows(function, shape, typeSize);
    if (update)
        rows.floats = 4 * rows.lanes + 2 * rows.k;
    return rows;
}

inline SoftmaxRows GradRows(const char *function, const ge::Shape &shape, uint32_t typeSize,
                            bool front)
{
    SoftmaxRows rows(function, shape, typeSize);
    if (typeSize == 2)
        rows.floats += rows.lanes + 2 * rows.k;
    else if (!front)
        rows.floats += rows.lanes;
    return rows;
}

inline SoftmaxRows FlashV2Rows(const char *function, const ge::Shape &shape, uint32_t typeSize,
                               uint32_t sumSize, bool basic)
{
    SoftmaxRows rows(function, shape, sumSize);
    rows.evenPasses = basic && rows.IsBasicBlock();
    if (typeSize != 2)
        rows.floats -= rows.k;
    else if (!rows.evenPasses)
        rows.floats += rows.lanes;
    if (rows.evenPasses && rows.k == 1024)
        rows.floats += 64;
    return rows;
}

inline SoftmaxRows FlashV3Rows(const char *function, const ge::Shape &shape, uint32_t sumSize)
{
    SoftmaxRows rows(function, shape, sumSize);
    rows.floats += 4 * rows.lanes + rows.k;
    rows.evenPasses = false;
    return rows;
}

} // namespace Host

inline uint32_t GetSoftMaxMaxTmpSize(const ge::Shape &shape, uint32_t typeSize, bool /*reuse*/)
{
    return Host::SoftmaxRows(__func__, shape, typeSize).Most();
}

inline uint32_t GetSoftMaxMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool /*reuse*/)
{
    return Host::SoftmaxRows(__func__, shape, typeSize).Least();
}

template <typename Tiling>
void SoftMaxTilingFunc(const ge::Shape &shape, uint32_t typeSize, uint32_t bytes, Tiling &out)
{
    Host::SoftmaxRows(__func__, shape, typeSize).template Fill<tiling::SoftMaxTiling>(bytes, out);
}

constexpr auto *GetLogSoftMaxMaxTmpSize = GetSoftMaxMaxTmpSize;
constexpr auto *GetLogSoftMaxMinTmpSize = GetSoftMaxMinTmpSize;

template <typename Tiling>
void LogSoftMaxTilingFunc(const ge::Shape &shape, uint32_t typeSize, uint32_t bytes, Tiling &out)
{
    Host::SoftmaxRows(__func__, shape, typeSize)
        .template Fill<tiling::LogSoftMaxTiling>(bytes, out);
}

inline uint32_t GetSoftMaxFlashMaxTmpSize(const ge::Shape &shape, uint32_t typeSize, bool update,
                                          bool /*reuse*/)
{
    return Host::FlashRows(__func__, shape, typeSize, update).Most();
}

inline uint32_t GetSoftMaxFlashMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool update,
                                          bool /*reuse*/)
{
    return Host::FlashRows(__func__, shape, typeSize, update).Least();
}

template <typename Tiling>
void SoftMaxFlashTilingFunc(const ge::Shape &shape, uint32_t typeSize, uint32_t bytes, Tiling &out,
                            bool update = false)
{
    Host::FlashRows(__func__, shape, typeSize, update)
        .template Fill<tiling::SoftMaxTiling>(bytes, out);
}

inline uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape &shape, uint32_t typeSize, bool front,
                                         bool /*reuse*/)
{
    return Host::GradRows(__func__, shape, typeSize, front).Most();
}

inline uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape &shape, uint32_t typeSize, bool front,
                                         bool /*reuse*/)
{
    return Host::GradRows(__func__, shape, typeSize, front).Least();
}

template <typename Tiling>
void SoftMaxGradTilingFunc(const ge::Shape &shape, uint32_t typeSize, uint32_t bytes, Tiling &out,
                           bool front = false)
{
    Host::GradRows(__func__, shape, typeSize, front)
        .template Fill<tiling::SoftMaxTiling>(bytes, out);
}

inline uint32_t GetSoftMaxFlashV2MaxTmpSize(const ge::Shape &shape, uint32_t typeSize,
                                            uint32_t sumSize, bool /*update*/, bool basic = false,
                                            bool /*broadcast*/ = false)
{
    const Host::SoftmaxRows rows = Host::FlashV2Rows(__func__, shape, typeSize, sumSize, basic);
    return rows.BytesFor(rows.evenPasses ? rows.WithinOneInstruction(rows.m) : rows.m);
}

inline uint32_t GetSoftMaxFlashV2MinTmpSize(const ge::Shape &shape, uint32_t typeSize,
                                            uint32_t sumSize, bool /*update*/, bool basic = false,
                                            bool broadcast = false)
{
    const Host::SoftmaxRows rows = Host::FlashV2Rows(__func__, shape, typeSize, sumSize, basic);
    if (broadcast)
        return rows.BytesFor(std::min<uint64_t>(typeSize == 2 ? 16 : 8, rows.m));
    return rows.BytesFor(rows.evenPasses ? 8 : 1);
}

template <typename Tiling>
void SoftMaxFlashV2TilingFunc(const ge::Shape &shape, uint32_t typeSize, uint32_t sumSize,
                              uint32_t bytes, Tiling &out, bool /*update*/, bool basic = false,
                              bool broadcast = false)
{
    Host::SoftmaxRows rows = Host::FlashV2Rows(__func__, shape, typeSize, sumSize, basic);
    rows.group = broadcast && typeSize == 2 ? 16 : 8;
    rows.template Fill<tiling::SoftMaxTiling>(bytes, out);
}

inline void GetSoftMaxFlashV3MaxMinTmpSize(const ge::Shape &shape, uint32_t /*typeSize*/,
                                           uint32_t sumSize, uint32_t &maxValue, uint32_t &minValue,
                                           bool /*update*/, bool /*basic*/ = false)
{
    const Host::SoftmaxRows rows = Host::FlashV3Rows(__func__, shape, sumSize);
    maxValue = rows.Most();
    minValue = rows.Least();
}

template <typename Tiling>
void SoftMaxFlashV3TilingFunc(const ge::Shape &shape, uint32_t /*typeSize*/, uint32_t sumSize,
                              uint32_t bytes, Tiling &out, bool /*update*/, bool /*basic*/ = false)
{
    Host::FlashV3Rows(__func__, shape, sumSize).template Fill<tiling::SoftMaxTiling>(bytes, out);
}

inline bool IsBasicBlockInSoftMax(const tiling::SoftMaxTiling &t, uint32_t typeSize = 2)
{
    return t.tailM == 0 && t.srcK % 64 == 0 && t.srcK < 2048 &&
           uint64_t{t.srcK} * typeSize >= Host::repeat;
}

inline bool IsBasicBlockInSoftMax(const optiling::SoftMaxTiling &declared, uint32_t typeSize = 2)
{
    tiling::SoftMaxTiling plain;
    declared.SaveToBuffer(&plain, sizeof plain);
    return IsBasicBlockInSoftMax(plain, typeSize);
}

} // namespace AscendC
#endif
