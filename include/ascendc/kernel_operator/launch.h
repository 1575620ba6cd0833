// Launching: what <<<...>>>, ACLRT_LAUNCH_KERNEL and ICPU_RUN_KF become.
#ifndef ACLSHIM_ASCENDC_LAUNCH_H
#define ACLSHIM_ASCENDC_LAUNCH_H

#include <utility>

#include "number.h"
#include "site.h"

// With HAVE_WORKSPACE the last parameter is a workspace, or the last but one with HAVE_TILING. The
// namespace keeps sources that differ in this from sharing instances of the templates.
#ifdef HAVE_WORKSPACE
#include "language.h"
#ifdef HAVE_TILING
#define ACLSHIM_LAUNCH_STYLE workspace_and_tiling
#define ACLSHIM_AFTER_WORKSPACE 1
#else
#define ACLSHIM_LAUNCH_STYLE workspace_last
#define ACLSHIM_AFTER_WORKSPACE 0
#endif
#else
#define ACLSHIM_LAUNCH_STYLE plain
#endif

namespace AscendC::Shim
{
inline namespace ACLSHIM_LAUNCH_STYLE
{

template <typename T>
constexpr aclshimParameter parameter()
{
    static_assert(std::is_trivially_destructible_v<T>, "a kernel's arguments are copied as bytes");
    return {sizeof(T), element_type<std::remove_pointer_t<T>>(), std::is_pointer_v<T>};
}

// A workspace reaches the kernel already past the system's part.
template <typename T, size_t position, size_t count>
decltype(auto) received(void *argument)
{
    T &value = *static_cast<T *>(argument);
#ifdef HAVE_WORKSPACE
    if constexpr (count == 1 || position + 1 + ACLSHIM_AFTER_WORKSPACE == count) {
        static_assert(std::is_same_v<T, uint8_t *>, "HAVE_WORKSPACE needs a GM_ADDR parameter");
        SetSysWorkspaceForce(value);
        return GetUserWorkspace(value);
    } else
#endif
        return value;
}

template <typename... Parameters>
struct Signature {
    static constexpr aclshimParameter parameters[] = {parameter<std::decay_t<Parameters>>()..., {}};

    template <size_t... i>
    static void call(void (*function)(Parameters...), [[maybe_unused]] void *const *arguments,
                     std::index_sequence<i...>)
    {
        function(received<std::decay_t<Parameters>, i, sizeof...(i)>(arguments[i])...);
    }

    static void enter(void (*function)(), void *const *arguments)
    {
        call(reinterpret_cast<void (*)(Parameters...)>(function), arguments,
             std::index_sequence_for<Parameters...>());
    }
};

template <typename... Parameters>
aclshimKernel describe(const char *name, void (*function)(Parameters...))
{
    using Entry = Signature<Parameters...>;
    return {name, Entry::enter, reinterpret_cast<void (*)()>(function), Entry::parameters,
            sizeof...(Parameters)};
}

// Converts an argument as a call would. A pointer parameter also takes the void * of aclrtMalloc.
template <typename T>
struct Passed {
    using Type = T;
};

template <typename T>
class Address
{
public:
    Address(T *address) : address_(address)
    {
    }

    template <typename Void, std::enable_if_t<std::is_void_v<Void> && !std::is_void_v<T>, int> = 0>
    Address(Void *address) : address_(static_cast<T *>(const_cast<void *>(address)))
    {
    }

private:
    T *address_; // read by the library, as the argument's bytes
};

template <typename T>
struct Passed<T *> {
    using Type = Address<T>;
};

struct Destination {
    const char *name;
    int64_t blocks;
    void *stream;
    bool runs_now;
    Site site;

    template <typename... Parameters, typename... Arguments>
    uint32_t send(void (*function)(Parameters...), const Arguments &...arguments)
    {
        const void *const addresses[] = {&arguments..., nullptr};
        const aclshimSite *caller = site.of(runs_now ? "ICPU_RUN_KF" : "<<<...>>>");
        const aclshimLaunch request = {
            describe(name, function), addresses, blocks, nullptr, *caller, nullptr};
        if (!runs_now)
            return static_cast<uint32_t>(aclshimCoreLaunch(&request, stream));
        aclshimCoreRunNow(&request);
        return 0;
    }
};

// For a kernel whose parameters depend on the arguments: overloaded, deduced or defaulted.
// `Caller` is a generic lambda that calls it. A kernel's name needs no capture, so the lambda
// has no state, and any object of its type will do.
template <typename Caller>
struct DeducedLaunch {
    Destination destination;

    template <typename... Arguments>
    static void call(Arguments... arguments)
    {
        static_assert(std::is_empty_v<Caller>,
                      "pass every argument to a kernel held in a variable");
        __builtin_bit_cast(Caller, char{})(arguments...);
    }

    template <typename... Arguments>
    uint32_t operator()(Arguments... arguments)
    {
        return destination.send(&call<Arguments...>, arguments...);
    }
};

template <typename Caller, typename... Parameters>
struct TypedLaunch {
    Destination destination;
    void (*function)(Parameters...);

    uint32_t operator()(typename Passed<std::decay_t<Parameters>>::Type... arguments)
    {
        return destination.send(function, arguments...);
    }

    template <typename... Arguments,
              std::enable_if_t<(sizeof...(Arguments) < sizeof...(Parameters)), int> = 0>
    uint32_t operator()(Arguments... arguments)
    {
        return DeducedLaunch<Caller>{destination}(arguments...);
    }
};

struct AddressOf {
    template <typename... Parameters>
    auto operator()(void (*function)(Parameters...)) const
    {
        return function;
    }
};

// A kernel that awaits its block dimension. `Picker` can be called, with AddressOf, only if the
// kernel's name stands for a single function.
template <typename Picker, typename Caller>
class Kernel
{
public:
    Kernel(const char *name, Picker picker, Caller) : name_(name), picker_(picker)
    {
    }

    auto operator()(int64_t blocks, const void * = nullptr, void *stream = nullptr,
                    Site site = Site())
    {
        return to({name_, blocks, stream, false, site});
    }

    auto now(int64_t blocks, Site site = Site())
    {
        return to({name_, blocks, nullptr, true, site});
    }

private:
    template <typename... Parameters>
    static TypedLaunch<Caller, Parameters...> typed(const Destination &destination,
                                                    void (*function)(Parameters...))
    {
        return {destination, function};
    }

    auto to(const Destination &destination)
    {
        if constexpr (std::is_invocable_v<Picker, AddressOf>)
            return typed(destination, picker_(AddressOf()));
        else
            return DeducedLaunch<Caller>{destination};
    }

    const char *name_;
    Picker picker_;
};

// The body of a generated aclrtlaunch_NAME.
inline uint32_t launch_generated(const aclshimKernel &kernel, const char *entry, uint32_t blocks,
                                 void *stream, const void *const *arguments,
                                 const void *return_address)
{
    const aclshimLaunch request = {
        kernel, arguments, blocks, nullptr, {entry, nullptr, 0, false}, return_address};
    return static_cast<uint32_t>(aclshimCoreLaunch(&request, stream));
}

} // namespace ACLSHIM_LAUNCH_STYLE
} // namespace AscendC::Shim

// `kernel<<<a, b, c>>>(arguments)` is rewritten to `ACLSHIM_KERNEL(kernel)(a, b, c)(arguments)`.
#define ACLSHIM_KERNEL(...) ACLSHIM_KERNEL_EXPANDED(__VA_ARGS__)
#define ACLSHIM_KERNEL_EXPANDED(...)                                                               \
    ::AscendC::Shim::Kernel(                                                                       \
        #__VA_ARGS__,                                                                              \
        [&](auto aclshimPick) -> decltype(aclshimPick(__VA_ARGS__)) {                              \
            return aclshimPick(__VA_ARGS__);                                                       \
        },                                                                                         \
        [&](auto... aclshimValues) -> void { __VA_ARGS__(aclshimValues...); })

#endif
