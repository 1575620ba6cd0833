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

} // namespace aclshim
#endif
