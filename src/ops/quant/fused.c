#include "ops/quant/fused.h"

#include "formulas/quantise.h"
#include "ops/primitives/ignored.h"

enum {
    GROUPED_SWIGLU_MULTIPLE = 64
};

/* A table of factors, with a row for each group, so that it broadcasts to `x`. Rows of `x` past the
 * last group get `neutral`. */
static const view *factors_for(plan *p, const view *table, row_groups groups, const view *x,
                               double neutral)
{
    if (!is_given(table))
        return NULL;
    int64_t elements = element_count(table);
    if (!is_given(groups.sizes))
        return reshaped_input(p, table, 1, &elements);
    int64_t count = element_count(groups.sizes);
    int64_t rows = element_count_over(x, ~axes_from(x, x->rank > 0 ? x->rank - 1 : 0));
    want_rank(p, groups.sizes, 1, 1);
    if (count > 1)
        want_size(p, table, 0, count);
    table = reshaped_input(p, table, 2, (int64_t[]){count, elements / count});
    const view *sizes = dense_input(p, groups.sizes, DT_I64);
    const view *spread = temporary_like(p, DT_F32, x);
    const view *flat = reshaped_input(p, spread, 2, (int64_t[]){rows, size_at(x, -1)});
    want_expandable(p, view_select(p, table, 0, 0), flat);
    op_fill(p, neutral, spread);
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
    x = combined(p, &formula_multiply, x, factors_for(p, smoothing, groups, x, 1));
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

void op_quantise_norm_rows(plan *p, const view *norm, row_quantisation how)
{
    op_dynamic_quantise(p, norm, how.smoothing, (row_groups){0}, how.out->dtype, how.out,
                        how.scales, NULL);
}

void op_quantise_norm_twice(plan *p, const view *norm, const bool_list *mask,
                            row_quantisation first, row_quantisation second)
{
    bool wanted[] = {true, is_given(second.smoothing)};
    if (mask && mask->count > 0) {
        want_count(p, mask->name, mask->count, 2, 2);
        for (int i = 0; i < 2 && !refused(p); i++)
            wanted[i] = mask->items[i];
    } else if (wanted[1] && !is_given(first.smoothing)) {
        plan_refuse(p, "smoothScale2Optional is given without smoothScale1Optional");
    }
    const row_quantisation both[] = {first, second};
    for (int i = 0; i < 2; i++) {
        if (wanted[i]) {
            op_quantise_norm_rows(p, norm, both[i]);
        } else {
            leave_untouched(p, both[i].out);
            leave_untouched(p, both[i].scales);
        }
    }
}

const view *dequantised(plan *p, const view *x, const view *column_scales, const view *row_scales,
                        const view *bias, row_groups groups)
{
    want_rank(p, x, 1, VIEW_MAX_RANK);
    if (refused(p))
        return x;
    bool is_early = bias && bias->dtype == DT_I32;
    bias = factors_for(p, bias, groups, x, 0);
    const view *column = view_narrow(p, x, x->rank - 1, 0, size_at(x, -1) > 0);
    if (is_given(row_scales))
        row_scales = reshaped_input(p, row_scales, column->rank, column->shape);
    x = combined(p, &formula_add, x, is_early ? bias : NULL);
    x = combined(p, &formula_multiply, x, factors_for(p, column_scales, groups, x, 1));
    x = combined(p, &formula_multiply, x, row_scales);
    return dense_input(p, combined(p, &formula_add, x, is_early ? NULL : bias), DT_F32);
}

static const view *gated(plan *p, const view *x, gating how)
{
    int axis = want_axis(p, x, -1);
    if (size_at(x, axis) % 2 != 0)
        plan_refuse(p, "the last size of %s must be even", describe(p, x));
    bool alternates = how.mode == SWIGLU_CLAMPED_PAIRS;
    const view *pair = view_split(p, x, axis, alternates ? size_at(x, axis) / 2 : 2);
    bool gate_first = how.gate_first || alternates;
    const view *gate = view_select(p, pair, axis + alternates, !gate_first);
    const view *linear = view_select(p, pair, axis + alternates, gate_first);
    if (how.mode == SWIGLU_PLAIN)
        return mapped(p, &formula_silu_times, gate, linear);
    if (how.mode == SWIGLU_CAPPED)
        return mapped(p, &formula_capped_swiglu, gate, linear, constant(p, how.limit));
    return mapped(p, &formula_clamped_swiglu, gate, linear, constant(p, how.limit),
                  constant(p, how.alpha), constant(p, how.bias));
}

static bool is_dynamic(plan *p, const group_quantisation *how)
{
    return want_choice(p, "quantMode", how->mode, "static|dynamic") == 1;
}

static void quantise_statically(plan *p, const view *x, const group_quantisation *how, bool divides)
{
    want_quantised(p, x, how->out, how->type);
    const view *factors = factors_for(p, how->factors, how->groups, x, 1);
    op_quantise(p, x, factors ? factors : constant(p, 1),
                factors_for(p, how->offsets, how->groups, x, 0), divides, how->out);
}

void op_swiglu_quantise(plan *p, const view *x, bool gate_first, group_quantisation how)
{
    x = gated(p, x, (gating){.gate_first = gate_first});
    if (is_dynamic(p, &how)) {
        leave_untouched(p, how.offsets);
        op_dynamic_quantise(p, x, how.factors, how.groups, how.type, how.out, how.scales, NULL);
        op_map(p, &formula_divide, how.scales, constant(p, 1), how.scales);
    } else {
        quantise_statically(p, x, &how, false);
        op_fill(p, 0, how.scales);
    }
}

static void ignore_argument(plan *p, const view *v, const char *when)
{
    if (!is_given(v))
        return;
    leave_untouched(p, v);
    warn_ignored(p, plan_text(p, "%s is given, but a 910B does not read it %s", v->name, when));
}

/* A call with groups runs another kernel than one without, and only that one has the modes. */
static int64_t want_swiglu_kernel(plan *p, const view *x, int64_t mode,
                                  const group_quantisation *how)
{
    want_range(p, "swigluMode", mode, SWIGLU_PLAIN, SWIGLU_CAPPED);
    if (is_given(how->groups.sizes)) {
        want_dtype(p, x, ONLY(DT_I32) | ONLY(DT_BF16));
        if (size_at(x, -1) % GROUPED_SWIGLU_MULTIPLE != 0) {
            plan_refuse(p, "with groups, the last size of %s must be a multiple of %d",
                        describe(p, x), GROUPED_SWIGLU_MULTIPLE);
        }
        if (!is_dynamic(p, how))
            want_given(p, how->factors, "quantScaleOptional");
        else if (is_given(how->offsets))
            plan_refuse(p, "quantMode is dynamic, so %s must be null", how->offsets->name);
        return mode;
    }
    if (mode != SWIGLU_PLAIN) {
        warn_ignored(p, plan_text(p,
                                  "swigluMode is %" PRId64
                                  ", but without groupIndexOptional a 910B computes mode 0",
                                  mode));
    }
    return SWIGLU_PLAIN;
}

void op_dequantise_swiglu_quantise(plan *p, const view *x, const view *column_scales,
                                   const view *row_scales, const view *bias, gating gate,
                                   group_quantisation how)
{
    gate.mode = want_swiglu_kernel(p, x, gate.mode, &how);
    if (x->dtype == DT_I32) {
        want_given(p, column_scales, "weightScaleOptional");
        x = dequantised(p, x, column_scales, row_scales, bias, how.groups);
    } else {
        const view *unread[] = {column_scales, row_scales, bias};
        for (int i = 0; i < 3; i++)
            ignore_argument(p, unread[i], "unless x is int32");
    }
    x = gated(p, x, gate);
    if (is_dynamic(p, &how)) {
        ignore_argument(p, how.offsets, "when quantMode is dynamic");
        op_dynamic_quantise(p, x, how.factors, how.groups, how.type, how.out, how.scales, NULL);
        return;
    }
    if (is_given(how.factors)) {
        want_given(p, how.offsets, "quantOffsetOptional");
    } else {
        ignore_argument(p, how.offsets, "without quantScaleOptional");
        how.offsets = NULL;
    }
    quantise_statically(p, x, &how, true);
    leave_untouched(p, how.scales);
}
