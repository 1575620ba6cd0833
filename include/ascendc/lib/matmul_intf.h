// Matmul and REGIST_MATMUL_OBJ, whose meaning ASCENDC_CUBE_ONLY picks when this is included.
#ifndef ACLSHIM_ASCENDC_MATMUL_INTF_H
#define ACLSHIM_ASCENDC_MATMUL_INTF_H

#include "../kernel_operator.h"
#include "../kernel_operator/matmul/object.h"

namespace AscendC
{

template <ACLSHIM_MATMUL_PARAMETERS>
#ifdef ASCENDC_CUBE_ONLY
using Matmul = MatmulImpl<A, B, C, Bias, config, Callbacks, Policy>;
#else
using Matmul = MatmulClient<A, B, C, Bias, config, Callbacks, Policy>;
#endif

namespace Shim
{

// Each object may be followed by its tiling. True if this core's kernel ends at the macro.
template <int index, typename Object, typename Next = std::nullptr_t, typename... Rest>
bool enlist(Site site, Object &object, Next &&next = nullptr, Rest &&...rest)
{
    static_assert(index < 4, "REGIST_MATMUL_OBJ takes at most four objects");
    if constexpr (std::is_class_v<std::remove_reference_t<Next>>) {
        return enlist<index>(site, object, nullptr, next, rest...);
    } else {
        object.Init((const TCubeTiling *)next, nullptr, site);
        const bool ends =
            aclshimMatmulRegister(object.state(), index, site.of("REGIST_MATMUL_OBJ"));
        if constexpr (sizeof...(rest) > 0)
            enlist<index + 1>(site, rest...);
        return ends;
    }
}

} // namespace Shim
} // namespace AscendC

#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                                    \
    do {                                                                                           \
        static_cast<void>(pipe);                                                                   \
        static_cast<void>(workspace);                                                              \
        if (::AscendC::Shim::enlist<0>(::AscendC::Shim::Site(), __VA_ARGS__))                      \
            return;                                                                                \
    } while (false)
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ

#endif
