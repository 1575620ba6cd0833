// Reductions: of everything, of each repeat, of each block and of each pair.
#ifndef ACLSHIM_ASCENDC_REDUCE_H
#define ACLSHIM_ASCENDC_REDUCE_H

#include "mask.h"

namespace AscendC
{

enum class ReduceOrder {
    ORDER_VALUE_INDEX,
    ORDER_INDEX_VALUE,
    ORDER_ONLY_VALUE,
    ORDER_ONLY_INDEX
};
enum class ReduceType {
    SUM,
    MAX,
    MIN
};

namespace Shim
{

constexpr int32_t opcode_of(ReduceType type)
{
    return type == ReduceType::SUM   ? ACLSHIM_OP_ADD
           : type == ReduceType::MAX ? ACLSHIM_OP_MAX
                                     : ACLSHIM_OP_MIN;
}

inline void reduce(aclshimInstruction work, aclshimReduceSpan span, ReduceOrder order)
{
    const bool has_index = work.opcode != ACLSHIM_OP_ADD && span <= ACLSHIM_REDUCE_REPEAT;
    work.mode = static_cast<int32_t>(has_index ? order : ReduceOrder::ORDER_ONLY_VALUE);
    aclshimCoreReduce(&work, span);
}

template <typename T>
void reduce_all(const aclshimSite *site, ReduceType type, const aclshimLanes &lanes,
                const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &work,
                int32_t stride, bool with_index)
{
    reduce(instruction(site, opcode_of(type), lanes, operand(dst),
                       operand(src, 1, static_cast<uint32_t>(stride)), operand(work)),
           ACLSHIM_REDUCE_ALL,
           with_index ? ReduceOrder::ORDER_VALUE_INDEX : ReduceOrder::ORDER_ONLY_VALUE);
}

} // namespace Shim

template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &work,
               int32_t count, Shim::Site site = Shim::Site())
{
    Shim::reduce_all(site.of("ReduceSum"), ReduceType::SUM, Shim::counted(count, isSetMask), dst,
                     src, work, 8, false);
}

template <typename T>
void ReduceSum(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &work,
               Shim::Mask mask, int32_t repeat, int32_t srcRepStride,
               Shim::Site site = Shim::Site())
{
    Shim::reduce_all(site.of("ReduceSum"), ReduceType::SUM, mask.times<T>(repeat), dst, src, work,
                     srcRepStride, false);
}

template <typename T>
T GetAccVal()
{
    return static_cast<T>(aclshimCoreRegisters()->lastSum);
}

template <typename T>
T GetReduceRepeatSumSpr()
{
    return GetAccVal<T>();
}

// Without a type, the register's bits.
inline int64_t GetAccVal()
{
    const bool is_half = aclshimCoreRegisters()->lastSumIsHalf;
    return static_cast<int64_t>(is_half ? Shim::bits_of(GetAccVal<half>())
                                        : Shim::bits_of(GetAccVal<float>()));
}

// The index comes as the bits of an unsigned integer.
template <typename T>
void GetReduceRepeatMaxMinSpr(T &value, T &index)
{
    value = static_cast<T>(aclshimCoreRegisters()->lastExtreme);
    index = Shim::load<T>(&aclshimCoreRegisters()->lastExtremeIndex, 0);
}

template <typename T>
void GetReduceMaxMinCount(T &value, T &index)
{
    GetReduceRepeatMaxMinSpr(value, index);
}

