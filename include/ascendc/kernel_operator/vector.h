// The vector instructions that work lane by lane.
#ifndef ACLSHIM_ASCENDC_VECTOR_H
#define ACLSHIM_ASCENDC_VECTOR_H

#include "mask.h"

namespace AscendC
{

enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD
};
enum class CMPMODE : uint8_t {
    LT,
    GT,
    EQ,
    LE,
    GE,
    NE
};
enum class SELMODE : uint8_t {
    VSEL_CMPMASK_SPR,
    VSEL_TENSOR_SCALAR_MODE,
    VSEL_TENSOR_TENSOR_MODE
};

struct CopyRepeatParams {
    constexpr CopyRepeatParams() = default;

    constexpr CopyRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint16_t dstRepeat,
                               uint16_t srcRepeat)
        : dstStride(dstBlock), srcStride(srcBlock), dstRepeatSize(dstRepeat),
          srcRepeatSize(srcRepeat)
    {
    }

    uint16_t dstStride = 1;
    uint16_t srcStride = 1;
    uint16_t dstRepeatSize = 8;
    uint16_t srcRepeatSize = 8;
};

namespace Shim
{

// Adds, Muls, Maxs, Mins, LeakyRelu and the shifts.
template <typename Params>
constexpr bool counts_outside(aclshimOpcode opcode)
{
    return std::is_same_v<Params, UnaryRepeatParams> &&
           (opcode <= ACLSHIM_OP_MIN ||
            (opcode >= ACLSHIM_OP_SHIFT_LEFT && opcode <= ACLSHIM_OP_LEAKY_RELU));
}

// The type of the count in the vendor's declaration.
template <aclshimOpcode opcode>
using Count = std::conditional_t<opcode == ACLSHIM_OP_CAST || opcode == ACLSHIM_OP_COMPARE ||
                                     opcode == ACLSHIM_OP_SELECT,
                                 uint32_t, const int32_t &>;

} // namespace Shim

