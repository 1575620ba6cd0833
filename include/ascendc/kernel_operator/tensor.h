// LocalTensor and GlobalTensor: copyable handles to on-chip and device memory.
#ifndef ACLSHIM_ASCENDC_TENSOR_H
#define ACLSHIM_ASCENDC_TENSOR_H

#include <cstring>
#include <string>

#include "constants.h"
#include "layout.h"
#include "number.h"
#include "site.h"
#include "target.h"

namespace AscendC
{

using TTagType = int32_t;
using TBufHandle = uint8_t *;

struct TBuffAddr {
    uint32_t dataLen = 0;
    uint32_t bufferAddr = 0;
    TBufHandle bufferHandle = nullptr;
    uint8_t logicPos = 0;
};

enum class CacheMode {
    CACHE_MODE_DISABLE,
    CACHE_MODE_NORMAL
};
enum class CacheRwMode {
    READ = 1,
    WRITE,
    RW
};
enum class CacheLine : uint64_t {
    SINGLE_CACHE_LINE,
    ENTIRE_DATA_CACHE
};
enum class DcciDst : uint64_t {
    CACHELINE_ALL,
    CACHELINE_UB,
    CACHELINE_OUT,
    CACHELINE_ATOMIC
};

template <typename T>
class LocalTensor;

namespace Shim
{

// A plain tensor carries a ShapeInfo, and one with a trait carries the trait instead.
template <typename T, bool = is_tensorTrait<T>::value>
class Described
{
public:
    void SetShapeInfo(const ShapeInfo &info)
    {
        info_ = info;
    }

    ShapeInfo GetShapeInfo() const
    {
        return info_;
    }

private:
    ShapeInfo info_;
};

template <typename T>
class Described<T, true>
{
public:
    void SetTensorTrait(const T &trait)
    {
        trait_ = trait;
    }

    const T &GetTensorTrait() const
    {
        return trait_;
    }

private:
    T trait_;
};

template <typename T>
constexpr uint64_t bytes_of(uint64_t count)
{
    return element_bits<PrimT<T>> == 4 ? count / 2 : count * sizeof(PrimT<T>);
}

// Addresses on the core are 32 bits wide, and wrap.
template <typename T>
constexpr uint32_t local_bytes_of(uint64_t count)
{
    return static_cast<uint32_t>(bytes_of<T>(static_cast<uint32_t>(count)));
}

// A tensor that belongs to no TPipe is its own buffer.
inline aclshimLocal placed(uint8_t position, uint32_t address, uint32_t length)
{
    return {address, length, address, address + length, 0, position};
}

// These go through memcpy because neither memory promises alignment.
template <typename T>
T load(const void *address, uint64_t index)
{
    if constexpr (element_bits<T> == 4) {
        return T(*static_cast<const uint8_t *>(address) >> (index % 2 * 4));
    } else {
        std::remove_const_t<T> value;
        std::memcpy(static_cast<void *>(&value), address, sizeof(T));
        return value;
    }
}

template <typename T>
void store(void *address, uint64_t index, const T &value)
{
    if constexpr (element_bits<T> == 4) {
        auto *pair = static_cast<uint8_t *>(address);
        const uint64_t shift = index % 2 * 4;
        *pair = static_cast<uint8_t>((*pair & 0xF0 >> shift) | (int(value) & 15) << shift);
    } else {
        std::memcpy(address, &value, sizeof(T));
    }
}

template <typename T>
aclshimOperand operand(const LocalTensor<T> &tensor, uint32_t block_stride = 1,
                       uint32_t repeat_stride = 8)
{
    using Element = PrimT<T>;
    return {tensor.handle,
            element_type<Element>(),
            element_bits<Element>,
            block_stride,
            repeat_stride,
            false,
            0};
}

// Published kernels place a tensor by assigning to the fields of its `address_`. Each of these
// shares its storage with the tensor's handle.
union AddressFields {
    struct {
        void operator=(uint8_t position)
        {
            handle.position = position;
        }
        operator uint8_t() const
        {
            return handle.position;
        }
        aclshimLocal handle;
    } logicPos;
    struct {
        void operator=(uint64_t address)
        {
            if (address > UINT32_MAX)
                address = aclshimCoreLocalAt(address, through_pointer().of("bufferAddr")).address;
            handle = {
                static_cast<uint32_t>(address), handle.length, 0, INT32_MAX, 0, handle.position};
        }
        operator uint32_t() const
        {
            return handle.address;
        }
        aclshimLocal handle;
    } bufferAddr;
    struct {
        void operator=(uint32_t bytes)
        {
            handle.length = bytes;
        }
        operator uint32_t() const
        {
            return handle.length;
        }
        aclshimLocal handle;
    } dataLen;
};

// `a + b`, which runs when it is assigned to a tensor.
template <typename T, bool compares>
struct Pending {
    aclshimInstruction work;
};

} // namespace Shim

template <typename T>
class LocalTensor : public Shim::Described<T>
{
public:
    using PrimType = PrimT<T>;

