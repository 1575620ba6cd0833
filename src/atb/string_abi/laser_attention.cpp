/* Reads LaserAttention's parameters, whose layout depends on the string ABI. */
#include "atb/attention/laser_attention.h"

#include <atb/train_op_params.h>

namespace aclshim
{

namespace
{

template <class Param>
struct RegisteredLaser {
    explicit RegisteredLaser(const char *name) noexcept
    {
        add_kind({name, make});
    }

    static RulesPtr make(const void *given)
    {
        const auto param = std::make_shared<const Param>(*static_cast<const Param *>(given));
        return make_laser_attention({param, param->inputLayout, param->headNum, param->scaleValue,
                                     param->preTokens, param->innerPrecise,
                                     std::is_same_v<Param, atb::train::LaserAttentionGradParam>});
    }
};

const RegisteredLaser<atb::train::LaserAttentionParam> forward_kind("LaserAttention");
const RegisteredLaser<atb::train::LaserAttentionGradParam> backward_kind("LaserAttentionGrad");

} // namespace

} // namespace aclshim
