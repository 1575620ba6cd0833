// Every call carries its place in the kernel's source, so reports need no debug information.
#ifndef ACLSHIM_ASCENDC_SITE_H
#define ACLSHIM_ASCENDC_SITE_H

#if __cplusplus < 201703L
#error "Ascend C needs -std=c++17 or later"
#endif

#include <cstdint>
#include <type_traits>

#include "abi.h"

// `aclshim c++ --cce-auto-sync=off` sets this to 0.
#ifndef ACLSHIM_AUTO_SYNC
#define ACLSHIM_AUTO_SYNC 1
#endif

// Internals. Their names stay out of `using namespace AscendC`.
namespace AscendC::Shim
{

// As a last parameter with a default, this is the caller's line.
class Site
{
public:
    explicit constexpr Site(const char *file = __builtin_FILE(), int line = __builtin_LINE(),
                            bool strict = !ACLSHIM_AUTO_SYNC)
        : site_{nullptr, file, line, strict}
    {
    }

    const aclshimSite *of(const char *function)
    {
        site_.function = function;
        return &site_;
    }

private:
    aclshimSite site_;
};

// Kernels also pass instructions as function pointers, whose types have no room for a Site. So each
// has a twin with the vendor's exact parameters, declared `template <..., typename Void> Void`.
// Only taking its address can deduce `Void`, so no direct call picks it. It passes this as its
// site.
constexpr Site through_pointer()
{
    return Site("", 0);
}

template <typename T>
using IfInteger = std::enable_if_t<std::is_convertible_v<T, uint64_t>, int>;

// Operators cannot have default arguments, so their index brings the line instead.
struct Index {
    template <typename T, IfInteger<T> = 0>
    Index(T index, const char *file = __builtin_FILE(), int line = __builtin_LINE(),
          bool strict = !ACLSHIM_AUTO_SYNC)
        : value(static_cast<uint64_t>(index)), site(file, line, strict)
    {
    }

    uint64_t value;
    Site site;
};

// The same for the right side of an operator on two tensors.
template <typename T>
struct Located {
    Located(const T &operand, const char *file = __builtin_FILE(), int line = __builtin_LINE(),
            bool strict = !ACLSHIM_AUTO_SYNC)
        : value(operand), site(file, line, strict)
    {
    }

    const T &value;
    Site site;
};

} // namespace AscendC::Shim
#endif
