// The device compiler's vector and copy built-ins: the same instructions, on raw addresses and
// under the core's mask. An address is a pointer from GetPhyAddr, or a byte offset in UB.
#ifndef ACLSHIM_ASCENDC_INTRINSICS_H
#define ACLSHIM_ASCENDC_INTRINSICS_H

#include "copy.h"
#include "rearrange.h"
#include "reduce.h"
#include "registers.h"

namespace AscendC::Shim
{

template <typename T>
LocalTensor<std::remove_cv_t<T>> tensor_at(T *address, const aclshimSite *site)
{
    return LocalTensor<std::remove_cv_t<T>>(
        aclshimCoreLocalAt(reinterpret_cast<uintptr_t>(address), site));
}

template <typename T>
aclshimOperand operand_at(T *address, const aclshimSite *site, uint32_t block_stride = 1,
                          uint32_t repeat_stride = 8)
{
    return operand(tensor_at(address, site), block_stride, repeat_stride);
}

// A copy's element is known only from its name.
template <typename T>
void load_raw(const aclshimSite *site, const void *dst, const void *src, aclshimRuns what,
              aclshimPadding filler = {})
{
    const aclshimOperand local = operand_at(static_cast<const T *>(dst), site);
    const aclshimGlobal global = aclshimCoreGlobal(src);
    aclshimCoreLoad(&local, &global, what, filler, site);
}

inline void store_raw(const aclshimSite *site, const void *dst, const void *src, aclshimRuns what)
{
    const aclshimOperand local = operand_at(static_cast<const uint8_t *>(src), site);
    const aclshimGlobal global = aclshimCoreGlobal(dst);
    aclshimCoreStore(&global, &local, what, site);
}

// What `aclshim c++` makes of `__ubuf__ float x[64]`. These grow down from the end of UB, away
// from a TPipe's buffers.
template <typename Array>
class UbArray
{
public:
    explicit UbArray(Site site = Site())
    {
        uint32_t &taken = aclshimCoreRegisters()->arrayBytes;
        const uint32_t spare =
            aclshimCoreSpareBuffer(static_cast<uint8_t>(TPosition::VECCALC)).length;
        if (taken + BYTES > spare)
            aclshimCoreRefuse(site.of("__ubuf__"), "the arrays need %lu bytes, but UB has %u free",
                              taken + BYTES, spare);
        taken += BYTES;
        const LocalTensor<uint8_t> place(TPosition::VECCALC, ACLSHIM_UB_BYTES - taken, BYTES);
        elements = reinterpret_cast<Array *>(place.GetPhyAddr());
    }

    UbArray(const UbArray &) = delete;
    UbArray &operator=(const UbArray &) = delete;

    ~UbArray()
    {
        aclshimCoreRegisters()->arrayBytes -= BYTES;
    }

    Array *elements;

private:
    static constexpr size_t BYTES =
        (sizeof(Array) + DEFAULT_C0_SIZE - 1) / DEFAULT_C0_SIZE * DEFAULT_C0_SIZE;
};

} // namespace AscendC::Shim

#define ACLSHIM_SITE AscendC::Shim::Site site = AscendC::Shim::Site()

// ---- Registers ----

inline void set_vector_mask(uint64_t high, uint64_t low)
{
    AscendC::SetVectorMask<half>(high, low);
}

inline void set_mask_count()
{
    AscendC::SetMaskCount();
}

inline void set_mask_norm()
{
    AscendC::SetMaskNorm();
}

inline void set_mov_pad_val(uint64_t bits)
{
    AscendC::SetPadValue(bits);
}

inline void set_atomic_none()
{
    AscendC::SetAtomicNone();
}

inline void set_deqscale(half scale)
{
    AscendC::SetDeqScale(scale);
}

inline int64_t get_rsvd_cnt()
{
    return AscendC::AscendCUtils::GetRsvdCnt();
}

inline int64_t get_acc_val()
{
    return AscendC::GetAccVal();
}

inline void set_cmpmask(const void *src, ACLSHIM_SITE)
{
    AscendC::SetCmpMask(
        AscendC::Shim::tensor_at(static_cast<const uint8_t *>(src), site.of("set_cmpmask")), site);
}

