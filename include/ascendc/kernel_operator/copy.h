// DataCopy, DataCopyPad, atomics and fills of device memory.
#ifndef ACLSHIM_ASCENDC_COPY_H
#define ACLSHIM_ASCENDC_COPY_H

#include "tensor.h"

enum pad_t {
    PAD_NONE
};

namespace AscendC
{

// A stride is the gap from the end of one run to the start of the next.
struct DataCopyParams {
    constexpr DataCopyParams() = default;

    constexpr DataCopyParams(uint16_t count, uint16_t length, uint16_t srcGapIn, uint16_t dstGapIn)
        : blockCount(count), blockLen(length), srcStride(srcGapIn), dstStride(dstGapIn)
    {
    }

    uint16_t blockCount = 1;
    uint16_t blockLen = 0;
    union {
        uint16_t srcStride = 0;
        uint16_t srcGap;
    };
    union {
        uint16_t dstStride = 0;
        uint16_t dstGap;
    };
};

enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL,
    BLOCK_MODE_MATRIX,
    BLOCK_MODE_VECTOR,
    BLOCK_MODE_SMALL_CHANNEL,
    BLOCK_MODE_DEPTHWISE
};
enum class DeqScale : uint8_t {
    DEQ_NONE,
    DEQ,
    VDEQ,
    DEQ8,
    VDEQ8,
    DEQ16,
    VDEQ16
};

// These govern only copies between L0C and UB, a path that a 910B lacks.
struct DataCopyEnhancedParams {
    constexpr DataCopyEnhancedParams() = default;

    constexpr DataCopyEnhancedParams(BlockMode mode, DeqScale scale, uint64_t scaleValue,
                                     uint8_t storeMode, bool relu, pad_t padding,
                                     uint64_t paddingValue)
        : blockMode(mode), deqScale(scale), deqValue(scaleValue), sidStoreMode(storeMode),
          isRelu(relu), padMode(padding), padValue(paddingValue)
    {
    }

    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    pad_t padMode = PAD_NONE;
    uint64_t padValue = 0;
    uint64_t deqTensorAddr = 0;
};

struct DataCopyExtParams {
    constexpr DataCopyExtParams() = default;

    constexpr DataCopyExtParams(uint16_t count, uint32_t bytes, uint32_t srcGap, uint32_t dstGap,
                                uint32_t reserved)
        : blockCount(count), blockLen(bytes), srcStride(srcGap), dstStride(dstGap), rsv(reserved)
    {
    }

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    uint32_t srcStride = 0;
    uint32_t dstStride = 0;
    uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
    constexpr DataCopyPadExtParams() = default;

    constexpr DataCopyPadExtParams(bool pads, uint8_t left, uint8_t right, T value)
        : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(value)
    {
    }

    bool isPad = false;
    uint8_t leftPadding = 0;
    uint8_t rightPadding = 0;
    T paddingValue = {};
};

// Its padding value is a bit pattern.
struct DataCopyPadParams {
    constexpr DataCopyPadParams() = default;

    constexpr DataCopyPadParams(bool pads, uint8_t left, uint8_t right, uint64_t value)
        : isPad(pads), leftPadding(left), rightPadding(right), paddingValue(value)
    {
    }

    bool isPad = false;
    uint8_t leftPadding = 0;
    uint8_t rightPadding = 0;
    uint64_t paddingValue = 0;
};

// One axis of a slice, the innermost first. `stride` is the gap between pieces, in elements.
struct SliceInfo {
    constexpr SliceInfo() = default;

    constexpr SliceInfo(uint32_t first, uint32_t last, uint32_t gap, uint32_t blocks,
                        uint32_t size = 0)
        : startIndex(first), endIndex(last), stride(gap), burstLen(blocks), shapeValue(size)
    {
    }

    uint32_t startIndex = 0;
    uint32_t endIndex = 31;
    uint32_t stride = 0;
    uint32_t burstLen = 32;
    uint32_t shapeValue = 0;
};

enum class AtomicDtype {
    ATOMIC_NONE,
    ATOMIC_F32,
    ATOMIC_F16,
    ATOMIC_S16,
    ATOMIC_S32,
    ATOMIC_S8,
    ATOMIC_BF16
};
enum class AtomicOp {
    ATOMIC_SUM
};

