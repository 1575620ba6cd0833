#include "ops/pointwise/division.h"

#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "formulas/sign.h"
#include "ops/pointwise/operands.h"
#include "ops/pointwise/scalars.h"

enum {
    MODE_TRUE,
    MODE_TRUNC,
    MODE_FLOOR,
};

static const view *scalar_divisor(plan *p, const view *scalar, const view *x, int64_t mode)
{
    if (mode == MODE_FLOOR)
        return promoting_scalar(p, scalar, x);
    bool keeps = !dtype_in(x->dtype, HALVES) || dtype_in(scalar->dtype, HALVES | ONLY(DT_F32));
    return keeps ? scalar : cast_scalar(p, scalar, x);
}

/* `out` need only hold the tensors' type, so a quotient of integers may be truncated into it. */
static void divide(plan *p, const formula *rule, const view *self, const view *other,
                   bool by_scalar, const view *out)
{
    const view *tensors[] = {self, other};
    map_truncating(p, rule, out, self, other);
    want_castable(p, want_promotion(p, by_scalar ? 1 : 2, tensors, out->dtype), out);
}

void op_divide(plan *p, const view *self, const view *other, const view *out)
{
    /* Unlike DivMods, Divs does not round a float64 scalar to bfloat16. */
    bool keeps = !other->is_scalar || (self->dtype == DT_BF16 && other->dtype == DT_F64);
    const view *divisor = keeps ? other : scalar_divisor(p, other, self, MODE_TRUE);
    divide(p, &formula_divide, self, divisor, other->is_scalar, out);
}

void op_divide_in_single(plan *p, const view *self, const view *other, int64_t mode,
                         const view *out)
{
    const view *quotient =
        mapped(p, &formula_divide, dense_input(p, self, DT_F32), dense_input(p, other, DT_F32));
    want_same_shape(p, out, quotient);
    if (mode == MODE_TRUE)
        op_copy(p, quotient, out);
    else
        map_as(p, mode == MODE_TRUNC ? &formula_trunc : &formula_floor, DT_F32, out, quotient);
}

void op_divide_rounding(plan *p, const view *self, const view *other, int64_t mode, const view *out)
{
    const formula *modes[] = {&formula_divide, &formula_trunc_divide, &formula_floor_divide};
    const view *tensors[] = {self, other};
    dtype type = want_promotion(p, other->is_scalar ? 1 : 2, tensors, out->dtype);
    bool is_wide = dtype_in(type, ONLY(DT_F64) | ONLY(DT_I64) | ONLY(DT_I32)) &&
                   !dtype_in(other->dtype, COMPLEXES);
    /* Only a floor, or two int32, keeps more than float32's precision. The general way infers the
     * type. */
    if (is_wide && mode != MODE_FLOOR && (self->dtype != DT_I32 || other->dtype != DT_I32) &&
        !p->is_inferring) {
        want_castable(p, type, out);
        op_divide_in_single(p, self, other, mode, out);
        return;
    }
    const view *divisor = other->is_scalar ? scalar_divisor(p, other, self, mode) : other;
    divide(p, modes[mode], self, divisor, other->is_scalar, out);
}

void op_remainder(plan *p, const view *self, const view *other, const view *out)
{
    want_promotion_in(p, self, other, FLOATS | ONLY(DT_I32) | ONLY(DT_I64));
    op_map(p, &formula_remainder, out, self, other);
}

void op_power(plan *p, const view *self, const view *exponent, const view *out)
{
    if (self->dtype == DT_BOOL && exponent->dtype == DT_BOOL)
        plan_refuse(p, "self and exponent are both bool, and only one may be");
    op_map(p, &formula_power, out, self, exponent);
}

void op_remainder_of_scalar(plan *p, const view *scalar, const view *divisor, const view *out)
{
    if (has_open_dtype(p, out))
        infer_dtype(p, out, result_dtype(p, 2, (const view *[]){scalar, divisor}));
    want_castable(p, divisor->dtype, out);
    op_map(p, &formula_remainder, out, scalar_as(p, scalar, out->dtype),
           divisor->dtype == out->dtype ? divisor : dense_input(p, divisor, out->dtype));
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
    bool is_wide = exponent->dtype == DT_F64 && out->dtype == DT_F32;
    if (shortcut)
        op_map(p, shortcut, out, self);
    else if (is_real && scalar_real(exponent) == 1) /* as in the gradient of every square */
        op_map(p, &formula_multiply, out, self, constant(p, 1));
    else
        op_power(p, self, is_wide ? exponent : cast_scalar(p, exponent, self), out);
}