    LocalTensor() = default;

    LocalTensor(TPosition position, uint32_t address, uint32_t count)
        : handle(
              Shim::placed(static_cast<uint8_t>(position), address, Shim::local_bytes_of<T>(count)))
    {
    }

    // These two take the position, and the layout's type, from a TensorTrait.
    template <typename LayoutType, typename Trait = T,
              typename = std::enable_if_t<is_layout_v<LayoutType>>>
    LocalTensor(uint32_t address, const LayoutType &layout)
        : LocalTensor(Trait::tPos, address, layout.GetSize())
    {
        if constexpr (std::is_same_v<LayoutType, typename Trait::LiteLayoutType>)
            this->SetTensorTrait(layout);
    }

    template <typename Trait = T, typename LayoutType = typename Trait::LiteLayoutType>
    LocalTensor(uint32_t address) : LocalTensor(address, LayoutType())
    {
    }

    explicit LocalTensor(const aclshimLocal &local) : handle(local)
    {
    }

    template <typename Value>
    void SetValue(uint32_t index, const Value &value, Shim::Site site = Shim::Site()) const
    {
        Shim::store(element(index, ACLSHIM_SCALAR_WRITE, site.of("SetValue")), index,
                    static_cast<PrimType>(value));
    }

    PrimType GetValue(uint32_t index, Shim::Site site = Shim::Site()) const
    {
        return Shim::load<PrimType>(element(index, ACLSHIM_SCALAR_READ, site.of("GetValue")),
                                    index);
    }

    PrimType &operator()(Shim::Index index) const
    {
        static_assert(Shim::element_bits<PrimType> != 4, "use GetValue and SetValue for int4b_t");
        return *static_cast<PrimType *>(
            element(index.value, ACLSHIM_SCALAR_REFERENCE, index.site.of("operator()")));
    }

