/* Static quantisation to int8. */
#ifndef ACLSHIM_ATB_OPERATIONS_QUANTISING_H
#define ACLSHIM_ATB_OPERATIONS_QUANTISING_H

#include <cstdlib>

#include "atb/work.h"

extern "C" {
#include "formulas/arithmetic.h"
}

namespace aclshim
{

/* Raises -128 to -127 if the environment asks for it. */
inline void limit_quantised(const Work &work, const View &quantised)
{
    const char *setting = std::getenv("ASDOPS_QUANT_MIN_NEG_127");
    if (setting && std::string_view(setting) == "1")
        work.map(formula_maximum, DT_I32, quantised, quantised, work.constant(-127));
}

/* A 64-bit scale holds a float in its low half. */
inline View as_floats(const Work &work, const View &scale)
{
    if (scale->dtype == DT_F32)
        return scale;
    const View low_halves = work.temporary(DT_U32, scale.shape());
    op_copy(work.p, scale, low_halves);
    return work.wrap(view_as(work.p, low_halves, DT_F32));
}

} // namespace aclshim
#endif