#define ACLSHIM_REDUCE_EXTREME(Name, type)                                                         \
    template <typename T>                                                                          \
    void Name(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &work,    \
              int32_t count, bool calIndex = false, Shim::Site site = Shim::Site())                \
    {                                                                                              \
        Shim::reduce_all(site.of(#Name), type, Shim::counted(count), dst, src, work, 8, calIndex); \
    }                                                                                              \
    template <typename T>                                                                          \
    void Name(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<T> &work,    \
              Shim::Mask mask, int32_t repeat, int32_t srcRepStride, bool calIndex = false,        \
              Shim::Site site = Shim::Site())                                                      \
    {                                                                                              \
        Shim::reduce_all(site.of(#Name), type, mask.times<T>(repeat), dst, src, work,              \
                         srcRepStride, calIndex);                                                  \
    }

ACLSHIM_REDUCE_EXTREME(ReduceMax, ReduceType::MAX)
ACLSHIM_REDUCE_EXTREME(ReduceMin, ReduceType::MIN)
#undef ACLSHIM_REDUCE_EXTREME

// These differ in their template parameters and in the order of mask and repeat.
#define ACLSHIM_REDUCE_PARTS(Name, type, span, first, second, ...)                                 \
    template <__VA_ARGS__, bool isSetMask = true>                                                  \
    void Name(const LocalTensor<T> &dst, const LocalTensor<T> &src, first, second,                 \
              uint32_t dstRepStride, uint32_t srcBlkStride, uint32_t srcRepStride,                 \
              ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, Shim::Site site = Shim::Site())  \
    {                                                                                              \
        static_assert(span != ACLSHIM_REDUCE_PAIR || type == ReduceType::SUM,                      \
                      "a 910B only sums pairs");                                                   \
        Shim::reduce(Shim::instruction(site.of(#Name), Shim::opcode_of(type),                      \
                                       mask.times<T>(repeat, isSetMask),                           \
                                       Shim::operand(dst, 1, dstRepStride),                        \
                                       Shim::operand(src, srcBlkStride, srcRepStride)),            \
                     span, order);                                                                 \
    }
#define ACLSHIM_MASK_FIRST(Name, type, span, ...)                                                  \
    ACLSHIM_REDUCE_PARTS(Name, type, span, Shim::Mask mask, int32_t repeat, __VA_ARGS__)
#define ACLSHIM_REPEAT_FIRST(Name, type, span)                                                     \
    ACLSHIM_REDUCE_PARTS(Name, type, span, int32_t repeat, Shim::Mask mask, typename T)

ACLSHIM_MASK_FIRST(WholeReduceSum, ReduceType::SUM, ACLSHIM_REDUCE_REPEAT, typename T)
ACLSHIM_MASK_FIRST(WholeReduceMax, ReduceType::MAX, ACLSHIM_REDUCE_REPEAT, typename T)
ACLSHIM_MASK_FIRST(WholeReduceMin, ReduceType::MIN, ACLSHIM_REDUCE_REPEAT, typename T)
ACLSHIM_REPEAT_FIRST(BlockReduceSum, ReduceType::SUM, ACLSHIM_REDUCE_BLOCK)
ACLSHIM_REPEAT_FIRST(BlockReduceMax, ReduceType::MAX, ACLSHIM_REDUCE_BLOCK)
ACLSHIM_REPEAT_FIRST(BlockReduceMin, ReduceType::MIN, ACLSHIM_REDUCE_BLOCK)
ACLSHIM_REPEAT_FIRST(PairReduceSum, ReduceType::SUM, ACLSHIM_REDUCE_PAIR)
ACLSHIM_MASK_FIRST(ReduceRepeat, type, ACLSHIM_REDUCE_REPEAT, ReduceType type, typename T,
                   typename U = T)
ACLSHIM_MASK_FIRST(ReduceDataBlock, type, ACLSHIM_REDUCE_BLOCK, ReduceType type, typename T,
                   typename U = T)
ACLSHIM_MASK_FIRST(ReducePairElem, type, ACLSHIM_REDUCE_PAIR, ReduceType type, typename T,
                   typename U = T)

#undef ACLSHIM_REPEAT_FIRST
#undef ACLSHIM_MASK_FIRST
#undef ACLSHIM_REDUCE_PARTS

template <typename T, bool isSetMask = true>
void RepeatReduceSum(const LocalTensor<T> &dst, const LocalTensor<T> &src, int32_t repeat,
                     int32_t mask, int32_t, uint32_t srcBlkStride, uint32_t dstRepStride,
                     uint32_t srcRepStride, Shim::Site site = Shim::Site())
{
    WholeReduceSum<T, isSetMask>(dst, src, mask, repeat, dstRepStride, srcBlkStride, srcRepStride,
                                 {}, site);
}

} // namespace AscendC
#endif
