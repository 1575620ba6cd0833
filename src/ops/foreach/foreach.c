#include "ops/foreach/foreach.h"

#include <float.h>
#include <math.h>

#include "ops/pointwise/scalars.h"

/* What the kernels take a scalar as. */
static dtype scalar_type(const view *x)
{
    return dtype_in(x->dtype, INTEGERS) ? DT_I32 : x->dtype == DT_F16 ? DT_F16 : DT_F32;
}

const view *host_scalar(plan *p, const view *scalar, const view *x)
{
    dtype type = scalar_type(x);
    want_dtype(p, scalar, ONLY(type) | ONLY(type == DT_I32 ? DT_I64 : DT_F64));
    return scalar_as(p, scalar, type);
}

const view *host_bound(plan *p, const view *scalar, const view *x)
{
    if (scalar->dtype != x->dtype) {
        double highest = x->dtype == DT_I32    ? INT32_MAX
                         : x->dtype == DT_F16  ? 65504
                         : x->dtype == DT_BF16 ? 0x1.fep127
                                               : FLT_MAX;
        double value = scalar_real(scalar);
        if (value > highest || value < -highest - (x->dtype == DT_I32))
            plan_refuse(p, "%s is %g, which %s cannot hold", scalar->name, value,
                        dtype_name(x->dtype));
    }
    return host_scalar(p, scalar, x);
}

const view *device_scalar(plan *p, const view *tensor, const view *x)
{
    want_dtype(p, tensor, ONLY(scalar_type(x)));
    return scalar_in(p, tensor, 0);
}

const view *member_scalar(plan *p, const view *tensor, const view *x, int64_t member,
                          int64_t members)
{
    want_same_dtype(p, tensor, x);
    want_elements(p, tensor, members);
    return scalar_in(p, tensor, member);
}

static bool saturates(const view *x)
{
    return dtype_in(x->dtype, ONLY(DT_I8) | ONLY(DT_U8) | ONLY(DT_I16));
}

static void store_saturating(plan *p, const view *values, const view *out)
{
    double span = ldexp(1, dtype_bits(out->dtype));
    double lowest = out->dtype == DT_U8 ? 0 : -span / 2;
    want_same_shape(p, out, values);
    map_as(p, &formula_clamp, DT_F32, out, mapped(p, &formula_round, values), constant(p, lowest),
           constant(p, lowest + span - 1));
}

void foreach_map(plan *p, const formula *rule, const view *out, const view *x)
{
    if (saturates(x))
        store_saturating(p, mapped(p, rule, x), out);
    else
        op_map(p, rule, out, x);
}

void foreach_add(plan *p, const formula *rule, const view *out, const view *x, const view *other,
                 const view *alpha)
{
    if (saturates(x))
        store_saturating(p, mapped(p, rule, dense_input(p, x, DT_F32), other, alpha), out);
    else
        op_map(p, rule, out, x, other, alpha);
}

void foreach_copy(plan *p, const view *x, const view *out)
{
    infer_dtype(p, out, x->dtype);
    dtype_set others = x->dtype == DT_F32 ? HALVES : dtype_in(x->dtype, HALVES) ? ONLY(DT_F32) : 0;
    want_dtype(p, out, ONLY(x->dtype) | others);
    copy_same_shape(p, x, out);
}

void foreach_round(plan *p, const view *x, const view *mode, const view *out)
{
    static const formula *const modes[] = {
        [1] = &formula_round,      [2] = &formula_floor, [3] = &formula_ceil,
        [4] = &formula_round_away, [5] = &formula_trunc, [6] = &formula_round_odd,
        [7] = &formula_frac,
    };
    want_dtype(p, mode, ONLY(DT_I8) | ONLY(DT_I64));
    int64_t number = scalar_integer(mode);
    if (number >= 1 && number <= 7)
        map_truncating(p, modes[number], out, x);
    else
        copy_same_shape(p, x, out);
}
