// The high-level library. The vendor composes these from vector instructions and scratch space;
// here each is computed directly, and a scratch tensor is accepted and left alone.
#ifndef ACLSHIM_ASCENDC_LIBRARY_H
#define ACLSHIM_ASCENDC_LIBRARY_H

#include "mask.h"

namespace AscendC
{

struct SumParams {
    uint32_t outter = 1;
    uint32_t inner = 0;
    uint32_t n = 0;
};

namespace Shim
{

// The scratch tensor, of which nothing is needed.
struct Scratch {
    Scratch(const LocalTensor<uint8_t> &)
    {
    }
};

inline void composed(const aclshimSite *site, int32_t opcode, int64_t count,
                     const aclshimOperand &dst, const aclshimOperand &a,
                     const aclshimOperand &b = {}, const aclshimOperand &c = {})
{
    elementwise(instruction(site, opcode, counted(count), dst, a, b, c));
}

template <typename T, int32_t dim>
void broadcast(const aclshimSite *site, const LocalTensor<T> &dst, const LocalTensor<T> &src,
               const uint32_t *dst_shape, const uint32_t *src_shape)
{
    static_assert(dim == 1 || dim == 2, "Broadcast takes rank 1 or 2");
    const uint32_t to[] = {dim == 2 ? dst_shape[0] : 1, dst_shape[dim - 1]};
    const uint32_t from[] = {dim == 2 ? src_shape[0] : 1, src_shape[dim - 1]};
    const aclshimInstruction work =
        instruction(site, ACLSHIM_OP_COPY, counted(0), operand(dst), operand(src));
    aclshimCoreBroadcast(&work, to, from);
}

} // namespace Shim

// Defines the four forms of a function: with and without scratch, with and without a count.
// `whole` is the tensor whose size is the default count. The two lists are in parentheses.
#define ACLSHIM_LIST(...) __VA_ARGS__
#define ACLSHIM_FORM(Name, opcode, count, operands, ...)                                           \
    template <typename T, bool isReuseSource = false, bool isHighPerformance = false>              \
    void Name(const LocalTensor<T> &dst, __VA_ARGS__, Shim::Site site = Shim::Site())              \
    {                                                                                              \
        Shim::composed(site.of(#Name), opcode, count, Shim::operand(dst), ACLSHIM_LIST operands);  \
    }
#define ACLSHIM_FUNCTION(Name, opcode, whole, parameters, operands)                                \
    ACLSHIM_FORM(Name, opcode, whole.GetSize(), operands, ACLSHIM_LIST parameters)                 \
    ACLSHIM_FORM(Name, opcode, whole.GetSize(), operands, ACLSHIM_LIST parameters, Shim::Scratch)  \
    ACLSHIM_FORM(Name, opcode, count, operands, ACLSHIM_LIST parameters, uint32_t count)           \
    ACLSHIM_FORM(Name, opcode, count, operands, ACLSHIM_LIST parameters, Shim::Scratch,            \
                 uint32_t count)
#define ACLSHIM_UNARY(Name, opcode)                                                                \
    ACLSHIM_FUNCTION(Name, opcode, src, (const LocalTensor<T> &src), (Shim::operand(src)))
#define ACLSHIM_CLAMP(Name, opcode)                                                                \
    ACLSHIM_FORM(Name, opcode, count, (Shim::operand(src), Shim::scalar(limit)),                   \
                 const LocalTensor<T> &src, PrimT<T> limit, uint32_t count)                        \
    ACLSHIM_FORM(Name, opcode, count, (Shim::operand(src), Shim::scalar(limit)),                   \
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

template <typename T>
void ArithProgression(const LocalTensor<T> &dst, PrimT<T> first, PrimT<T> step, int32_t count,
                      Shim::Site site = Shim::Site())
{
    Shim::composed(site.of("ArithProgression"), ACLSHIM_OP_RAMP, count, Shim::operand(dst),
                   Shim::scalar(first), Shim::scalar(step));
}

template <typename T>
void Arange(const LocalTensor<T> &dst, PrimT<T> first, PrimT<T> step, int32_t count,
            Shim::Site site = Shim::Site())
{
    Shim::composed(site.of("Arange"), ACLSHIM_OP_RAMP, count, Shim::operand(dst),
                   Shim::scalar(first), Shim::scalar(step));
}

#define ACLSHIM_BROADCAST(Name, ...)                                                               \
    template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>                   \
    void Name(const LocalTensor<T> &dst, const LocalTensor<T> &src, const uint32_t *dstShape,      \
              __VA_ARGS__, Shim::Site site = Shim::Site())                                         \
    {                                                                                              \
        Shim::broadcast<T, dim>(site.of(#Name), dst, src, dstShape, srcShape);                     \
    }

ACLSHIM_BROADCAST(Broadcast, const uint32_t *srcShape)
ACLSHIM_BROADCAST(Broadcast, const uint32_t *srcShape, Shim::Scratch)
ACLSHIM_BROADCAST(BroadCast, const uint32_t *srcShape)
ACLSHIM_BROADCAST(BroadCast, const uint32_t *srcShape, Shim::Scratch)
#undef ACLSHIM_BROADCAST

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T> &dst, const LocalTensor<T> &src, const SumParams &params,
         Shim::Site site = Shim::Site())
{
    const aclshimInstruction work = Shim::instruction(
        site.of("Sum"), ACLSHIM_OP_ADD, Shim::counted(0), Shim::operand(dst), Shim::operand(src));
    aclshimCoreSumRows(&work, params.outter, params.inner, params.n);
}

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T> &dst, const LocalTensor<T> &src, Shim::Scratch,
         const SumParams &params, Shim::Site site = Shim::Site())
{
    Sum(dst, src, params, site);
}

} // namespace AscendC
#endif
