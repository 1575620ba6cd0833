// The high-level functions that work element by element.
#ifndef ACLSHIM_ASCENDC_LIBRARY_MATHS_H
#define ACLSHIM_ASCENDC_LIBRARY_MATHS_H

#include "scratch.h"

namespace AscendC
{

namespace Shim
{

// A function's two template flags mean different things: for Gelu, highPrecision and
// highPerformance; for Sin and Cos, the first allows the source to be overwritten.
template <typename T>
constexpr aclshimOpcode variant(aclshimOpcode opcode, bool first, bool second)
{
    constexpr bool is_half = std::is_same_v<PrimT<T>, half>;
    if (opcode == ACLSHIM_OP_GELU && is_half && !first)
        return second ? ACLSHIM_OP_HALF_GELU_ESTIMATE : ACLSHIM_OP_HALF_GELU;
    if (opcode == ACLSHIM_OP_GELU && second)
        return ACLSHIM_OP_GELU_ESTIMATE;
    if (opcode == ACLSHIM_OP_SIGMOID && is_half)
        return ACLSHIM_OP_HALF_SIGMOID;
    return opcode == ACLSHIM_OP_SILU && is_half ? ACLSHIM_OP_HALF_SILU : opcode;
}

// The others need none for float, or none at all.
constexpr bool uses_scratch(aclshimOpcode opcode)
{
    return (opcode >= ACLSHIM_OP_SIGMOID && opcode <= ACLSHIM_OP_ERF) ||
           opcode == ACLSHIM_OP_SIGN || opcode == ACLSHIM_OP_GELU || opcode == ACLSHIM_OP_POWER;
}

template <typename T, aclshimOpcode opcode, bool first, bool second>
void composed(const aclshimSite *site, const Scratch &scratch, int64_t count,
              const aclshimOperand &dst, const aclshimOperand &a, const aclshimOperand &b = {},
              const aclshimOperand &c = {})
{
    elementwise(instruction(site, variant<T>(opcode, first, second), counted(count), dst, a, b, c));
    const uint64_t bytes = bytes_of<T>(static_cast<uint64_t>(count));
    if (uses_scratch(opcode))
        aclshimCoreSpoil(&scratch.handle, &dst.tensor, bytes);
    if (first && sizeof(PrimT<T>) == 4 && (opcode == ACLSHIM_OP_SIN || opcode == ACLSHIM_OP_COS))
        aclshimCoreSpoil(&a.tensor, &dst.tensor, bytes);
}

} // namespace Shim

// Defines the four forms of a function: with and without scratch, with and without a count.
// `whole` is the tensor whose size is the default count. The two lists are in parentheses.
#define ACLSHIM_LIST(...) __VA_ARGS__
#define ACLSHIM_FORM(Name, opcode, scratch, count, operands, ...)                                  \
    template <typename T, bool first = false, bool second = false>                                 \
    void Name(const LocalTensor<T> &dst, __VA_ARGS__, Shim::Site site = Shim::Site())              \
    {                                                                                              \
        Shim::composed<T, opcode, first, second>(site.of(#Name), scratch, count,                   \
                                                 Shim::operand(dst), ACLSHIM_LIST operands);       \
    }
#define ACLSHIM_FUNCTION(Name, opcode, whole, parameters, operands)                                \
    ACLSHIM_FORM(Name, opcode, {}, whole.GetSize(), operands, ACLSHIM_LIST parameters)             \
    ACLSHIM_FORM(Name, opcode, scratch, whole.GetSize(), operands, ACLSHIM_LIST parameters,        \
                 Shim::Scratch scratch)                                                            \
    ACLSHIM_FORM(Name, opcode, {}, count, operands, ACLSHIM_LIST parameters, uint32_t count)       \
    ACLSHIM_FORM(Name, opcode, scratch, count, operands, ACLSHIM_LIST parameters,                  \
                 Shim::Scratch scratch, uint32_t count)
#define ACLSHIM_UNARY(Name, opcode)                                                                \
    ACLSHIM_FUNCTION(Name, opcode, src, (const LocalTensor<T> &src), (Shim::operand(src)))
#define ACLSHIM_CLAMP(Name, opcode)                                                                \
    ACLSHIM_FORM(Name, opcode, {}, count, (Shim::operand(src), Shim::scalar(limit)),               \
                 const LocalTensor<T> &src, PrimT<T> limit, uint32_t count)                        \
    ACLSHIM_FORM(Name, opcode, {}, count, (Shim::operand(src), Shim::scalar(limit)),               \
                 const LocalTensor<T> &src, Shim::Scratch, PrimT<T> limit, uint32_t count)

ACLSHIM_UNARY(Sigmoid, ACLSHIM_OP_SIGMOID)
ACLSHIM_UNARY(Tanh, ACLSHIM_OP_TANH)
ACLSHIM_UNARY(Log, ACLSHIM_OP_LN)
ACLSHIM_UNARY(Sin, ACLSHIM_OP_SIN)
ACLSHIM_UNARY(Cos, ACLSHIM_OP_COS)
ACLSHIM_UNARY(Tan, ACLSHIM_OP_TAN)
ACLSHIM_UNARY(Atan, ACLSHIM_OP_ATAN)
ACLSHIM_UNARY(Erf, ACLSHIM_OP_ERF)
ACLSHIM_UNARY(Floor, ACLSHIM_OP_FLOOR)
ACLSHIM_UNARY(Ceil, ACLSHIM_OP_CEIL)
ACLSHIM_UNARY(Round, ACLSHIM_OP_ROUND)
ACLSHIM_UNARY(Sign, ACLSHIM_OP_SIGN)
ACLSHIM_UNARY(Silu, ACLSHIM_OP_SILU)
ACLSHIM_UNARY(Gelu, ACLSHIM_OP_GELU)
ACLSHIM_CLAMP(ClampMin, ACLSHIM_OP_MAX)
ACLSHIM_CLAMP(ClampMax, ACLSHIM_OP_MIN)

ACLSHIM_FUNCTION(Power, ACLSHIM_OP_POWER, base,
                 (const LocalTensor<T> &base, const LocalTensor<T> &exponent),
                 (Shim::operand(base), Shim::operand(exponent)))
ACLSHIM_FUNCTION(Power, ACLSHIM_OP_POWER, base, (const LocalTensor<T> &base, PrimT<T> exponent),
                 (Shim::operand(base), Shim::scalar(exponent)))
ACLSHIM_FUNCTION(Power, ACLSHIM_OP_POWER, exponent, (PrimT<T> base, const LocalTensor<T> &exponent),
                 (Shim::scalar(base), Shim::operand(exponent)))
ACLSHIM_FUNCTION(SwiGLU, ACLSHIM_OP_SWIGLU, src0,
                 (const LocalTensor<T> &src0, const LocalTensor<T> &src1, float beta),
                 (Shim::operand(src0), Shim::operand(src1), Shim::scalar(beta)))

#undef ACLSHIM_CLAMP
#undef ACLSHIM_UNARY
#undef ACLSHIM_FUNCTION
#undef ACLSHIM_FORM
#undef ACLSHIM_LIST

} // namespace AscendC
#endif
