/* LaserAttention's parameters hold a std::string, so string_abi reads them for its rules. */
#ifndef ACLSHIM_ATB_ATTENTION_LASER_ATTENTION_H
#define ACLSHIM_ATB_ATTENTION_LASER_ATTENTION_H

#include "atb/rules.h"

namespace aclshim
{

struct LaserSettings {
    std::shared_ptr<const void> param;
    std::string_view layout; // lies in `param`
    int64_t heads;
    double scale;
    int64_t window;
    int64_t inner_precise;
    bool is_backward;
};

RulesPtr make_laser_attention(const LaserSettings &settings);

} // namespace aclshim
#endif
