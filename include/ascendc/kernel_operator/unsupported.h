// What is not simulated. Each name is declared so that using it is a compile error that says so.
#ifndef ACLSHIM_ASCENDC_UNSUPPORTED_H
#define ACLSHIM_ASCENDC_UNSUPPORTED_H

#include "collectives.h"

namespace AscendC::Shim
{

template <typename...>
constexpr bool implemented = false;

} // namespace AscendC::Shim

#define ACLSHIM_REFUSE(Name, why)                                                                  \
    static_assert(::AscendC::Shim::implemented<Arguments...>,                                      \
                  #Name " is not implemented in aclshim: " why)
// The two overloads take explicit template arguments in the shapes that the real functions do.
// The ellipsis ranks them below any function of the user's that has the same name.
#define ACLSHIM_MISSING_FUNCTION(Name, why)                                                        \
    template <typename... Arguments>                                                               \
    void Name(...)                                                                                 \
    {                                                                                              \
        ACLSHIM_REFUSE(Name, why);                                                                 \
    }                                                                                              \
    template <typename Type, auto first, auto... rest, typename... Arguments>                      \
    void Name(...)                                                                                 \
    {                                                                                              \
        ACLSHIM_REFUSE(Name, why);                                                                 \
    }
#define ACLSHIM_MISSING_TYPE(Name, why)                                                            \
    template <typename... Arguments>                                                               \
    struct Missing##Name {                                                                         \
        ACLSHIM_REFUSE(Name, why);                                                                 \
    };                                                                                             \
    using Name = Missing##Name<>;
#define ACLSHIM_MISSING_TEMPLATE(Name, why, ...)                                                   \
    template <__VA_ARGS__, typename... Arguments>                                                  \
    struct Name {                                                                                  \
        ACLSHIM_REFUSE(Name, why);                                                                 \
    };

#define ACLSHIM_GROUPS "groups of cube cores are not simulated"
#define ACLSHIM_OTHER "it is outside the simulated part of Ascend C"

namespace AscendC
{

ACLSHIM_MISSING_TEMPLATE(Hccl, "collectives are not simulated", auto server = 0)

template <uint32_t group, typename... Arguments>
uint8_t *GetHcclContext()
{
    ACLSHIM_REFUSE(GetHcclContext, "collectives are not simulated");
    return nullptr;
}

ACLSHIM_MISSING_TYPE(KfcWorkspace, ACLSHIM_GROUPS)
ACLSHIM_MISSING_TEMPLATE(CubeResGroupHandle, ACLSHIM_GROUPS, typename Message)
ACLSHIM_MISSING_FUNCTION(Gemm, "a 910B lacks it; use Matmul or Mmad")
ACLSHIM_MISSING_FUNCTION(Conv2D, "a 910B lacks it; use LoadData and Mmad")
ACLSHIM_MISSING_FUNCTION(LoadImageToLocal, "image preprocessing (AIPP) is not simulated")
ACLSHIM_MISSING_FUNCTION(SetAippFunctions, "image preprocessing (AIPP) is not simulated")

} // namespace AscendC

namespace Conv3dApi
{
ACLSHIM_MISSING_TEMPLATE(Conv3D, ACLSHIM_OTHER, typename Input)
} // namespace Conv3dApi

namespace ConvBackpropApi
{
ACLSHIM_MISSING_TEMPLATE(Conv3DBackpropInput, ACLSHIM_OTHER, typename Weight)
ACLSHIM_MISSING_TEMPLATE(Conv3DBackpropFilter, ACLSHIM_OTHER, typename Input)
} // namespace ConvBackpropApi

#undef ACLSHIM_OTHER
#undef ACLSHIM_GROUPS
#undef ACLSHIM_MISSING_TEMPLATE
#undef ACLSHIM_MISSING_TYPE
#undef ACLSHIM_MISSING_FUNCTION
#undef ACLSHIM_REFUSE

#endif
