#include "ops/quant/swiglu.h"

#include <string.h>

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

static void quantise_statically(plan *p, const swiglu_quant_arguments *call, const view *x,
                                const view *offsets, row_groups groups, int64_t type, bool divides)
{
    want_quantised(p, x, call->y_out, type);
    infer_per_row(p, call->scale_out, x);
    const view *factors = factors_for(p, call->quant_scale, groups, x, 1);
    op_quantise(p, x, factors ? factors : constant(p, 1), factors_for(p, offsets, groups, x, 0),
                divides, call->y_out);
}

void op_swiglu_quantise(plan *p, const swiglu_quant_arguments *call, int64_t type)
{
    const row_groups groups = {call->group_index, .are_counts = call->group_list_type == 1};
    const view *x = gated(p, call, call->x, SWIGLU_PLAIN);
    if (is_dynamic(call, true)) {
        leave_untouched(p, call->quant_offset);
        op_dynamic_quantise(p, x, call->quant_scale, groups, type, call->y_out, call->scale_out,
                            NULL);
        op_map(p, &formula_divide, call->scale_out, constant(p, 1), call->scale_out);
    } else {
        quantise_statically(p, call, x, call->quant_offset, groups, type, false);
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

/* A call with groups runs another kernel than one without, and only that one has the modes. */
static int64_t want_swiglu_kernel(plan *p, const swiglu_quant_arguments *call)
{
    if (is_given(call->group_index)) {
        want_dtype(p, call->x, ONLY(DT_I32) | ONLY(DT_BF16));
        if (size_at(call->x, -1) % GROUPED_SWIGLU_MULTIPLE != 0) {
            plan_refuse(p, "with groups, the last size of %s must be a multiple of %d",
                        describe(p, call->x), GROUPED_SWIGLU_MULTIPLE);
        }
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

void op_dequantise_swiglu_quantise(plan *p, const swiglu_quant_arguments *call, int64_t dim)
{
    const row_groups groups = {call->group_index, .are_counts = true};
    const view *x = call->x;
    want_range(p, "activateDim", want_axis(p, x, dim), x->rank - 1, x->rank - 1);
    int64_t mode = want_swiglu_kernel(p, call);
    if (x->dtype == DT_I32) {
        want_given(p, call->weight_scale, "weightScaleOptional");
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
    quantise_statically(p, call, x, offsets, groups, DT_I8, true);
    leave_untouched(p, call->scale_out);
}
