/* Under ACLSHIM_NON_FINITE: whether an instruction made an infinity or NaN, or passed one on. */
#ifndef ACLSHIM_CORES_VECTOR_NON_FINITE_H
#define ACLSHIM_CORES_VECTOR_NON_FINITE_H

#include <math.h>

#include "cores/report.h"

/* A NaN, or else the greater in magnitude. */
static inline float wilder_of(float first, float second)
{
    return isnan(second) || fabsf(second) > fabsf(first) ? second : first;
}

/* For a result that is not finite, and the wildest of its inputs. */
static inline bool is_made_from(float result, float input)
{
    return isnan(result) ? !isnan(input) : isfinite(input);
}

static inline void report_made(core *self, const char *name, dtype type, float result, float input)
{
    core_warn(self, FINDING_NON_FINITE, "%s (%s) = %g is made from %s; its largest input is %g",
              name, dtype_name(type), isnan(result) ? NAN : result,
              isinf(input) ? "an infinity" : "finite inputs", input);
}

#endif
