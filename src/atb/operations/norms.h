/* The rules that all norms have. */
#ifndef ACLSHIM_ATB_OPERATIONS_NORMS_H
#define ACLSHIM_ATB_OPERATIONS_NORMS_H

#include <cmath>

#include "atb/argument.h"

namespace aclshim
{

inline void check_epsilon(const char *field, double epsilon)
{
    require(std::fabs(epsilon) >= 2e-38, PARAM, "{} is {}, but must be at least 2e-38 in size",
            field, epsilon);
}

inline void want_row(const Argument &weight, const Argument &x)
{
    require(weight[-1] == x[-1] && weight.shape.elements() == x[-1], DIM,
            "{} must be [1, ..., 1, {}], to match {}", weight, x[-1], x);
}

} // namespace aclshim
#endif
