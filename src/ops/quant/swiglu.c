#include "ops/quant/swiglu.h"

#include <string.h>

#include "base/rounding.h"
#include "chip/chip.h"
#include "formulas/activation.h"
#include "formulas/arithmetic.h"
#include "formulas/quantise.h"
#include "ops/primitives/ignored.h"
#include "ops/quant/fused.h"

/* The vendor's numbers for swigluMode. */
enum {
    SWIGLU_PLAIN,
    SWIGLU_CLAMPED_PAIRS, /* gates are the even columns */
    SWIGLU_CLAMPED,
    SWIGLU_CAPPED, /* the gate is limited after its activation, and not before */
};

enum {
    GROUPED_SWIGLU_MULTIPLE = 64
};

static const view *gated(plan *p, const swiglu_quant_arguments *call, const view *x, int64_t mode)
{
    int axis = want_axis(p, x, -1);
    bool alternates = mode == SWIGLU_CLAMPED_PAIRS;
    const view *pair = view_split(p, x, axis, alternates ? size_at(x, axis) / 2 : 2);
    bool gate_first = call->activate_left || alternates;
    const view *gate = view_select(p, pair, axis + alternates, !gate_first);
    const view *linear = view_select(p, pair, axis + alternates, gate_first);
    if (mode == SWIGLU_PLAIN)
        return mapped(p, &formula_silu_times, gate, linear);
    const view *bound = constant(p, call->clamp_limit);
    if (mode == SWIGLU_CAPPED)
        return mapped(p, &formula_capped_swiglu, gate, linear, bound);
    return mapped(p, &formula_clamped_swiglu, gate, linear, bound, constant(p, call->glu_alpha),
                  constant(p, call->glu_bias));
}

static bool is_dynamic(const swiglu_quant_arguments *call, bool by_default)
{
    return call->quant_mode ? strcmp(call->quant_mode, "dynamic") == 0 : by_default;
}

typedef enum scaling {
    MULTIPLIES,
    DIVIDES,
    DIVIDES_UNLESS_ZERO,
} scaling;

static void quantise_statically(plan *p, const swiglu_quant_arguments *call, const view *x,
                                const view *offsets, row_groups groups, int64_t type, scaling how)
{
    want_quantised(p, x, call->y_out, type);
    infer_per_row(p, call->scale_out, x);
    const view *factors = factors_for(p, call->quant_scale, groups, x, 1);
    if (factors && how == DIVIDES_UNLESS_ZERO)
        factors = mapped(p, &formula_nonzero_or_one, factors);
    op_quantise(p, x, factors ? factors : constant(p, 1), factors_for(p, offsets, groups, x, 0),
                how != MULTIPLIES, call->y_out);
}

void op_swiglu_quantise(plan *p, const swiglu_quant_arguments *call, int64_t type)
{
    const row_groups groups = {call->group_index, .are_counts = call->group_list_type == 1};
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const view *x = gated(p, call, call->x, SWIGLU_PLAIN);
    want_shape(p, call->scale_out, x->rank - 1, x->shape);
    if (is_dynamic(call, true)) {
        leave_untouched(p, call->quant_offset);
        op_dynamic_quantise(p, x, call->quant_scale, groups, type, call->y_out, call->scale_out,
                            NULL);
        op_map(p, &formula_divide, call->scale_out, constant(p, 1), call->scale_out);
    } else {
        quantise_statically(p, call, x, call->quant_offset, groups, type, MULTIPLIES);
        op_fill(p, 0, call->scale_out);
    }
}

static void ignore_argument(plan *p, const view *v, const char *when)
{
    if (!is_given(v))
        return;
    leave_untouched(p, v);
    warn_ignored(p, plan_text(p, "%s is given, but a 910B does not read it %s", v->name, when));
}

/* A card holds a whole row in its buffer. `bytes` are what it keeps for each column of the result.
 */
static void want_row_in_buffer(plan *p, const view *x, int64_t bytes, int64_t reserved,
                               int64_t multiple)
{
    int64_t longest = 2 * ((current_chip()->ub_bytes - reserved) / bytes / multiple * multiple);
    if (size_at(x, -1) > longest) {
        plan_refuse_as(p, ACLNN_ERR_INNER_TILING_ERROR,
                       "the last size of %s must be at most %" PRId64
                       " for a row to fit in a core's buffer",
                       describe(p, x), longest);
    }
}