    LocalTensor operator[](Shim::Index index) const
    {
        const uint64_t skipped = Shim::bytes_of<T>(static_cast<uint32_t>(index.value));
        if (skipped > handle.length)
            aclshimCoreSlicePastEnd(&handle, skipped, index.site.of("operator[]"));
        LocalTensor rest = *this;
        rest.handle.address += static_cast<uint32_t>(skipped);
        rest.handle.length -=
            skipped < handle.length ? static_cast<uint32_t>(skipped) : handle.length;
        return rest;
    }

#define ACLSHIM_OPERATOR(symbol, opcode, mode)                                                     \
    Shim::Pending<T, opcode == ACLSHIM_OP_COMPARE> operator symbol(                                \
        Shim::Located<LocalTensor> other) const                                                    \
    {                                                                                              \
        return {{*other.site.of("operator" #symbol),                                               \
                 opcode,                                                                           \
                 mode,                                                                             \
                 {ACLSHIM_LANES_COUNT, true, GetSize(), {}},                                       \
                 {},                                                                               \
                 {Shim::operand(*this), Shim::operand(other.value), {}}}};                         \
    }
    ACLSHIM_OPERATOR(+, ACLSHIM_OP_ADD, 0)
    ACLSHIM_OPERATOR(-, ACLSHIM_OP_SUB, 0)
    ACLSHIM_OPERATOR(*, ACLSHIM_OP_MUL, 0)
    ACLSHIM_OPERATOR(/, ACLSHIM_OP_DIV, 0)
    ACLSHIM_OPERATOR(&, ACLSHIM_OP_AND, 0)
    ACLSHIM_OPERATOR(|, ACLSHIM_OP_OR, 0)
    ACLSHIM_OPERATOR(<, ACLSHIM_OP_COMPARE, 0)
    ACLSHIM_OPERATOR(>, ACLSHIM_OP_COMPARE, 1)
    ACLSHIM_OPERATOR(==, ACLSHIM_OP_COMPARE, 2)
    ACLSHIM_OPERATOR(<=, ACLSHIM_OP_COMPARE, 3)
    ACLSHIM_OPERATOR(>=, ACLSHIM_OP_COMPARE, 4)
    ACLSHIM_OPERATOR(!=, ACLSHIM_OP_COMPARE, 5)
#undef ACLSHIM_OPERATOR

    // Arithmetic covers the whole destination, and a comparison the whole of its left side.
    template <typename U, bool compares>
    void operator=(Shim::Pending<U, compares> pending)
    {
        static_assert(compares || std::is_same_v<T, U>, "the three tensors have one type");
        aclshimInstruction &work = pending.work;
        const bool counts_halves = work.opcode == ACLSHIM_OP_AND || work.opcode == ACLSHIM_OP_OR;
        work.dst = Shim::operand(*this);
        if (!compares)
            work.lanes.times = counts_halves ? handle.length / 2 : GetSize();
        aclshimCoreElementwise(&work);
    }

    uint32_t GetSize() const
    {
        return static_cast<uint32_t>(uint64_t{handle.length} * 8 / Shim::element_bits<PrimType>);
    }

    uint32_t GetLength() const
    {
        return handle.length;
    }

    void SetSize(uint32_t count)
    {
        SetBufferLen(Shim::local_bytes_of<T>(count));
    }

    void SetBufferLen(uint32_t bytes)
    {
        handle.length = bytes;
        if (handle.buffer == 0 && handle.address + bytes > handle.bufferEnd)
            handle.bufferEnd = handle.address + bytes;
    }

    int32_t GetPosition() const
    {
        return handle.position;
    }

    void SetUserTag(TTagType tag) const
    {
        *aclshimCoreTag(&handle) = tag;
    }

    TTagType GetUserTag() const
    {
        return *aclshimCoreTag(&handle);
    }

    template <typename U>
    LocalTensor<U> ReinterpretCast() const
    {
        return LocalTensor<U>(handle);
    }

    // On a card this is an integer, so what a kernel adds to it counts bytes.
#ifdef ASCENDC_CPU_DEBUG
    using Address = PrimType *;
#else
    using Address = uint64_t;
#endif
    Address GetPhyAddr(uint32_t index = 0) const
    {
        uint8_t *first = aclshimCoreLocalPointer(&handle);
        return reinterpret_cast<Address>(first + Shim::local_bytes_of<T>(index));
    }

    void SetAddr(const TBuffAddr &address)
    {
        handle = Shim::placed(address.logicPos, address.bufferAddr, address.dataLen);
    }

    // A handle that has no position yet goes to VECCALC, and may use the rest of it.
    void SetAddr(uint64_t byteOffset)
    {
        const auto address = static_cast<uint32_t>(byteOffset);
        const bool isSet = handle.position != static_cast<uint8_t>(TPosition::GM);
        handle = Shim::placed(isSet ? handle.position : static_cast<uint8_t>(TPosition::VECCALC),
                              address, handle.length);
        if (handle.length == 0)
            handle.bufferEnd = ACLSHIM_UB_BYTES;
    }

    void InitBuffer(uint32_t byteOffset, uint32_t count)
    {
        handle = Shim::placed(handle.position, byteOffset, Shim::local_bytes_of<T>(count));
    }

    template <typename U>
    void SetAddrWithOffset(const LocalTensor<U> &src, uint32_t offset)
    {
        handle = src.handle;
        handle.address += Shim::local_bytes_of<U>(offset);
    }

    int32_t ToFile(const std::string &path, Shim::Site site = Shim::Site()) const
    {
        return aclshimCoreToFile(&handle, path.c_str(), site.of("ToFile"));
    }

    void Print(uint32_t count = UINT32_MAX, Shim::Site site = Shim::Site()) const
    {
        const aclshimOperand all = {
            handle, Shim::element_type<PrimType>(), Shim::element_bits<PrimType>, 0, 0, false, 0};
        aclshimCorePrint(&all, count < GetSize() ? count : GetSize(), site.of("Print"));
    }

    union {
        aclshimLocal handle = {}; // not part of Ascend C
        Shim::AddressFields address_;
    };

private:
    void *element(uint64_t index, int32_t use, const aclshimSite *site) const
    {
        return aclshimCoreLocalElement(&handle, Shim::local_bytes_of<T>(index), sizeof(PrimType),
                                       use, site);
    }
};

template <typename T>
class GlobalTensor : public Shim::Described<T>
{
public:
    using PrimType = PrimT<T>;

