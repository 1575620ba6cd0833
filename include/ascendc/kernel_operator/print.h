// Printing and assertions.
#ifndef ACLSHIM_ASCENDC_PRINT_H
#define ACLSHIM_ASCENDC_PRINT_H

#include <cassert>
#include <cstdio>

#include "language.h"
#include "tensor.h"

namespace AscendC::Shim
{

template <typename T>
aclshimPrinted printed(T value)
{
    if constexpr (std::is_enum_v<T>) {
        return printed(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, int4b_t>) {
        const auto promoted = +value;
        const int32_t kind = std::is_signed_v<decltype(promoted)> ? ACLSHIM_PRINTED_SIGNED
                                                                  : ACLSHIM_PRINTED_UNSIGNED;
        return {kind, sizeof(promoted), static_cast<uint64_t>(promoted), 0, nullptr};
    } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
        using Pointee = std::remove_cv_t<std::remove_pointer_t<T>>;
        constexpr bool is_text = std::is_same_v<Pointee, char> || std::is_same_v<Pointee, uint8_t>;
        const auto address = reinterpret_cast<uintptr_t>(value);
        return {is_text ? ACLSHIM_PRINTED_TEXT : ACLSHIM_PRINTED_POINTER, sizeof(address), address,
                0, reinterpret_cast<const void *>(address)};
    } else {
        return {ACLSHIM_PRINTED_REAL, sizeof(double), 0, static_cast<double>(value), nullptr};
    }
}

template <typename... Values>
void trap(const char *condition, bool ndebug, Site site, const char *format, Values... values)
{
    const aclshimPrinted all[] = {printed(values)..., {}};
    aclshimCoreTrap(condition, {format, all, sizeof...(Values)}, ndebug,
                    site.of(condition ? "assert" : "Trap"));
}

} // namespace AscendC::Shim

// On the device a value prints by its type, whatever the conversion says. This overload is chosen
// over the C function whenever there are values, and takes C's flags and widths too, for the host
// code in the same file.
#undef printf
template <typename First, typename... Rest>
int printf(const char *format, First first, Rest... rest)
{
    const aclshimPrinted values[] = {AscendC::Shim::printed(first),
                                     AscendC::Shim::printed(rest)...};
    return aclshimCorePrintf({format, values, 1 + sizeof...(Rest)});
}

template <typename... Values>
void PRINTF(const char *format, Values... values)
{
    const aclshimPrinted all[] = {AscendC::Shim::printed(values)..., {}};
    aclshimCorePrintf({format, all, sizeof...(Values)});
}

namespace AscendC
{

using ::printf;
using ::PRINTF;

inline void Trap(Shim::Site site = Shim::Site())
{
    Shim::trap(nullptr, false, site, "");
}

template <typename T>
void DumpTensor(const LocalTensor<T> &tensor, uint32_t desc, uint32_t count,
                const ShapeInfo &info = {}, Shim::Site site = Shim::Site())
{
    const aclshimOperand local = Shim::operand(tensor);
    aclshimCoreDump(&local, nullptr, desc, count, info.shape, info.shapeDim, site.of("DumpTensor"));
}

template <typename T>
void DumpTensor(const GlobalTensor<T> &tensor, uint32_t desc, uint32_t count,
                const ShapeInfo &info = {}, Shim::Site site = Shim::Site())
{
    const aclshimOperand element = Shim::operand(LocalTensor<T>());
    aclshimCoreDump(&element, &tensor.handle, desc, count, info.shape, info.shapeDim,
                    site.of("DumpTensor"));
}

template <typename Tensor>
void DumpAccChkPoint(const Tensor &tensor, uint32_t desc, uint32_t offset, uint32_t count,
                     Shim::Site site = Shim::Site())
{
    DumpTensor(tensor[offset], desc, count, {}, site);
}

// These are empty in the vendor's headers too.
inline void InitDump(bool, uint32_t)
{
}

inline void InitDump(bool, uint8_t *, uint32_t)
{
}

// For the vendor's profiler, which has nothing to measure here.
inline void PrintTimeStamp(uint32_t)
{
}

inline void MetricsProfStart()
{
}

inline void MetricsProfStop()
{
}

} // namespace AscendC

// The address tells which memory is meant.
#define ACLSHIM_DUMP(name)                                                                         \
    template <typename T>                                                                          \
    void name(const T *address, uint32_t desc, uint32_t count,                                     \
              AscendC::Shim::Site site = AscendC::Shim::Site())                                    \
    {                                                                                              \
        const aclshimOperand element = AscendC::Shim::operand(AscendC::LocalTensor<T>());          \
        aclshimCoreDumpAt(element, address, desc, count, site.of(#name));                          \
    }
ACLSHIM_DUMP(asc_dump)
ACLSHIM_DUMP(asc_dump_gm)
ACLSHIM_DUMP(asc_dump_ubuf)
ACLSHIM_DUMP(asc_dump_l1buf)
ACLSHIM_DUMP(asc_dump_cbuf)
#undef ACLSHIM_DUMP

inline constexpr auto &asc_time_stamp = AscendC::PrintTimeStamp;
inline constexpr auto &asc_prof_start = AscendC::MetricsProfStart;
inline constexpr auto &asc_prof_stop = AscendC::MetricsProfStop;

// NDEBUG silences only the assertions of host code in the same file.
#ifdef NDEBUG
#define ACLSHIM_NDEBUG true
#else
#define ACLSHIM_NDEBUG false
#endif

// The "" appended by the callers is the format when the user gives none, and else is not printed.
#define ACLSHIM_ASSERT(condition, ...)                                                             \
    (static_cast<bool>(condition) ? void()                                                         \
                                  : ::AscendC::Shim::trap(#condition, ACLSHIM_NDEBUG,              \
                                                          ::AscendC::Shim::Site(), __VA_ARGS__))
#undef assert
#define assert(...) ACLSHIM_ASSERT(__VA_ARGS__, "")
#define ascendc_assert(...) ACLSHIM_ASSERT(__VA_ARGS__, "")

#ifndef ASSERT
#ifdef ASCENDC_CPU_DEBUG
#define ASSERT(...) ascendc_assert(__VA_ARGS__)
#else
#define ASSERT(...)
#endif
#endif

// A card drops both of these. In CPU mode the condition is tested.
#define KERNEL_LOG(...)
#ifdef ASCENDC_CPU_DEBUG
#define ASCENDC_ASSERT(condition, ...) ascendc_assert(condition)
#else
#define ASCENDC_ASSERT(...)
#endif

#endif
