#include "ops/pointwise/division.h"

#include "formulas/arithmetic.h"
#include "formulas/elementary.h"

void op_divide_rounding(plan *p, const view *self, const view *other, int64_t mode, const view *out)
{
    const formula *modes[] = {&formula_divide, &formula_trunc_divide, &formula_floor_divide};
    want_range(p, "mode", mode, 0, 2);
    if (!refused(p))
        op_map(p, modes[mode], out, self, other);
}

/* The common exponents need no logarithm. */
static const formula *shortcut_for(double exponent)
{
    if (exponent == 2 || exponent == 3)
        return exponent == 2 ? &formula_square : &formula_cube;
    if (exponent == 0.5 || exponent == -0.5)
        return exponent > 0 ? &formula_sqrt : &formula_rsqrt;
    return exponent == -1 ? &formula_reciprocal : NULL;
}

void op_power_of_scalar(plan *p, const view *self, const view *exponent, const view *out)
{
    if (dtype_in(self->dtype, INTEGRAL) && dtype_in(exponent->dtype, INTEGRAL))
        want_range(p, "exponent, for an integer tensor,", scalar_integer(exponent), 0, INT64_MAX);
    bool is_real = dtype_in(self->dtype, FLOATS) && !dtype_in(exponent->dtype, COMPLEXES);
    const formula *shortcut = is_real ? shortcut_for(scalar_real(exponent)) : NULL;
    if (shortcut)
        op_map(p, shortcut, out, self);
    else
        op_map(p, &formula_power, out, self, exponent);
}