inline void get_cmpmask(void *dst, ACLSHIM_SITE)
{
    AscendC::GetCmpMask(
        AscendC::Shim::tensor_at(static_cast<uint8_t *>(dst), site.of("get_cmpmask")), site);
}

// The address of a byte of UB.
inline uint64_t get_imm(uint64_t offset)
{
    return reinterpret_cast<uintptr_t>(
               AscendC::LocalTensor<uint8_t>(AscendC::TPosition::VECCALC, 0, 0).GetPhyAddr()) +
           offset;
}

// ---- Lane by lane ----

#define ACLSHIM_RAW_UNARY(name, To, From, opcode, mode, ...)                                       \
    __VA_ARGS__ void name(To *dst, const From *src, int64_t repeat, uint16_t dstBlock,             \
                          uint16_t srcBlock, uint16_t dstRepeat, uint16_t srcRepeat, ACLSHIM_SITE) \
    {                                                                                              \
        using namespace AscendC::Shim;                                                             \
        const aclshimSite *here = site.of(#name);                                                  \
        elementwise(instruction(here, opcode, as_masked(repeat),                                   \
                                operand_at(dst, here, dstBlock, dstRepeat),                        \
                                operand_at(src, here, srcBlock, srcRepeat)),                       \
                    mode);                                                                         \
    }

#define ACLSHIM_RAW_SCALAR(name, To, opcode, mode)                                                 \
    template <typename T>                                                                          \
    void name(To *dst, const T *src, AscendC::PrimT<T> value, int64_t repeat, uint16_t dstBlock,   \
              uint16_t srcBlock, uint16_t dstRepeat, uint16_t srcRepeat, ACLSHIM_SITE)             \
    {                                                                                              \
        using namespace AscendC::Shim;                                                             \
        const aclshimSite *here = site.of(#name);                                                  \
        elementwise(instruction(here, opcode, as_masked(repeat),                                   \
                                operand_at(dst, here, dstBlock, dstRepeat),                        \
                                operand_at(src, here, srcBlock, srcRepeat), scalar(value)),        \
                    mode);                                                                         \
    }

#define ACLSHIM_RAW_BINARY(name, To, opcode, mode)                                                 \
    template <typename T>                                                                          \
    void name(To *dst, const T *src0, const T *src1, int64_t repeat, uint8_t dstBlock,             \
              uint8_t src0Block, uint8_t src1Block, uint8_t dstRepeat, uint8_t src0Repeat,         \
              uint8_t src1Repeat, ACLSHIM_SITE)                                                    \
    {                                                                                              \
        using namespace AscendC::Shim;                                                             \
        const aclshimSite *here = site.of(#name);                                                  \
        elementwise(instruction(here, opcode, as_masked(repeat),                                   \
                                operand_at(dst, here, dstBlock, dstRepeat),                        \
                                operand_at(src0, here, src0Block, src0Repeat),                     \
                                operand_at(src1, here, src1Block, src1Repeat)),                    \
                    mode);                                                                         \
    }

#define ACLSHIM_RAW_MATHS(name, opcode)                                                            \
    ACLSHIM_RAW_UNARY(name, T, T, opcode, 0, template <typename T>)

ACLSHIM_RAW_MATHS(vexp, ACLSHIM_OP_EXP)
ACLSHIM_RAW_MATHS(vln, ACLSHIM_OP_LN)
ACLSHIM_RAW_MATHS(vabs, ACLSHIM_OP_ABS)
ACLSHIM_RAW_MATHS(vsqrt, ACLSHIM_OP_SQRT)
ACLSHIM_RAW_MATHS(vrsqrt, ACLSHIM_OP_RSQRT)
ACLSHIM_RAW_MATHS(vrec, ACLSHIM_OP_RECIPROCAL)
ACLSHIM_RAW_MATHS(vrelu, ACLSHIM_OP_RELU)
ACLSHIM_RAW_MATHS(vnot, ACLSHIM_OP_NOT)

ACLSHIM_RAW_SCALAR(vadds, T, ACLSHIM_OP_ADD, 0)
ACLSHIM_RAW_SCALAR(vmuls, T, ACLSHIM_OP_MUL, 0)
ACLSHIM_RAW_SCALAR(vmaxs, T, ACLSHIM_OP_MAX, 0)
ACLSHIM_RAW_SCALAR(vmins, T, ACLSHIM_OP_MIN, 0)
ACLSHIM_RAW_SCALAR(vlrelu, T, ACLSHIM_OP_LEAKY_RELU, 0)
ACLSHIM_RAW_SCALAR(vaxpy, T, ACLSHIM_OP_MUL_ADD_DST, 0)

ACLSHIM_RAW_BINARY(vadd, T, ACLSHIM_OP_ADD, 0)
ACLSHIM_RAW_BINARY(vsub, T, ACLSHIM_OP_SUB, 0)
ACLSHIM_RAW_BINARY(vmul, T, ACLSHIM_OP_MUL, 0)
ACLSHIM_RAW_BINARY(vdiv, T, ACLSHIM_OP_DIV, 0)
ACLSHIM_RAW_BINARY(vmax, T, ACLSHIM_OP_MAX, 0)
ACLSHIM_RAW_BINARY(vmin, T, ACLSHIM_OP_MIN, 0)
ACLSHIM_RAW_BINARY(vand, T, ACLSHIM_OP_AND, 0)
ACLSHIM_RAW_BINARY(vor, T, ACLSHIM_OP_OR, 0)
ACLSHIM_RAW_BINARY(vmla, T, ACLSHIM_OP_MUL_ADD_DST, 0)
ACLSHIM_RAW_BINARY(vmadd, T, ACLSHIM_OP_FUSED_MUL_ADD, 0)

// Into UB from two tensors, into UB from a tensor and a scalar, and into the register.
#define ACLSHIM_RAW_COMPARE(suffix, mode)                                                          \
    ACLSHIM_RAW_BINARY(vcmpv_##suffix, uint8_t, ACLSHIM_OP_COMPARE, AscendC::CMPMODE::mode)        \
    ACLSHIM_RAW_SCALAR(vcmpvs_##suffix, uint8_t, ACLSHIM_OP_COMPARE, AscendC::CMPMODE::mode)       \
    template <typename T>                                                                          \
    void vcmp_##suffix(const T *src0, const T *src1, uint8_t, uint8_t, uint8_t src0Block,          \
                       uint8_t src1Block, uint8_t, uint8_t, uint8_t, ACLSHIM_SITE)                 \
    {                                                                                              \
        const aclshimSite *here = site.of("vcmp_" #suffix);                                        \
        AscendC::Compare<T, false>(AscendC::Shim::tensor_at(src0, here),                           \
                                   AscendC::Shim::tensor_at(src1, here), AscendC::CMPMODE::mode,   \
                                   0, {1, src0Block, src1Block, 8, 8, 8}, site);                   \
    }

ACLSHIM_RAW_COMPARE(lt, LT)
ACLSHIM_RAW_COMPARE(gt, GT)
ACLSHIM_RAW_COMPARE(eq, EQ)
ACLSHIM_RAW_COMPARE(le, LE)
ACLSHIM_RAW_COMPARE(ge, GE)
ACLSHIM_RAW_COMPARE(ne, NE)

// A last letter names the rounding.
#define ACLSHIM_RAW_CAST(name, From, To, mode)                                                     \
    ACLSHIM_RAW_UNARY(name, To, From, ACLSHIM_OP_CAST, AscendC::RoundMode::mode, inline)
#define ACLSHIM_RAW_ROUNDINGS(name, From, To)                                                      \
    ACLSHIM_RAW_CAST(name##r, From, To, CAST_RINT)                                                 \
    ACLSHIM_RAW_CAST(name##f, From, To, CAST_FLOOR)                                                \
    ACLSHIM_RAW_CAST(name##c, From, To, CAST_CEIL)                                                 \
    ACLSHIM_RAW_CAST(name##a, From, To, CAST_ROUND)                                                \
    ACLSHIM_RAW_CAST(name##z, From, To, CAST_TRUNC)

ACLSHIM_RAW_CAST(vconv_s82f16, int8_t, half, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_u82f16, uint8_t, half, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_s162f16, int16_t, half, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_s162f32, int16_t, float, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_s322s16, int32_t, int16_t, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_s322s64, int32_t, int64_t, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_s322f32, int32_t, float, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_deq, int32_t, half, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_s642s32, int64_t, int32_t, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_f162s8, half, int8_t, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_f162u8, half, uint8_t, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_f162f32, half, float, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_bf162f32, bfloat16_t, float, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_f322f16, float, half, CAST_NONE)
ACLSHIM_RAW_CAST(vconv_f322f16o, float, half, CAST_ODD)
ACLSHIM_RAW_ROUNDINGS(vconv_s162f16, int16_t, half)
ACLSHIM_RAW_ROUNDINGS(vconv_s322f32, int32_t, float)
ACLSHIM_RAW_ROUNDINGS(vconv_s642f32, int64_t, float)
ACLSHIM_RAW_ROUNDINGS(vconv_f162s8, half, int8_t)
ACLSHIM_RAW_ROUNDINGS(vconv_f162u8, half, uint8_t)
ACLSHIM_RAW_ROUNDINGS(vconv_f162s16, half, int16_t)
ACLSHIM_RAW_ROUNDINGS(vconv_f162s32, half, int32_t)
ACLSHIM_RAW_ROUNDINGS(vconv_bf162s32, bfloat16_t, int32_t)
ACLSHIM_RAW_ROUNDINGS(vconv_f322f16, float, half)
ACLSHIM_RAW_ROUNDINGS(vconv_f322bf16, float, bfloat16_t)
ACLSHIM_RAW_ROUNDINGS(vconv_f322f32, float, float)
ACLSHIM_RAW_ROUNDINGS(vconv_f322s16, float, int16_t)
ACLSHIM_RAW_ROUNDINGS(vconv_f322s32, float, int32_t)
ACLSHIM_RAW_ROUNDINGS(vconv_f322s64, float, int64_t)

template <typename T>
void vector_dup(T *dst, AscendC::PrimT<T> value, int64_t repeat, uint16_t dstBlock, uint16_t,
                uint8_t dstRepeat, uint16_t, ACLSHIM_SITE)
{
    AscendC::Duplicate<T, false>(AscendC::Shim::tensor_at(dst, site.of("vector_dup")), value, 0,
                                 repeat, dstBlock, dstRepeat, site);
}

template <typename T, typename Second>
void vsel(T *dst, const T *src0, const Second *second, int64_t repeat, uint8_t dstBlock,
          uint8_t src0Block, uint8_t src1Block, uint8_t dstRepeat, uint8_t src0Repeat,
          uint8_t src1Repeat, uint8_t mode = 0, ACLSHIM_SITE)
{
    using namespace AscendC::Shim;
    const aclshimSite *here = site.of("vsel");
    select_by_register(here, static_cast<AscendC::SELMODE>(mode), operand_at(dst, here),
                       operand_at(src0, here),
                       operand_at(static_cast<const T *>(static_cast<const void *>(second)), here),
                       repeat, {dstBlock, src0Block, src1Block, dstRepeat, src0Repeat, src1Repeat});
}

// ---- Across lanes ----

enum Order_t {
    VALUE_INDEX,
    INDEX_VALUE,
    ONLY_VALUE,
    ONLY_INDEX
};

#define ACLSHIM_RAW_REDUCE(name, opcode, span)                                                     \
    template <typename T>                                                                          \
    void name(T *dst, const T *src, int64_t repeat, uint16_t dstRepeat, uint16_t srcBlock,         \
              uint16_t srcRepeat, int order = VALUE_INDEX, ACLSHIM_SITE)                           \
    {                                                                                              \
        using namespace AscendC::Shim;                                                             \
        const aclshimSite *here = site.of(#name);                                                  \
        if (opcode == ACLSHIM_OP_ADD && order != 0)                                                \
            aclshimCoreRefuse(here, "summing into the accumulator is not implemented");            \
        reduce(instruction(here, opcode, as_masked(repeat), operand_at(dst, here, 1, dstRepeat),   \
                           operand_at(src, here, srcBlock, srcRepeat)),                            \
               span, static_cast<AscendC::ReduceOrder>(order));                                    \
    }

ACLSHIM_RAW_REDUCE(vcadd, ACLSHIM_OP_ADD, ACLSHIM_REDUCE_REPEAT)
ACLSHIM_RAW_REDUCE(vcmax, ACLSHIM_OP_MAX, ACLSHIM_REDUCE_REPEAT)
ACLSHIM_RAW_REDUCE(vcmin, ACLSHIM_OP_MIN, ACLSHIM_REDUCE_REPEAT)
ACLSHIM_RAW_REDUCE(vcgadd, ACLSHIM_OP_ADD, ACLSHIM_REDUCE_BLOCK)
ACLSHIM_RAW_REDUCE(vcgmax, ACLSHIM_OP_MAX, ACLSHIM_REDUCE_BLOCK)
ACLSHIM_RAW_REDUCE(vcgmin, ACLSHIM_OP_MIN, ACLSHIM_REDUCE_BLOCK)
ACLSHIM_RAW_REDUCE(vcpadd, ACLSHIM_OP_ADD, ACLSHIM_REDUCE_PAIR)

namespace AscendC::Shim
{

// Brcb and GatherMask set the mask, and their built-ins leave it alone.
struct KeptMask {
    const aclshimRegisters before = *aclshimCoreRegisters();

    ~KeptMask()
    {
        aclshimRegisters *registers = aclshimCoreRegisters();
        std::memcpy(registers->mask, before.mask, sizeof before.mask);
        registers->maskCounts = before.maskCounts;
        registers->maskLeftBy = before.maskLeftBy;
    }
};

} // namespace AscendC::Shim

template <typename T>
void vbrcb(T *dst, const T *src, uint16_t dstBlock, uint16_t dstRepeat, int64_t repeat,
           ACLSHIM_SITE)
{
    using namespace AscendC::Shim;
    const KeptMask mask;
    const aclshimSite *here = site.of("vbrcb");
    AscendC::Brcb(tensor_at(dst, here), tensor_at(src, here), repeat, {dstBlock, dstRepeat}, site);
}

// Pattern 0 reads its bits from src1.
template <typename T>
void vreducev2(T *dst, const T *src0, const T *src1, uint16_t repeat, uint8_t src0Block,
               uint8_t pattern, uint16_t src0Repeat, uint8_t src1Repeat, ACLSHIM_SITE)
{
    using namespace AscendC::Shim;
    const KeptMask mask;
    const aclshimSite *here = site.of("vreducev2");
    gather_mask(here, tensor_at(dst, here), tensor_at(src0, here),
                pattern ? scalar(pattern) : operand_at(src1, here, 1, src1Repeat),
                mask.before.maskCounts, static_cast<uint32_t>(mask.before.mask[0]),
                {src0Block, repeat, src0Repeat, src1Repeat});
}

template <typename T>
void vgather(T *dst, const uint32_t *offsets, uint32_t base, uint16_t dstRepeat, int64_t repeat,
             ACLSHIM_SITE)
{
    using namespace AscendC::Shim;
    const aclshimSite *here = site.of("vgather");
    const aclshimInstruction work =
        instruction(here, ACLSHIM_OP_COPY, as_masked(repeat), operand_at(dst, here, 1, dstRepeat),
                    operand_at(static_cast<T *>(nullptr), here), operand_at(offsets, here));
    aclshimCoreGather(&work, aclshimCoreLocalAt(base, here).address);
}

// ---- Copies. The third argument is a stream that hardware ignores. ----

inline void copy_gm_to_ubuf(void *dst, const void *src, uint8_t, uint16_t runs, uint16_t blocks,
                            uint16_t srcGap, uint16_t dstGap, ACLSHIM_SITE)
{
    AscendC::Shim::load_raw<uint8_t>(site.of("copy_gm_to_ubuf"), dst, src,
                                     {ACLSHIM_COPY_BLOCKS, runs, blocks, srcGap, dstGap});
}

inline void copy_ubuf_to_gm(void *dst, const void *src, uint8_t, uint16_t runs, uint16_t blocks,
                            uint16_t srcGap, uint16_t dstGap, ACLSHIM_SITE)
{
    AscendC::Shim::store_raw(site.of("copy_ubuf_to_gm"), dst, src,
                             {ACLSHIM_COPY_BLOCKS, runs, blocks, srcGap, dstGap});
}

inline void copy_ubuf_to_ubuf(void *dst, const void *src, uint8_t, uint16_t runs, uint16_t blocks,
                              uint16_t srcGap, uint16_t dstGap, ACLSHIM_SITE)
{
    using namespace AscendC::Shim;
    const aclshimSite *here = site.of("copy_ubuf_to_ubuf");
    const aclshimOperand to = operand_at(static_cast<uint8_t *>(dst), here);
    const aclshimOperand from = operand_at(static_cast<const uint8_t *>(src), here);
    aclshimCoreMove(&to, &from, {ACLSHIM_COPY_BLOCKS, runs, blocks, srcGap, dstGap}, here);
}

#define ACLSHIM_RAW_PADDED(bits)                                                                   \
    inline void copy_gm_to_ubuf_align_b##bits(void *dst, const void *src, uint8_t, uint16_t runs,  \
                                              uint32_t bytes, uint8_t left, uint8_t right,         \
                                              uint32_t srcGap, uint32_t dstGap, ACLSHIM_SITE)      \
    {                                                                                              \
        AscendC::Shim::load_raw<uint##bits##_t>(                                                   \
            site.of("copy_gm_to_ubuf_align_b" #bits), dst, src,                                    \
            {ACLSHIM_COPY_BYTES, runs, bytes, srcGap, dstGap}, {false, left, right, 0});           \
    }                                                                                              \
    inline void copy_ubuf_to_gm_align_b##bits(void *dst, const void *src, uint8_t, uint16_t runs,  \
                                              uint32_t bytes, uint8_t, uint8_t, uint32_t srcGap,   \
                                              uint32_t dstGap, ACLSHIM_SITE)                       \
    {                                                                                              \
        AscendC::Shim::store_raw(site.of("copy_ubuf_to_gm_align_b" #bits), dst, src,               \
                                 {ACLSHIM_COPY_BYTES, runs, bytes, srcGap, dstGap});               \
    }

ACLSHIM_RAW_PADDED(8)
ACLSHIM_RAW_PADDED(16)
ACLSHIM_RAW_PADDED(32)

namespace AscendC
{

template <typename T>
void DataCopyPadGm2UBImpl(T *dst, const T *src, const DataCopyExtParams &params,
                          const DataCopyPadExtParams<T> &padding, ACLSHIM_SITE)
{
    Shim::load_raw<T>(site.of("DataCopyPad"), dst, src, Shim::runs(ACLSHIM_COPY_BYTES, params),
                      Shim::padding(padding));
}

template <typename T>
void DataCopyUB2GMImpl(T *dst, const T *src, const DataCopyParams &params, ACLSHIM_SITE)
{
    Shim::store_raw(site.of("DataCopy"), dst, src, Shim::runs(ACLSHIM_COPY_BLOCKS, params));
}

template <typename T, typename U>
void CastImpl(T *dst, const U *src, RoundMode mode, uint32_t count, ACLSHIM_SITE)
{
    const aclshimSite *here = site.of("Cast");
    Cast(Shim::tensor_at(dst, here), Shim::tensor_at(src, here), mode, count, site);
}

} // namespace AscendC

#undef ACLSHIM_RAW_PADDED
#undef ACLSHIM_RAW_REDUCE
#undef ACLSHIM_RAW_ROUNDINGS
#undef ACLSHIM_RAW_CAST
#undef ACLSHIM_RAW_COMPARE
#undef ACLSHIM_RAW_MATHS
#undef ACLSHIM_RAW_BINARY
#undef ACLSHIM_RAW_SCALAR
#undef ACLSHIM_RAW_UNARY
#undef ACLSHIM_SITE

#endif