namespace Shim
{

inline aclshimRuns runs(uint32_t count)
{
    return {ACLSHIM_COPY_ELEMENTS, 1, count, 0, 0};
}

template <typename Params>
aclshimRuns runs(aclshimCopyUnit unit, const Params &params)
{
    return {unit, params.blockCount, params.blockLen, params.srcStride, params.dstStride};
}

template <typename Params>
aclshimPadding padding(const Params &params)
{
    return {params.isPad, params.leftPadding, params.rightPadding, bits_of(params.paddingValue)};
}

template <typename T>
void transfer(const LocalTensor<T> &dst, const GlobalTensor<T> &src, aclshimRuns what,
              const aclshimSite *site, aclshimPadding filler = {})
{
    const aclshimOperand local = operand(dst);
    aclshimCoreLoad(&local, &src.handle, what, filler, site);
}

template <typename T>
void transfer(const GlobalTensor<T> &dst, const LocalTensor<T> &src, aclshimRuns what,
              const aclshimSite *site)
{
    const aclshimOperand local = operand(src);
    aclshimCoreStore(&dst.handle, &local, what, site);
}

template <typename T>
void transfer(const LocalTensor<T> &dst, const LocalTensor<T> &src, aclshimRuns what,
              const aclshimSite *site)
{
    const aclshimOperand to = operand(dst);
    const aclshimOperand from = operand(src);
    aclshimCoreMove(&to, &from, what, site);
}

inline uint64_t pieces(const SliceInfo &axis, uint64_t length)
{
    const uint64_t step = length + axis.stride;
    return step == 0 ? 0 : (axis.endIndex - axis.startIndex + uint64_t{1} + axis.stride) / step;
}

// Where a slice's row starts, in elements, or UINT64_MAX past its last row.
inline uint64_t row_start(const SliceInfo slice[], uint32_t rank, const ShapeInfo *shape,
                          uint64_t row)
{
    uint64_t start = slice[0].startIndex;
    uint64_t pitch = 1;
    for (uint32_t axis = 1; axis < rank; axis++) {
        const uint64_t count = pieces(slice[axis], 1);
        if (count == 0)
            return UINT64_MAX;
        pitch *= shape ? shape->shape[axis - 1] : slice[axis - 1].shapeValue;
        start +=
            (slice[axis].startIndex + row % count * (slice[axis].stride + uint64_t{1})) * pitch;
        row /= count;
    }
    return row == 0 ? start : UINT64_MAX;
}

template <typename To, typename From>
void transfer_slice(const To &dst, const From &src, const SliceInfo to[], const SliceInfo from[],
                    uint32_t rank, bool loads, Site site)
{
    constexpr uint32_t size = sizeof(typename To::PrimType);
    const bool has_sizes = from[0].shapeValue != 0;
    const aclshimSite *here = site.of("DataCopy");
    const uint32_t most = has_sizes ? 8 : K_MAX_SHAPE_DIM;
    if (rank == 0 || rank > most)
        aclshimCoreRefuse(here, "dimValue is %u, but it may be 1 to %u", rank, most);
    const ShapeInfo shapes[] = {dst.GetShapeInfo(), src.GetShapeInfo()};
    const uint32_t bytes = from[0].burstLen * DEFAULT_C0_SIZE;
    const aclshimRuns row_runs = {ACLSHIM_COPY_BYTES,
                                  static_cast<uint32_t>(pieces(from[0], bytes / size)), bytes,
                                  from[0].stride * size / (loads ? 1 : DEFAULT_C0_SIZE),
                                  to[0].stride * size / (loads ? DEFAULT_C0_SIZE : 1)};
    for (uint64_t row = 0;; row++) {
        const uint64_t target = row_start(to, rank, has_sizes ? nullptr : shapes, row);
        const uint64_t source = row_start(from, rank, has_sizes ? nullptr : shapes + 1, row);
        if (source == UINT64_MAX)
            return;
        if (target == UINT64_MAX)
            aclshimCoreRefuse(here, "dst's slice has fewer rows than src's");
        transfer(dst[target], src[source], row_runs, here);
    }
}

template <typename T>
void set_atomic(aclshimOpcode opcode)
{
    aclshimCoreRegisters()->atomicOpcode = opcode;
    aclshimCoreRegisters()->atomicType = element_type<PrimT<T>>();
}

template <typename T>
void fill(const GlobalTensor<T> &dst, uint64_t count, PrimT<T> value, const aclshimSite *site)
{
    const aclshimOperand pattern = scalar(value);
    aclshimCoreFill(&dst.handle, count, &pattern, site);
}

} // namespace Shim

#define ACLSHIM_DATA_COPY(To, From)                                                                \
    template <typename T>                                                                          \
    void DataCopy(const To<T> &dst, const From<T> &src, uint32_t count,                            \
                  Shim::Site site = Shim::Site())                                                  \
    {                                                                                              \
        Shim::transfer(dst, src, Shim::runs(count), site.of("DataCopy"));                          \
    }                                                                                              \
    template <typename T>                                                                          \
    void DataCopy(const To<T> &dst, const From<T> &src, const DataCopyParams &params,              \
                  Shim::Site site = Shim::Site())                                                  \
    {                                                                                              \
        Shim::transfer(dst, src, Shim::runs(ACLSHIM_COPY_BLOCKS, params), site.of("DataCopy"));    \
    }                                                                                              \
    template <typename T>                                                                          \
    void DataCopy(const To<T> &dst, const From<T> &src, const DataCopyParams &params,              \
                  const DataCopyEnhancedParams &, Shim::Site site = Shim::Site())                  \
    {                                                                                              \
        DataCopy(dst, src, params, site);                                                          \
    }

