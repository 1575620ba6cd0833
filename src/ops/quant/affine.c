#include "ops/quant/affine.h"

#include "formulas/arithmetic.h"
#include "formulas/quantise.h"
#include "formulas/sign.h"
#include "ops/quant/fused.h"

/* One factor for all of `x`, or one for each position along `dim`, shaped to broadcast. */
static const view *factor_along(plan *p, const view *factor, const view *x, int64_t dim)
{
    if (!factor || element_count(factor) == 1)
        return reshaped_input(p, factor, 0, x->shape);
    int axis = want_axis(p, x, dim);
    int64_t shape[VIEW_MAX_RANK];
    for (int i = 0; i < x->rank; i++)
        shape[i] = i == axis ? x->shape[i] : 1;
    return reshaped_input(p, factor, x->rank, shape);
}

static const view *scale_along(plan *p, const view *scale, bool squares, const view *x, int64_t dim)
{
    scale = factor_along(p, scale, x, dim);
    return squares ? mapped(p, &formula_multiply, scale, scale) : scale;
}

void op_ascend_quantise(plan *p, const view *x, const view *scale, const view *offset, bool squares,
                        const char *rounding, int64_t type, int64_t dim, const view *out)
{
    const formula *roundings[] = {NULL, &formula_floor, &formula_ceil, &formula_trunc};
    const formula *rule =
        roundings[want_choice(p, "roundMode", rounding ? rounding : "", "round|floor|ceil|trunc")];
    want_quantised(p, x, out, type);
    want_range(p, "axis", want_axis(p, x, dim), x->rank - 2, x->rank);
    if (x->dtype != DT_F32)
        want_same_dtype(p, scale, x);
    want_same_shape(p, offset, scale);
    scale = scale_along(p, scale, squares, x, dim);
    offset = offset ? factor_along(p, offset, x, dim) : constant(p, 0);
    if (rule)
        op_quantise(p, mapped(p, rule, mapped(p, &formula_affine, x, scale, offset)),
                    constant(p, 1), NULL, false, out);
    else
        op_quantise(p, x, scale, offset, false, out);
}

void op_ascend_dequantise(plan *p, const view *x, const view *scale, const view *offset,
                          int64_t type, bool squares, const view *out)
{
    want_result_dtype(p, out, (dtype)type);
    want_same_shape(p, offset, scale);
    if (x->dtype == DT_I4 && size_at(x, -1) % 2 != 0)
        plan_refuse(p, "the last size of %s must be even for int4", describe(p, x));
    if (x->dtype == DT_I32)
        x = nibbles_of(p, dense_input(p, x, DT_I32));
    op_dequantise(p, x, scale_along(p, scale, squares, x, -1), factor_along(p, offset, x, -1), out);
}

void op_quantise_along(plan *p, const view *x, const view *scale, const view *zero, dtype type,
                       int64_t dim, const view *out)
{
    want_result_dtype(p, out, type);
    want_same_shape(p, out, x);
    want_same_shape(p, zero, scale);
    if (scale->dtype == DT_BF16 || (zero && zero->dtype == DT_BF16)) {
        const view *together[] = {x, scale, zero};
        for (int i = 0; i < 3; i++)
            want_dtype(p, together[i], ONLY(DT_BF16));
    }
    op_quantise(p, x, factor_along(p, scale, x, dim), factor_along(p, zero, x, dim), true, out);
}

void op_fake_quantise(plan *p, const view *x, const view *scale, const view *zero, int64_t dim,
                      bool enabled, int64_t low, int64_t high, const view *out, const view *mask)
{
    want_range(p, "quantMin", low, INT64_MIN, high);
    want_same_shape(p, out, x);
    want_same_shape(p, mask, x);
    want_elements(p, zero, element_count(scale));
    scale = factor_along(p, scale, x, dim);
    zero = dense_input(p, factor_along(p, zero, x, dim), DT_F32);
    if (!enabled) {
        op_copy(p, x, out);
        op_fill(p, 1, mask);
        return;
    }
    const view *steps = mapped(p, &formula_round, mapped(p, &formula_divide, x, scale));
    const view *level = mapped(p, &formula_add, steps, zero);
    const view *lowest = constant(p, (double)low);
    const view *highest = constant(p, (double)high);
    op_map(p, &formula_is_within, mask, level, lowest, highest);
    op_map(p, &formula_fake_quantise, out, level, scale, zero, lowest, highest);
}

void op_quantise_groups(plan *p, const view *x, const view *scales, const view *totals,
                        const view *offset, int64_t type, const view *out)
{
    want_quantised(p, x, out, type);
    want_shape(p, scales, 2, (int64_t[]){size_at(totals, 0), size_at(x, 1)});
    if (!is_given(x))
        return;
    want_nonempty(p, totals);
    if (!refused(p))
        op_quantise(p, x, factors_for(p, scales, (row_groups){.sizes = totals}, x, 1),
                    if_given(offset), false, out);
}