// Defines an instruction's count form and its mask form, and their twins for function pointers.
// The three lists are in parentheses: template parameters, function parameters, and the operands
// made from them. T sets the mask's width. A 910B takes isSetMask = false by count only with a
// scalar operand, and Select sets the mask whatever it is told. By count, Exp's second argument is
// the number of terms of the high-level Exp, and only 0 is this one.
#define ACLSHIM_LIST(...) __VA_ARGS__
#define ACLSHIM_BY_COUNT(Name, opcode, mode, Params, operands, site)                               \
    constexpr bool sets_mask = isSetMask || opcode == ACLSHIM_OP_EXP;                              \
    static_assert(sets_mask || Shim::counts_outside<Params>(opcode),                               \
                  "by count, " #Name " always sets the mask");                                     \
    const Shim::Extent extent(Shim::counted(count, sets_mask));                                    \
    Shim::elementwise(extent.on(site.of(#Name), opcode, ACLSHIM_LIST operands), mode)
#define ACLSHIM_BY_MASK(Name, opcode, mode, operands, site)                                        \
    constexpr bool sets_mask = isSetMask || opcode == ACLSHIM_OP_SELECT;                           \
    const Shim::Extent extent(Shim::Mask(mask).times<T>(repeat, sets_mask), params);               \
    Shim::elementwise(extent.on(site.of(#Name), opcode, ACLSHIM_LIST operands), mode)
#define ACLSHIM_INSTRUCTION(Name, opcode, mode, Params, types, parameters, operands)               \
    template <ACLSHIM_LIST types, bool isSetMask = opcode != ACLSHIM_OP_EXP>                       \
    std::enable_if_t<!isSetMask || opcode != ACLSHIM_OP_EXP> Name(                                 \
        ACLSHIM_LIST parameters, int32_t count, Shim::Site site = Shim::Site())                    \
    {                                                                                              \
        ACLSHIM_BY_COUNT(Name, opcode, mode, Params, operands, site);                              \
    }                                                                                              \
    template <ACLSHIM_LIST types, bool isSetMask = true>                                           \
    void Name(ACLSHIM_LIST parameters, Shim::Mask mask, int64_t repeat, const Params &params,      \
              Shim::Site site = Shim::Site())                                                      \
    {                                                                                              \
        ACLSHIM_BY_MASK(Name, opcode, mode, operands, site);                                       \
    }                                                                                              \
    template <ACLSHIM_LIST types, bool isSetMask = true, typename Void>                            \
    Void Name(ACLSHIM_LIST parameters, Shim::Count<opcode> count)                                  \
    {                                                                                              \
        ACLSHIM_BY_COUNT(Name, opcode, mode, Params, operands, Shim::through_pointer());           \
    }                                                                                              \
    template <ACLSHIM_LIST types, bool isSetMask = true, typename Void, typename Lanes>            \
    Void Name(ACLSHIM_LIST parameters, Lanes mask, uint8_t repeat, const Params &params)           \
    {                                                                                              \
        ACLSHIM_BY_MASK(Name, opcode, mode, operands, Shim::through_pointer());                    \
    }

#define ACLSHIM_UNARY(Name, opcode)                                                                \
    ACLSHIM_INSTRUCTION(Name, opcode, 0, UnaryRepeatParams, (typename T),                          \
                        (const LocalTensor<T> &dst, const LocalTensor<T> &src),                    \
                        (Shim::operand(dst), Shim::operand(src)))

#define ACLSHIM_BINARY(Name, opcode)                                                               \
    ACLSHIM_INSTRUCTION(                                                                           \
        Name, opcode, 0, BinaryRepeatParams, (typename T),                                         \
        (const LocalTensor<T> &dst, const LocalTensor<T> &src0, const LocalTensor<T> &src1),       \
        (Shim::operand(dst), Shim::operand(src0), Shim::operand(src1)))

// Kernels may spell out the scalar's type as a second template argument.
#define ACLSHIM_WITH_TYPES(Name, opcode, ...)                                                      \
    ACLSHIM_INSTRUCTION(                                                                           \
        Name, opcode, 0, UnaryRepeatParams, (__VA_ARGS__),                                         \
        (const LocalTensor<T> &dst, const LocalTensor<T> &src, const PrimT<T> &scalar),            \
        (Shim::operand(dst), Shim::operand(src), Shim::scalar(scalar)))
#define ACLSHIM_WITH_SCALAR(Name, opcode)                                                          \
    ACLSHIM_WITH_TYPES(Name, opcode, typename T)                                                   \
    ACLSHIM_WITH_TYPES(Name, opcode, typename T, typename Scalar)

// U is the type of the sources.
#define ACLSHIM_COMPOUND(Name, opcode, finish, U, ...)                                             \
    ACLSHIM_INSTRUCTION(                                                                           \
        Name, opcode, finish, BinaryRepeatParams, (__VA_ARGS__),                                   \
        (const LocalTensor<T> &dst, const LocalTensor<U> &src0, const LocalTensor<U> &src1),       \
        (Shim::operand(dst), Shim::operand(src0), Shim::operand(src1)))

#define ACLSHIM_COMPARE_SCALAR(Name)                                                               \
    ACLSHIM_INSTRUCTION(                                                                           \
        Name, ACLSHIM_OP_COMPARE, mode, UnaryRepeatParams, (typename T, typename U),               \
        (const LocalTensor<U> &dst, const LocalTensor<T> &src, PrimT<T> scalar, CMPMODE mode),     \
        (Shim::operand(dst), Shim::operand(src), Shim::scalar(scalar)))

ACLSHIM_BINARY(Add, ACLSHIM_OP_ADD)
ACLSHIM_BINARY(Sub, ACLSHIM_OP_SUB)
ACLSHIM_BINARY(Mul, ACLSHIM_OP_MUL)
ACLSHIM_BINARY(Div, ACLSHIM_OP_DIV)
ACLSHIM_BINARY(Max, ACLSHIM_OP_MAX)
ACLSHIM_BINARY(Min, ACLSHIM_OP_MIN)
ACLSHIM_BINARY(And, ACLSHIM_OP_AND)
ACLSHIM_BINARY(Or, ACLSHIM_OP_OR)
ACLSHIM_BINARY(FusedMulAdd, ACLSHIM_OP_FUSED_MUL_ADD)

ACLSHIM_WITH_SCALAR(Adds, ACLSHIM_OP_ADD)
ACLSHIM_WITH_SCALAR(Muls, ACLSHIM_OP_MUL)
ACLSHIM_WITH_SCALAR(Maxs, ACLSHIM_OP_MAX)
ACLSHIM_WITH_SCALAR(Mins, ACLSHIM_OP_MIN)
ACLSHIM_WITH_SCALAR(LeakyRelu, ACLSHIM_OP_LEAKY_RELU)
ACLSHIM_WITH_SCALAR(ShiftLeft, ACLSHIM_OP_SHIFT_LEFT)
ACLSHIM_WITH_SCALAR(ShiftRight, ACLSHIM_OP_SHIFT_RIGHT)

ACLSHIM_UNARY(Exp, ACLSHIM_OP_EXP)
ACLSHIM_UNARY(Ln, ACLSHIM_OP_LN)
ACLSHIM_UNARY(Abs, ACLSHIM_OP_ABS)
ACLSHIM_UNARY(Sqrt, ACLSHIM_OP_SQRT)
ACLSHIM_UNARY(Rsqrt, ACLSHIM_OP_RSQRT)
ACLSHIM_UNARY(Reciprocal, ACLSHIM_OP_RECIPROCAL)
ACLSHIM_UNARY(Relu, ACLSHIM_OP_RELU)
ACLSHIM_UNARY(Not, ACLSHIM_OP_NOT)

ACLSHIM_COMPOUND(AddRelu, ACLSHIM_OP_ADD, ACLSHIM_FINISH_RELU, T, typename T)
ACLSHIM_COMPOUND(SubRelu, ACLSHIM_OP_SUB, ACLSHIM_FINISH_RELU, T, typename T)
ACLSHIM_COMPOUND(MulAddRelu, ACLSHIM_OP_FUSED_MUL_ADD, ACLSHIM_FINISH_RELU, T, typename T)
ACLSHIM_COMPOUND(FusedMulAddRelu, ACLSHIM_OP_FUSED_MUL_ADD, ACLSHIM_FINISH_RELU, T, typename T)
ACLSHIM_COMPOUND(AddReluCast, ACLSHIM_OP_ADD, ACLSHIM_FINISH_RELU_CAST, U, typename T, typename U)
ACLSHIM_COMPOUND(SubReluCast, ACLSHIM_OP_SUB, ACLSHIM_FINISH_RELU_CAST, U, typename T, typename U)
ACLSHIM_COMPOUND(AddDeqRelu, ACLSHIM_OP_ADD, ACLSHIM_FINISH_DEQUANT_RELU, U, typename T, typename U)
ACLSHIM_COMPOUND(MulCast, ACLSHIM_OP_MUL, ACLSHIM_FINISH_CAST, U, typename T, typename U)

ACLSHIM_COMPARE_SCALAR(CompareScalar)
ACLSHIM_COMPARE_SCALAR(Compares)

ACLSHIM_INSTRUCTION(MulAddDst, ACLSHIM_OP_MUL_ADD_DST, 0, BinaryRepeatParams,
                    (typename T, typename U),
                    (const LocalTensor<T> &dst, const LocalTensor<U> &src0,
                     const LocalTensor<U> &src1),
                    (Shim::operand(dst), Shim::operand(src0), Shim::operand(src1)))

ACLSHIM_INSTRUCTION(Axpy, ACLSHIM_OP_MUL_ADD_DST, 0, UnaryRepeatParams, (typename T, typename U),
                    (const LocalTensor<T> &dst, const LocalTensor<U> &src, const PrimT<U> &scalar),
                    (Shim::operand(dst), Shim::operand(src), Shim::scalar(scalar)))

ACLSHIM_INSTRUCTION(Cast, ACLSHIM_OP_CAST, mode, UnaryRepeatParams, (typename T, typename U),
                    (const LocalTensor<T> &dst, const LocalTensor<U> &src, const RoundMode &mode),
                    (Shim::operand(dst), Shim::operand(src)))

ACLSHIM_INSTRUCTION(Compare, ACLSHIM_OP_COMPARE, mode, BinaryRepeatParams, (typename T, typename U),
                    (const LocalTensor<U> &dst, const LocalTensor<T> &src0,
                     const LocalTensor<T> &src1, CMPMODE mode),
                    (Shim::operand(dst), Shim::operand(src0), Shim::operand(src1)))

ACLSHIM_INSTRUCTION(Select, ACLSHIM_OP_SELECT, mode, BinaryRepeatParams, (typename T, typename U),
                    (const LocalTensor<T> &dst, const LocalTensor<U> &bits,
                     const LocalTensor<T> &src0, const LocalTensor<T> &src1, SELMODE mode),
                    (Shim::operand(dst), Shim::operand(src0), Shim::operand(src1),
                     Shim::operand(bits)))

ACLSHIM_INSTRUCTION(Select, ACLSHIM_OP_SELECT, mode, BinaryRepeatParams, (typename T, typename U),
                    (const LocalTensor<T> &dst, const LocalTensor<U> &bits,
                     const LocalTensor<T> &src0, PrimT<T> src1, SELMODE mode),
                    (Shim::operand(dst), Shim::operand(src0), Shim::scalar(src1),
                     Shim::operand(bits)))

#undef ACLSHIM_COMPARE_SCALAR
#undef ACLSHIM_COMPOUND
#undef ACLSHIM_WITH_SCALAR
#undef ACLSHIM_WITH_TYPES
#undef ACLSHIM_BINARY
#undef ACLSHIM_UNARY
#undef ACLSHIM_INSTRUCTION
#undef ACLSHIM_BY_MASK
#undef ACLSHIM_BY_COUNT
#undef ACLSHIM_LIST

template <typename T>
void Duplicate(const LocalTensor<T> &dst, PrimT<T> value, int32_t count,
               Shim::Site site = Shim::Site())
{
    Shim::elementwise(Shim::instruction(site.of("Duplicate"), ACLSHIM_OP_COPY, Shim::counted(count),
                                        Shim::operand(dst), Shim::scalar(value)));
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T> &dst, PrimT<T> value, Shim::Mask mask, int64_t repeat,
               uint16_t blockStride, uint8_t repeatStride, Shim::Site site = Shim::Site())
{
    Shim::elementwise(
        Shim::instruction(site.of("Duplicate"), ACLSHIM_OP_COPY, mask.times<T>(repeat, isSetMask),
                          Shim::operand(dst, blockStride, repeatStride), Shim::scalar(value)));
}

template <typename T>
void CreateVecIndex(const LocalTensor<T> &dst, PrimT<T> first, uint32_t count,
                    Shim::Site site = Shim::Site())
{
    Shim::ramp(site.of("CreateVecIndex"), Shim::counted(count), Shim::operand(dst), first,
               PrimT<T>(1), false);
}

template <typename T>
void CreateVecIndex(const LocalTensor<T> &dst, PrimT<T> first, Shim::Mask mask, int64_t repeat,
                    uint16_t blockStride, uint8_t repeatStride, Shim::Site site = Shim::Site())
{
    Shim::ramp(site.of("CreateVecIndex"), mask.times<T>(repeat),
               Shim::operand(dst, blockStride, repeatStride), first, PrimT<T>(1), false);
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T> &dst, const LocalTensor<T> &src, Shim::Mask mask, int64_t repeat,
          const CopyRepeatParams &params, Shim::Site site = Shim::Site())
{
    Shim::elementwise(
        Shim::instruction(site.of("Copy"), ACLSHIM_OP_COPY, mask.times<T>(repeat, isSetMask),
                          Shim::operand(dst, params.dstStride, params.dstRepeatSize),
                          Shim::operand(src, params.srcStride, params.srcRepeatSize)));
}

template <typename T, bool isSetMask = true>
void ShiftRight(const LocalTensor<T> &dst, const LocalTensor<T> &src, PrimT<T> distance,
                Shim::Mask mask, int64_t repeat, const UnaryRepeatParams &params, bool rounds,
                Shim::Site site = Shim::Site())
{
    const aclshimInstruction work =
        Shim::Extent(mask.times<T>(repeat, isSetMask), params)
            .on(site.of("ShiftRight"), ACLSHIM_OP_SHIFT_RIGHT, Shim::operand(dst),
                Shim::operand(src), Shim::scalar(distance));
    if (rounds && std::is_signed_v<PrimT<T>> && distance > 0)
        Shim::elementwise(work, ACLSHIM_FINISH_ROUND);
    else
        Shim::elementwise(work);
}

template <bool isSetMask>
void AddDeqRelu(const LocalTensor<half> &dst, const LocalTensor<int32_t> &src0,
                const LocalTensor<int32_t> &src1, Shim::Mask mask, int64_t repeat,
                const BinaryRepeatParams &params, Shim::Site site = Shim::Site())
{
    AddDeqRelu<half, int32_t, isSetMask>(dst, src0, src1, mask, repeat, params, site);
}

namespace Shim
{

// From int32_t it is a plain Cast. From int16_t, each block gives half a block.
template <typename T, typename U>
void dequantise(const aclshimSite *site, const Extent &extent, const LocalTensor<T> &dst,
                const LocalTensor<U> &src, bool by_table, bool high_half)
{
    const aclshimInstruction work = extent.on(site, ACLSHIM_OP_CAST, operand(dst), operand(src));
    if (std::is_same_v<PrimT<T>, half> && std::is_same_v<PrimT<U>, int32_t>)
        elementwise(work, RoundMode::CAST_RINT);
    else
        aclshimCoreQuantise(&work, by_table, high_half);
}

} // namespace Shim

#define ACLSHIM_DEQUANTISE(Name)                                                                   \
    template <typename T, typename U, bool isVecDeq = true, bool halfBlock = true>                 \
    void Name(const LocalTensor<T> &dst, const LocalTensor<U> &src, uint32_t count,                \
              Shim::Site site = Shim::Site())                                                      \
    {                                                                                              \
        Shim::dequantise(site.of(#Name), Shim::Extent(Shim::counted(count)), dst, src, isVecDeq,   \
                         halfBlock);                                                               \
    }                                                                                              \
    template <typename T, typename U, bool isSetMask = true, bool isVecDeq = true,                 \
              bool halfBlock = true>                                                               \
    void Name(const LocalTensor<T> &dst, const LocalTensor<U> &src, Shim::Mask mask,               \
              int64_t repeat, const UnaryRepeatParams &params, Shim::Site site = Shim::Site())     \
    {                                                                                              \
        Shim::dequantise(site.of(#Name), Shim::Extent(mask.times<U>(repeat, isSetMask), params),   \
                         dst, src, isVecDeq, halfBlock);                                           \
    }

ACLSHIM_DEQUANTISE(CastDequant)
ACLSHIM_DEQUANTISE(CastDeq)
#undef ACLSHIM_DEQUANTISE

template <typename T>
void BilinearInterpolation(const LocalTensor<T> &dst, const LocalTensor<T> &src0,
                           const LocalTensor<uint32_t> &offsets, const LocalTensor<T> &weights,
                           Shim::Mask mask, uint8_t hRepeat, bool repeatMode, uint16_t dstBlkStride,
                           uint16_t vROffset, uint8_t vRepeat, const LocalTensor<uint8_t> &scratch,
                           Shim::Site site = Shim::Site())
{
    const aclshimInstruction work =
        Shim::instruction(site.of("BilinearInterpolation"), ACLSHIM_OP_MUL_ADD_DST,
                          mask.times<T>(vRepeat), Shim::operand(dst, dstBlkStride),
                          Shim::operand(src0), Shim::operand(offsets), Shim::operand(weights));
    aclshimCoreInterpolate(&work, hRepeat, repeatMode, vROffset);
    aclshimCoreSpoil(&scratch.handle, &dst.handle,
                     uint64_t{hRepeat} * vRepeat * DEFAULT_BLOCK_SIZE);
}

} // namespace AscendC
#endif