ACLSHIM_DATA_COPY(LocalTensor, GlobalTensor)
ACLSHIM_DATA_COPY(GlobalTensor, LocalTensor)
ACLSHIM_DATA_COPY(LocalTensor, LocalTensor)
#undef ACLSHIM_DATA_COPY

template <typename T>
void DataCopy(const LocalTensor<T> &dst, const GlobalTensor<T> &src, const SliceInfo dstSlice[],
              const SliceInfo srcSlice[], uint32_t rank = 1, Shim::Site site = Shim::Site())
{
    Shim::transfer_slice(dst, src, dstSlice, srcSlice, rank, true, site);
}

template <typename T>
void DataCopy(const GlobalTensor<T> &dst, const LocalTensor<T> &src, const SliceInfo dstSlice[],
              const SliceInfo srcSlice[], uint32_t rank = 1, Shim::Site site = Shim::Site())
{
    Shim::transfer_slice(dst, src, dstSlice, srcSlice, rank, false, site);
}

template <typename T>
void DataCopyPad(const LocalTensor<T> &dst, const GlobalTensor<T> &src,
                 const DataCopyExtParams &params, const DataCopyPadExtParams<PrimT<T>> &padding,
                 Shim::Site site = Shim::Site())
{
    Shim::transfer(dst, src, Shim::runs(ACLSHIM_COPY_BYTES, params), site.of("DataCopyPad"),
                   Shim::padding(padding));
}

template <typename T>
void DataCopyPad(const LocalTensor<T> &dst, const GlobalTensor<T> &src,
                 const DataCopyParams &params, const DataCopyPadParams &padding,
                 Shim::Site site = Shim::Site())
{
    Shim::transfer(dst, src, Shim::runs(ACLSHIM_COPY_BYTES, params), site.of("DataCopyPad"),
                   Shim::padding(padding));
}

template <typename T>
void DataCopyPad(const GlobalTensor<T> &dst, const LocalTensor<T> &src,
                 const DataCopyExtParams &params, Shim::Site site = Shim::Site())
{
    Shim::transfer(dst, src, Shim::runs(ACLSHIM_COPY_BYTES, params), site.of("DataCopyPad"));
}

template <typename T>
void DataCopyPad(const GlobalTensor<T> &dst, const LocalTensor<T> &src,
                 const DataCopyParams &params, Shim::Site site = Shim::Site())
{
    Shim::transfer(dst, src, Shim::runs(ACLSHIM_COPY_BYTES, params), site.of("DataCopyPad"));
}

template <typename T, TPosition pos = TPosition::MAX>
void SetPadValue(T value)
{
    aclshimCoreRegisters()->hasPadValue = true;
    aclshimCoreRegisters()->padValue = Shim::bits_of(value);
}

template <typename T>
void SetAtomicAdd()
{
    Shim::set_atomic<T>(ACLSHIM_OP_ADD);
}

template <typename T>
void SetAtomicMax()
{
    Shim::set_atomic<T>(ACLSHIM_OP_MAX);
}

template <typename T>
void SetAtomicMin()
{
    Shim::set_atomic<T>(ACLSHIM_OP_MIN);
}

template <typename T>
void SetAtomicType()
{
    aclshimCoreRegisters()->atomicType = Shim::element_type<PrimT<T>>();
}

inline void SetAtomicNone()
{
    aclshimCoreRegisters()->atomicOpcode = ACLSHIM_OP_NONE;
}

inline void DisableDmaAtomic()
{
    SetAtomicNone();
}

// This governs only the scalar unit's st_atomic, which is not declared.
template <AtomicDtype type, AtomicOp>
void SetStoreAtomicConfig()
{
    aclshimCoreRegisters()->storeAtomicType = static_cast<uint16_t>(type);
}

inline void GetStoreAtomicConfig(uint16_t &type, uint16_t &operation)
{
    type = aclshimCoreRegisters()->storeAtomicType;
    operation = static_cast<uint16_t>(AtomicOp::ATOMIC_SUM);
}

template <typename T>
void InitGlobalMemory(const GlobalTensor<T> &dst, uint64_t count, PrimT<T> value,
                      Shim::Site site = Shim::Site())
{
    Shim::fill(dst, count, value, site.of("InitGlobalMemory"));
}

template <typename T>
void Fill(const GlobalTensor<T> &dst, uint64_t count, PrimT<T> value,
          Shim::Site site = Shim::Site())
{
    Shim::fill(dst, count, value, site.of("Fill"));
}

template <typename T>
void InitOutput(const GlobalTensor<T> &dst, uint32_t count, PrimT<T> value = {},
                Shim::Site site = Shim::Site())
{
    Shim::fill(dst, count, value, site.of("InitOutput"));
}

} // namespace AscendC
#endif
