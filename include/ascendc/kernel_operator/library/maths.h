// The high-level functions that work element by element.
#ifndef ACLSHIM_ASCENDC_LIBRARY_MATHS_H
#define ACLSHIM_ASCENDC_LIBRARY_MATHS_H

#include "../mask.h"
#include "maths_abi.h"

namespace AscendC
{

namespace Shim
{

inline void apply(Site site, const char *name, aclshimFunction function,
                  const aclshimLocal *scratch, uint32_t count, const aclshimOperand &dst,
                  const aclshimOperand &a, const aclshimOperand &b = {},
                  const aclshimOperand &c = {})
{
    const aclshimInstruction work =
        instruction(site.of(name), ACLSHIM_OPCODES, counted(count), dst, a, b, c);
    aclshimCoreFunction(&work, function, scratch);
}

} // namespace Shim

// Defines one overload, and its twin for function pointers. `operands` is a list in parentheses.
// The parameters that follow dst come last.
#define ACLSHIM_LIST(...) __VA_ARGS__
#define ACLSHIM_FORM(Name, NAME, scratch, count, operands, ...)                                    \
    template <typename T, bool first = false, bool second = false>                                 \
    void Name(const LocalTensor<T> &dst, __VA_ARGS__, Shim::Site site = Shim::Site())              \
    {                                                                                              \
        Shim::apply(site, #Name, {ACLSHIM_FN_##NAME, first, second, 0}, scratch, count,            \
                    Shim::operand(dst), ACLSHIM_LIST operands);                                    \
    }                                                                                              \
    template <typename T, bool first = false, bool second = false, typename Void>                  \
    Void Name(const LocalTensor<T> &dst, __VA_ARGS__)                                              \
    {                                                                                              \
        Shim::apply(Shim::through_pointer(), #Name, {ACLSHIM_FN_##NAME, first, second, 0},         \
                    scratch, count, Shim::operand(dst), ACLSHIM_LIST operands);                    \
    }

// With and without scratch space. ACLSHIM_FUNCTION adds the two that take the size of `whole`.
#define ACLSHIM_COUNTED(Name, NAME, operands, ...)                                                 \
    ACLSHIM_FORM(Name, NAME, nullptr, count, operands, __VA_ARGS__, uint32_t count)                \
    ACLSHIM_FORM(Name, NAME, &scratch.handle, count, operands, __VA_ARGS__,                        \
                 const LocalTensor<uint8_t> &scratch, uint32_t count)
#define ACLSHIM_FUNCTION(Name, NAME, whole, operands, ...)                                         \
    ACLSHIM_COUNTED(Name, NAME, operands, __VA_ARGS__)                                             \
    ACLSHIM_FORM(Name, NAME, nullptr, whole.GetSize(), operands, __VA_ARGS__)                      \
    ACLSHIM_FORM(Name, NAME, &scratch.handle, whole.GetSize(), operands, __VA_ARGS__,              \
                 const LocalTensor<uint8_t> &scratch)

#define ACLSHIM_UNARY(Name, NAME)                                                                  \
    ACLSHIM_FUNCTION(Name, NAME, src, (Shim::operand(src)), const LocalTensor<T> &src)
#define ACLSHIM_UNARY_COUNTED(Name, NAME)                                                          \
    ACLSHIM_COUNTED(Name, NAME, (Shim::operand(src)), const LocalTensor<T> &src)
#define ACLSHIM_LOGARITHM(Name, NAME)                                                              \
    ACLSHIM_FORM(Name, NAME, nullptr, src.GetSize(), (Shim::operand(src)),                         \
                 const LocalTensor<T> &src)                                                        \
    ACLSHIM_FORM(Name, NAME, nullptr, count, (Shim::operand(src)), const LocalTensor<T> &src,      \
                 uint32_t count)
#define ACLSHIM_BINARY(Name, NAME)                                                                 \
    ACLSHIM_FUNCTION(Name, NAME, src0, (Shim::operand(src0), Shim::operand(src1)),                 \
                     const LocalTensor<T> &src0, const LocalTensor<T> &src1)
#define ACLSHIM_CLAMP(Name, NAME)                                                                  \
    ACLSHIM_FORM(Name, NAME, nullptr, count, (Shim::operand(src), Shim::scalar(limit)),            \
                 const LocalTensor<T> &src, PrimT<T> limit, uint32_t count)                        \
    ACLSHIM_FORM(Name, NAME, &scratch.handle, count, (Shim::operand(src), Shim::scalar(limit)),    \
                 const LocalTensor<T> &src, const LocalTensor<uint8_t> &scratch, PrimT<T> limit,   \
                 uint32_t count)

ACLSHIM_UNARY(Sin, SIN)
ACLSHIM_UNARY(Cos, COS)
ACLSHIM_UNARY(Tan, TAN)
ACLSHIM_UNARY(Asin, ASIN)
ACLSHIM_UNARY(Acos, ACOS)
ACLSHIM_UNARY(Atan, ATAN)
ACLSHIM_UNARY(Sinh, SINH)
ACLSHIM_UNARY(Cosh, COSH)
ACLSHIM_UNARY(Tanh, TANH)
ACLSHIM_UNARY(Asinh, ASINH)
ACLSHIM_UNARY(Acosh, ACOSH)
ACLSHIM_UNARY(Atanh, ATANH)
ACLSHIM_UNARY(Log2, LOG2)
ACLSHIM_UNARY(Erf, ERF)
ACLSHIM_UNARY(Erfc, ERFC)
ACLSHIM_UNARY(Trunc, TRUNC)
ACLSHIM_UNARY(Frac, FRAC)
ACLSHIM_UNARY(Sign, SIGN)
ACLSHIM_UNARY(Sigmoid, SIGMOID)

ACLSHIM_UNARY_COUNTED(Lgamma, LGAMMA)
ACLSHIM_UNARY_COUNTED(Digamma, DIGAMMA)
ACLSHIM_UNARY_COUNTED(Floor, FLOOR)
ACLSHIM_UNARY_COUNTED(Ceil, CEIL)
ACLSHIM_UNARY_COUNTED(Round, ROUND)
ACLSHIM_UNARY_COUNTED(Gelu, GELU)
ACLSHIM_UNARY_COUNTED(FasterGelu, FASTER_GELU)
ACLSHIM_UNARY_COUNTED(FasterGeluV2, FASTER_GELU_V2)

ACLSHIM_LOGARITHM(Log, LOG)
ACLSHIM_LOGARITHM(Log10, LOG10)
ACLSHIM_CLAMP(ClampMin, CLAMP_MIN)
ACLSHIM_CLAMP(ClampMax, CLAMP_MAX)

ACLSHIM_BINARY(Power, POWER)
ACLSHIM_BINARY(Fmod, FMOD)
ACLSHIM_BINARY(Xor, XOR)
ACLSHIM_BINARY(GeGLU, GEGLU)

ACLSHIM_FUNCTION(Power, POWER, base, (Shim::operand(base), Shim::scalar(exponent)),
                 const LocalTensor<T> &base, const PrimT<T> &exponent)
ACLSHIM_FUNCTION(Power, POWER, exponent, (Shim::scalar(base), Shim::operand(exponent)),
                 const PrimT<T> &base, const LocalTensor<T> &exponent)
ACLSHIM_FUNCTION(SwiGLU, SWIGLU, src0,
                 (Shim::operand(src0), Shim::operand(src1), Shim::scalar(beta)),
                 const LocalTensor<T> &src0, const LocalTensor<T> &src1, const float &beta)
ACLSHIM_COUNTED(ReGlu, REGLU, (Shim::operand(src0), Shim::operand(src1)),
                const LocalTensor<T> &src0, const LocalTensor<T> &src1)
ACLSHIM_FORM(Silu, SILU, nullptr, count, (Shim::operand(src)), const LocalTensor<T> &src,
             uint32_t count)
ACLSHIM_FORM(Swish, SWISH, nullptr, count, (Shim::operand(src), Shim::scalar(beta)),
             const LocalTensor<T> &src, uint32_t count, PrimT<T> beta)

#undef ACLSHIM_CLAMP
#undef ACLSHIM_BINARY
#undef ACLSHIM_LOGARITHM
#undef ACLSHIM_UNARY_COUNTED
#undef ACLSHIM_UNARY
#undef ACLSHIM_FUNCTION
#undef ACLSHIM_COUNTED
#undef ACLSHIM_FORM
#undef ACLSHIM_LIST

template <typename T, uint8_t terms, bool isReuseSource = false>
void Exp(const LocalTensor<T> &dst, const LocalTensor<T> &src, const LocalTensor<uint8_t> &scratch,
         uint32_t count, Shim::Site site = Shim::Site())
{
    Shim::apply(site, "Exp", {ACLSHIM_FN_EXP, isReuseSource, false, terms}, &scratch.handle, count,
                Shim::operand(dst), Shim::operand(src));
}

// Exp<T, 0> is left to the instruction, which does the same.
template <typename T, uint8_t terms, bool... isReuseSource>
std::enable_if_t<terms != 0 || sizeof...(isReuseSource) != 0>
Exp(const LocalTensor<T> &dst, const LocalTensor<T> &src, uint32_t count,
    Shim::Site site = Shim::Site())
{
    Shim::apply(site, "Exp", {ACLSHIM_FN_EXP, (isReuseSource || ...), false, terms}, nullptr, count,
                Shim::operand(dst), Shim::operand(src));
}

template <typename T, typename U, bool isReuseSource = false>
void Axpy(const LocalTensor<T> &dst, const LocalTensor<U> &src, PrimT<U> scalar,
          const LocalTensor<uint8_t> &scratch, uint32_t count, Shim::Site site = Shim::Site())
{
    static_assert(sizeof(PrimT<T>) >= sizeof(PrimT<U>), "Axpy cannot add float to half");
    Shim::apply(site, "Axpy", {ACLSHIM_FN_AXPY, false, false, 0}, &scratch.handle, count,
                Shim::operand(dst), Shim::operand(src), Shim::scalar(scalar), Shim::operand(dst));
}

} // namespace AscendC
#endif