    // The count bounds nothing, as on hardware: accesses are checked against the allocation.
    void SetGlobalBuffer(PrimType *buffer, uint64_t count = 0)
    {
        handle = aclshimCoreGlobal(buffer);
        size_ = count;
    }

    void SetValue(uint64_t index, PrimType value, Shim::Site site = Shim::Site()) const
    {
        Shim::store(element(index, ACLSHIM_SCALAR_WRITE, site.of("SetValue")), index, value);
    }

    std::remove_const_t<PrimType> GetValue(uint64_t index, Shim::Site site = Shim::Site()) const
    {
        return Shim::load<std::remove_const_t<PrimType>>(
            element(index, ACLSHIM_SCALAR_READ, site.of("GetValue")), index);
    }

    PrimType &operator()(Shim::Index index) const
    {
        static_assert(Shim::element_bits<PrimType> != 4, "use GetValue and SetValue for int4b_t");
        return *static_cast<PrimType *>(
            element(index.value, ACLSHIM_SCALAR_REFERENCE, index.site.of("operator()")));
    }

    GlobalTensor operator[](uint64_t index) const
    {
        GlobalTensor rest = *this;
        rest.handle = at(index);
        return rest;
    }

    const PrimType *GetPhyAddr() const
    {
        return GetPhyAddr(0);
    }

    PrimType *GetPhyAddr(uint64_t index) const
    {
        return reinterpret_cast<PrimType *>(at(index).address);
    }

    uint64_t GetSize() const
    {
        return size_;
    }

    template <typename U>
    GlobalTensor<U> ReinterpretCast() const
    {
        GlobalTensor<U> other;
        other.handle = handle;
        other.size_ = size_ * Shim::element_bits<PrimType> / Shim::element_bits<PrimT<U>>;
        return other;
    }

    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode)
    {
    }

    aclshimGlobal handle = {}; // not part of Ascend C

private:
    template <typename U>
    friend class GlobalTensor;

    // In integers, because a wild index must reach the library's check without being undefined.
    aclshimGlobal at(uint64_t index) const
    {
        const uintptr_t address =
            reinterpret_cast<uintptr_t>(handle.address) + Shim::bytes_of<T>(index);
        return {reinterpret_cast<char *>(address), handle.origin};
    }

    void *element(uint64_t index, int32_t use, const aclshimSite *site) const
    {
        const aclshimGlobal place = at(index);
        return aclshimCoreGlobalElement(&place, sizeof(PrimType), use, site);
    }

    uint64_t size_ = 0;
};

template <typename T, CacheLine line, DcciDst destination = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T> &, Shim::Site site = Shim::Site())
{
    aclshimCoreFlushCache(site.of("DataCacheCleanAndInvalid"));
}

template <typename T>
void DataCachePreload(const GlobalTensor<uint64_t> &, T)
{
}

namespace Shim
{

template <typename T>
uint64_t bits_of(const T &value)
{
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(T) < sizeof(bits) ? sizeof(T) : sizeof(bits));
    return bits;
}

template <typename T>
aclshimOperand scalar(const T &value)
{
    return {{}, element_type<T>(), element_bits<T>, 0, 0, true, bits_of(value)};
}

} // namespace Shim
} // namespace AscendC
#endif