/* A call with groups runs another kernel than one without, and only that one has the modes. */
static int64_t want_swiglu_kernel(plan *p, const swiglu_quant_arguments *call)
{
    if (is_given(call->group_index)) {
        want_dtype(p, call->x, ONLY(DT_I32) | ONLY(DT_BF16));
        if (size_at(call->x, -1) % GROUPED_SWIGLU_MULTIPLE != 0) {
            plan_refuse(p, "with groups, the last size of %s must be a multiple of %d",
                        describe(p, call->x), GROUPED_SWIGLU_MULTIPLE);
        }
        int64_t bytes = 37 + (is_given(call->bias) ? 8 : 0) + (is_dynamic(call, false) ? 0 : 4) +
                        (call->swiglu_mode == SWIGLU_CLAMPED_PAIRS ? 5 : 0);
        want_row_in_buffer(p, call->x, bytes, 1124, GROUPED_SWIGLU_MULTIPLE / 2);
        if (!is_dynamic(call, false))
            want_given(p, call->quant_scale, "quantScaleOptional");
        else if (is_given(call->quant_offset))
            plan_refuse(p, "quantMode is dynamic, so %s must be null", call->quant_offset->name);
        return call->swiglu_mode;
    }
    if (call->swiglu_mode != SWIGLU_PLAIN) {
        warn_ignored(p, plan_text(p,
                                  "swigluMode is %" PRId64
                                  ", but without groupIndexOptional a 910B computes mode 0",
                                  call->swiglu_mode));
    }
    return SWIGLU_PLAIN;
}

static void want_whole_rows(plan *p, const view *table, row_groups groups, int64_t width)
{
    int64_t count = is_given(groups.sizes) ? size_at(groups.sizes, 0) : 1;
    if (is_given(table) && element_count(table) / count != width) {
        plan_refuse_as(p, ACLNN_ERR_INNER_TILING_ERROR,
                       "%s must hold %" PRId64 " by %" PRId64 " elements", describe(p, table),
                       count, width);
    }
}

void op_dequantise_swiglu_quantise(plan *p, const swiglu_quant_arguments *call, int64_t dim)
{
    const row_groups groups = {call->group_index, .are_counts = true,
                               .are_pairs =
                                   is_given(call->group_index) && call->group_index->rank == 2};
    const view *x = call->x;
    if (groups.are_pairs &&
        (x->dtype != DT_I32 || call->bias || call->swiglu_mode != SWIGLU_PLAIN)) {
        plan_refuse_as(p, ACLNN_ERR_INNER_TILING_ERROR,
                       "%s holds pairs, which need an int32 x, no bias and swigluMode 0",
                       describe(p, groups.sizes));
    }
    want_range(p, "activateDim", want_axis(p, x, dim), x->rank - 1, x->rank - 1);
    int64_t mode = want_swiglu_kernel(p, call);
    if (x->dtype == DT_I32) {
        want_given(p, call->weight_scale, "weightScaleOptional");
        want_whole_rows(p, call->weight_scale, groups, size_at(x, -1));
        want_whole_rows(p, call->bias, groups, size_at(x, -1));
        x = dequantised(p, x, call->weight_scale, call->activation_scale, call->bias, groups);
    } else {
        const view *unread[] = {call->weight_scale, call->activation_scale, call->bias};
        for (int i = 0; i < 3; i++)
            ignore_argument(p, unread[i], "unless x is int32");
    }
    x = gated(p, call, x, mode);
    const view *offsets = call->quant_offset;
    if (is_dynamic(call, false)) {
        ignore_argument(p, offsets, "when quantMode is dynamic");
        if (is_given(groups.sizes))
            want_whole_rows(p, call->quant_scale, groups, size_at(x, -1));
        op_dynamic_quantise(p, x, call->quant_scale, groups, DT_I8, call->y_out, call->scale_out,
                            NULL);
        return;
    }
    if (is_given(call->quant_scale)) {
        want_given(p, offsets, "quantOffsetOptional");
    } else {
        ignore_argument(p, offsets, "without quantScaleOptional");
        offsets = NULL;
    }
    bool has_one_each = is_given(groups.sizes) && call->quant_scale && call->quant_scale->rank == 1;
    quantise_statically(p, call, x, offsets, groups, DT_I8,
                        has_one_each ? DIVIDES_UNLESS_ZERO : DIVIDES);
    leave_untouched(p, call->scale_out);
}

