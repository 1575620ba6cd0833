#include "ops/quant/fused.h"

#include "formulas/quantise.h"

/* A table of factors, with a row for each group, so that it broadcasts to `x`. Rows of `x` past the
 * last group get zeros. */
static const view *factors_for(plan *p, const view *table, row_groups groups, const view *x)
{
    if (!is_given(table))
        return NULL;
    int64_t elements = element_count(table);
    if (!is_given(groups.sizes) || (table->rank == 1 && elements == size_at(x, -1)))
        return reshaped_input(p, table, 1, &elements);
    int64_t count = element_count(groups.sizes);
    int64_t rows = element_count_over(x, ~axes_from(x, x->rank > 0 ? x->rank - 1 : 0));
    want_rank(p, groups.sizes, 1, 1);
    table = reshaped_input(p, table, 2, (int64_t[]){count, elements / count});
    const view *sizes = dense_input(p, groups.sizes, DT_I64);
    const view *spread = temporary_like(p, DT_F32, x);
    const view *flat = reshaped_input(p, spread, 2, (int64_t[]){rows, size_at(x, -1)});
    want_expandable(p, view_select(p, table, 0, 0), flat);
    op_fill(p, 0, spread);
    for (int64_t group = 0, first = 0; group < count && computing(p); group++) {
        int64_t value = ((const int64_t *)sizes->data)[group];
        int64_t lowest = groups.are_counts ? 0 : first;
        if (value < lowest || value > lowest + rows - first) {
            fault_on_index(p, groups.sizes, group, value, lowest, lowest + rows - first);
            break;
        }
        op_copy(p, view_select(p, table, 0, group), view_narrow(p, flat, 0, first, value - lowest));
        first += value - lowest;
    }
    return spread;
}

/* x combined with an operand that may be null, in float32 whatever their types. */
static const view *combined(plan *p, const formula *rule, const view *x, const view *operand)
{
    if (!is_given(operand))
        return x;
    const view *result = temporary_like(p, DT_F32, x);
    map_as(p, rule, DT_F32, result, x, operand);
    return result;
}

void op_dynamic_quantise(plan *p, const view *x, const view *smoothing, row_groups groups,
                         int64_t type, const view *out, const view *scales, const view *offsets)
{
    want_quantised(p, x, out, type);
    x = combined(p, &formula_multiply, x, factors_for(p, smoothing, groups, x));
    op_quantise_rows(p, x, out, scales, is_given(offsets) ? offsets : NULL);
}

const view *rms_normalised(plan *p, const view *x, const view *gamma, const view *beta,
                           double epsilon)
{
    /* A gamma of [1, width] still covers the last axis alone. */
    const view *row = gamma;
    while (row->rank > 1 && row->shape[0] == 1 && !refused(p))
        row = view_select(p, row, 0, 0);
    const view *norm = temporary_like(p, DT_F32, x);
    axis_set axes = axes_of_gamma(p, x, row);
    beta = is_given(beta) ? reshaped_input(p, beta, row->rank, row->shape) : NULL;
    op_normalise(p, x, axes, row, beta, epsilon, false, norm, (norm_statistics){0});
    return norm;
}

void op_quantise_norm(plan *p, const view *norm, const view *scale, const view *offset,
                      bool divides, const view *out)
{
    if (!is_given(scale)) {
        leave_untouched(p, out);
    } else if (want_given(p, out, "the output of a scale")) {
        want_quantised(p, norm, out, out->dtype);
        op_quantise(p, norm, scale, is_given(offset) ? offset : NULL, divides, out);
    }
}

void op_quantise_norm_rows(plan *p, bool wanted, const view *norm, const view *smoothing,
                           const view *out, const view *scales)
{
    if (wanted) {
        op_dynamic_quantise(p, norm, smoothing, (row_groups){0}, out->dtype, out, scales, NULL);
    } else {
        leave_untouched(p, out);
        leave_untouched(p, scales);
    }
}

bool asks_for(plan *p, const bool_list *mask, int which, bool otherwise)
{
    if (!mask || mask->count == 0)
        return otherwise;
    want_count(p, mask->name, mask->count, 2, 2);
    return !refused(p) && mask->items[which];
}

const view *dequantised(plan *p, const view *x, const view *column_scales, const view *row_scales,
                        const view *bias, row_groups groups)
{
    want_rank(p, x, 1, VIEW_MAX_RANK);
    if (refused(p))
        return x;
    bool is_early = bias && bias->dtype == DT_I32;
    bias = factors_for(p, bias, groups, x);
    const view *column = view_narrow(p, x, x->rank - 1, 0, size_at(x, -1) > 0);
    if (is_given(row_scales))
        row_scales = reshaped_input(p, row_scales, column->rank, column->shape);
    x = combined(p, &formula_add, x, is_early ? bias : NULL);
    x = combined(p, &formula_multiply, x, factors_for(p, column_scales, groups, x));
    x = combined(p, &formula_multiply, x, row_scales);
    return dense_input(p, combined(p, &formula_add, x, is_early ? NULL : bias), DT_F32);
}

const view *gated(plan *p, const view *x, gating how)
{
    want_range(p, "swigluMode", how.mode, 0, 2);
    int axis = want_axis(p, x, how.dim);
    if (size_at(x, axis) % 2 != 0)
        plan_refuse(p, "axis %d of %s must have an even size", axis, describe(p, x));
    bool alternates = how.mode == 1;
    const view *pair = view_split(p, x, axis, alternates ? size_at(x, axis) / 2 : 2);
    bool gate_first = how.gate_first || how.mode != 0;
    const view *gate = view_select(p, pair, axis + alternates, !gate_first);
    const view *linear = view_select(p, pair, axis + alternates, gate_first);
    if (how.mode == 0)
        return mapped(p, &formula_silu_times, gate, linear);
    return mapped(p, &formula_clamped_swiglu, gate, linear, constant(p, how.limit),
                  constant(p, how.alpha), constant(p, how.bias));
}

void op_quantise_groups(plan *p, const view *x, const view *factors, const view *offsets,
                        row_groups groups, const char *mode, int64_t type, const view *out,
                        const view *scales)
{
    if (want_choice(p, "quantMode", mode, "static|dynamic") == 1) {
        leave_untouched(p, offsets);
        op_dynamic_quantise(p, x, factors, groups, type, out, scales, NULL);
        return;
    }
    want_quantised(p, x, out, type);
    factors = factors_for(p, factors, groups, x);
    op_quantise(p, x, factors ? factors : constant(p, 1), factors_for(p, offsets, groups, x), false,
                out);
    op_fill(p, 0, scales);
}