static void want_none(plan *p, const view *x, int count, const view *const *arguments)
{
    for (int i = 0; i < count; i++) {
        if (arguments[i])
            plan_refuse(p, "%s is %s, so %s must be null", x->name, dtype_name(x->dtype),
                        arguments[i]->name);
    }
}

/* A card takes a negative count as 0, and stops at the last row. */
static row_groups clamped_groups(plan *p, const view *counts, int64_t rows)
{
    if (!counts)
        return (row_groups){0};
    const view *clamped = temporary_like(p, DT_I64, counts);
    op_copy(p, counts, clamped);
    for (int64_t i = 0; computing(p) && i < element_count(counts); i++) {
        int64_t *count = (int64_t *)clamped->data + i;
        *count = *count < 0 ? 0 : least(*count, rows);
        rows -= *count;
    }
    return (row_groups){clamped, .are_counts = true};
}

static const view *situ_input(plan *p, const swiglu_quant_arguments *call)
{
    const view *x = call->x;
    if (x->dtype == DT_I8) {
        want_none(p, x, 2, (const view *[]){call->activation_scale, call->group_index});
    } else {
        want_rank(p, x, 2, 2);
        want_none(p, x, 2, (const view *[]){call->quant_scale, call->quant_offset});
        if (!is_dynamic(call, true))
            plan_refuse(p, "%s is %s, so quantTypeOptional must be dynamic", x->name,
                        dtype_name(x->dtype));
        int64_t bytes = x->dtype != DT_I32 ? 26 : call->bias ? 42 : 34;
        want_row_in_buffer(p, x, bytes, 1088, 1);
    }
    if (dtype_in(x->dtype, HALVES)) {
        want_none(p, x, 4,
                  (const view *[]){call->weight_scale, call->activation_scale, call->bias,
                                   call->group_index});
        return x;
    }
    want_given(p, call->weight_scale, "weightScaleOptional");
    if (x->dtype == DT_I32) {
        int64_t count = size_at(x, 1) * (call->group_index ? element_count(call->group_index) : 1);
        want_given(p, call->activation_scale, "activationScaleOptional");
        want_elements(p, call->weight_scale, count);
        want_elements(p, call->bias, count);
    }
    return dequantised(p, x, call->weight_scale, call->activation_scale, call->bias,
                       clamped_groups(p, call->group_index, size_at(x, 0)));
}

void op_dequantise_situ_quantise(plan *p, const swiglu_quant_arguments *call)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    if (call->beta == 0)
        plan_refuse(p, "beta must not be 0");
    int axis = call->x->rank - 1;
    const view *pair = view_split(p, situ_input(p, call), axis, 2);
    const view *x = mapped(p, &formula_situ, view_select(p, pair, axis, !call->activate_left),
                           view_select(p, pair, axis, call->activate_left), constant(p, call->beta),
                           constant(p, call->linear_beta));
    if (is_dynamic(call, true)) {
        ignore_argument(p, call->quant_offset, "when quantTypeOptional is dynamic");
        if (is_given(call->quant_scale) && element_count(call->quant_scale) == 1)
            warn_ignored(p, "quantScaleOptional has one element, which a 910B misreads when "
                            "quantTypeOptional is dynamic");
        op_dynamic_quantise(p, x, call->quant_scale, (row_groups){0}, DT_I8, call->y_out,
                            call->scale_out, NULL);
        op_map(p, &formula_nonzero_or_one, call->scale_out, call->scale_out);
    } else if (want_given(p, call->quant_scale, "quantScaleOptional")) {
        quantise_statically(p, call, x, call->quant_offset, (row_groups){0}, DT_I8,
                            element_count(call->quant_scale) == 1 ? DIVIDES_UNLESS_ZERO : DIVIDES);
        leave_untouched(p, call->scale_out);
    }
}
