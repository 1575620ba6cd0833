#include "ops/grouped/grouped.h"

#include "formulas/arithmetic.h"
#include "ops/grouped/groups.h"
#include "ops/matmul/quantised.h"
#include "ops/primitives/ignored.h"

enum {
    MAX_GROUPS = 1024,
    GROUPS_OF_DEPTH = 2, /* a groupType; the others group rows */
    UNGROUPED = -1,      /* another, where each group has tensors of its own */
    MAX_HOST_GROUPS = 128,
    MAX_DENSE_SIZE = 65535,
    NZ_ROWS = 16,
    NZ_PANEL_BITS = 256,
    JOINS_OUTPUTS = 2, /* a bit of splitItem */
};

void want_nz_members(plan *p, const view_list *weights)
{
    for (int64_t i = 0; i < weights->count; i++)
        want_nz(p, weights->items[i]);
}

static bool activates(const grouped_product_arguments *call)
{
    return call->act_type != ACTIVATION_NONE && call->x->items[0]->dtype == DT_I8 &&
           call->weight->items[0]->dtype == DT_I8 && dtype_in(call->out->items[0]->dtype, HALVES);
}

static void want_activation(plan *p, const grouped_product_arguments *call)
{
    if (call->act_type != ACTIVATION_NONE && dtype_in(call->x->items[0]->dtype, FLOATS))
        plan_refuse(p, "actType is %" PRId64 ", but must be 0 for a floating x", call->act_type);
    if (call->act_type != ACTIVATION_NONE && !activates(call) && !p->is_inferring)
        warn_ignored(p, "a 910B applies actType only to int8 operands with a 16-bit floating out");
    const view_list *lists[] = {call->activation_input, call->activation_quant_scale,
                                call->activation_quant_offset, call->activation_feature_out,
                                call->dyn_quant_scale_out};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        want_absent(p, first_of(lists[i]));
}

/* The group's own member, or its part of the only one. */
static const view *cut_part(plan *p, const view_list *list, group at, int axis)
{
    if (!first_of(list))
        return NULL;
    if (list->count == 1)
        return view_narrow(p, list->items[0], axis, at.start, at.size);
    want_count(p, list->name, list->count, at.count, at.count);
    return list->items[refused(p) ? 0 : at.number];
}

static void want_scale_for_output(plan *p, const integer_product_arguments *product)
{
    dtype type = product->out->dtype;
    want_dtype(p, product->out, HALVES | ONLY(DT_I8) | ONLY(DT_I32));
    want_dtype(p, product->bias, ONLY(DT_I32) | ONLY(DT_BF16));
    if (product->x2_offset)
        plan_refuse(p, "%s is only for an int8 x with an int4 weight", product->x2_offset->name);
    if (type == DT_I8)
        want_dtype(p, product->x2_scale, ONLY(DT_I64) | ONLY(DT_U64));
    else if (type != DT_I32)
        want_dtype(p, product->x2_scale, ONLY(type == DT_F16 ? DT_F32 : DT_BF16));
}

static void multiply_integers(plan *p, const grouped_product_arguments *call,
                              integer_product_arguments product)
{
    const view *out = product.out;
    if (product.x2->dtype != DT_I4) {
        want_scale_for_output(p, &product);
        product.out = activates(call) ? temporary_like(p, DT_F32, out) : out;
        op_integer_product(p, &product);
        if (activates(call))
            apply_activation(p, (activation)call->act_type, product.out, out);
        return;
    }
    want_dtype(p, out, product.x2_offset ? ONLY(DT_F16) : HALVES);
    const view *x = as_int4(p, product.x1);
    if (x->dtype != DT_I4 || product.bias || product.x2_offset || !product.x2_scale ||
        !has_odd_groups(product.x2, product.x2_scale)) {
        op_int4_product(p, &product);
        return;
    }
    want_dtype(p, product.x2_scale, ONLY(DT_I64) | ONLY(DT_U64));
    const view *sums = temporary_like(p, DT_F32, out);
    op_multiply(p, dense_input(p, x, DT_F32),
                widened_weight(p, product.x2, unpacked_scales(p, product.x2_scale), NULL), sums);
    map_as(p, &formula_multiply, DT_F32, out, sums,
           product.x1_scale ? view_unsqueeze(p, flattened(p, product.x1_scale), 1)
                            : constant(p, 1));
}

static void multiply_group(plan *p, const grouped_product_arguments *call, group at, const view *x,
                           const view *weight, const view *out)
{
    bool is_stacked = call->weight->items[0]->rank == 3;
    const view *bias = stacked_part(p, call->bias, at, is_stacked);
    const view *scale = stacked_part(p, call->scale, at, is_stacked);
    const view *offset = stacked_part(p, call->offset, at, is_stacked);
    const view *weight_scale = stacked_part(p, call->antiquant_scale, at, is_stacked);
    const view *weight_offset = stacked_part(p, call->antiquant_offset, at, is_stacked);
    const view *row_scale = is_given(first_of(call->per_token_scale))
                                ? cut_part(p, call->per_token_scale, at, 0)
                                : NULL;
    bool is_integer = !dtype_in(x->dtype, FLOATS);
    bool widens_weight = !is_integer && !dtype_in(weight->dtype, FLOATS);
    if (!is_integer && (scale || offset || row_scale))
        plan_refuse(p, "x is %s, which takes no scale or offset", dtype_name(x->dtype));
    if (!widens_weight && (weight_scale || weight_offset))
        plan_refuse(p, "antiquantScale and its offset are for a floating x and an integer weight");
    const integer_product_arguments integers = {.x1 = x,
                                                .x2 = weight,
                                                .x1_scale = row_scale,
                                                .x2_scale = scale,
                                                .x2_offset = offset,
                                                .bias = bias,
                                                .out = out};
    if (is_integer) {
        multiply_integers(p, call, integers);
        return;
    }
    if (widens_weight && !weight_scale)
        plan_refuse(p, "the weight is %s, which needs antiquantScale", dtype_name(weight->dtype));
    if (widens_weight && !weight_offset && !(weight->dtype == DT_I4 && is_stacked))
        plan_refuse(p, "antiquantOffset may be left out only for one int4 weight of rank 3");
    want_same_dtype(p, out, x);
    apply_weight(p, x, weight, weight_scale, weight_offset, bias, out);
}

static void run_group(plan *p, const grouped_product_arguments *call, group at)
{
    const view *weight = call->weight->items[call->weight->count > 1 ? at.number : 0];
    if (call->group_type == GROUPS_OF_DEPTH) {
        if (is_blocked_format(weight->format) || !dtype_in(weight->dtype, FLOATS))
            plan_refuse(p, "groupType is 2, which needs a plain floating weight");
        const view *out = stacked_part(p, call->out, at, call->out->items[0]->rank == 3);
        if (out) {
            multiply_group(p, call, at, cut_part(p, call->x, at, 1),
                           cut_part(p, call->weight, at, 0), out);
        }
        return;
    }
    weight = as_matrices(p, as_int4(p, weight));
    if (weight->rank == 3) {
        want_size(p, weight, 0, at.count);
        weight = view_select(p, weight, 0, at.number);
    }
    multiply_group(p, call, at, cut_part(p, call->x, at, 0), weight, cut_part(p, call->out, at, 0));
}

static int64_t count_groups(plan *p, const grouped_product_arguments *call)
{
    const view *weight = call->weight->items[0];
    if (call->weight->count > 1)
        want_rank(p, weight, 2, 2);
    int64_t count = weight->rank == 3 ? weight->shape[0] : call->weight->count;
    if (call->group_type == GROUPS_OF_DEPTH && count == 1 && call->group_list)
        count = element_count(call->group_list);
    want_range(p, "the number of groups", count, 1,
               call->host_group_list ? MAX_HOST_GROUPS : MAX_GROUPS);
    bool has_one_output = call->split_item & JOINS_OUTPUTS || call->out->count == 1;
    want_output_count(p, call->out, has_one_output ? 1 : count);
    return refused(p) ? 0 : count;
}

/* A group's size along the grouped axis, if a tensor of its own shows it; else -1. */
static int64_t shown_size(plan *p, const grouped_product_arguments *call, int64_t number,
                          int64_t count)
{
    bool of_depth = call->group_type == GROUPS_OF_DEPTH;
    const view_list *lists[] = {of_depth ? call->weight : call->x, of_depth ? NULL : call->out};
    for (int i = 0; i < 2; i++) {
        if (lists[i] && lists[i]->count == count && (count > 1 || !call->group_list) &&
            !is_open(p, lists[i]->items[number]))
            return size_at(lists[i]->items[number], 0);
    }
    return -1;
}

static const group *groups_of(plan *p, const grouped_product_arguments *call, int64_t count)
{
    int64_t *shown = plan_allocate(p, count, sizeof *shown);
    for (int64_t i = 0; shown && i < count; i++)
        shown[i] = shown_size(p, call, i, count);
    int64_t room = size_at(call->x->items[0], call->group_type == GROUPS_OF_DEPTH ? 1 : 0);
    return lay_out_groups(p, call->group_list, (group_listing)call->group_list_type, count, room,
                          shown);
}

static int64_t total_rows(const view_list *list)
{
    int64_t total = 0;
    for (int64_t i = 0; i < list->count; i++)
        total += size_at(list->items[i], 0);
    return total;
}

static dtype usual_result(const grouped_product_arguments *call, const view *weight)
{
    const view *x = call->x->items[0];
    const view *scale = if_given(first_of(call->scale));
    if (dtype_in(x->dtype, FLOATS))
        return x->dtype;
    if (!scale)
        return DT_I32;
    if (weight->dtype == DT_I4 || scale->dtype == DT_F32)
        return DT_F16;
    return is_packed_scale(scale) ? DT_I8 : DT_BF16;
}

static void infer_output(plan *p, const grouped_product_arguments *call, group at)
{
    const view *out = call->out->items[at.number];
    const view *x = call->x->items[call->x->count == at.count ? at.number : 0];
    const view *weight = as_int4(p, call->weight->items[call->weight->count > 1 ? at.number : 0]);
    bool is_joined = call->out->count < at.count || call->split_item & JOINS_OUTPUTS;
    want_rank(p, x, 2, VIEW_MAX_RANK);
    view *result = view_edit(p, x);
    if (!result)
        return;
    result->shape[x->rank - 1] = size_at(weight, -1);
    if (call->group_type == GROUPS_OF_DEPTH) {
        int64_t stacked[] = {at.count, size_at(x, 0), size_at(weight, -1)};
        infer_shape(p, out, is_joined ? 3 : 2, is_joined ? stacked : stacked + 1);
    } else if (is_joined) {
        result->shape[0] = total_rows(call->x);
    } else if (call->x->count < at.count) {
        if (!call->host_group_list)
            refuse_open(p, out);
        result->shape[0] = at.size;
    }
    infer_shape_of(p, out, result);
    infer_dtype(p, out, usual_result(call, weight));
}

/* What the groups cannot show while checking, when they may all be empty. */
static void want_whole_sizes(plan *p, const grouped_product_arguments *call)
{
    const view *x = call->x->items[0];
    int64_t wanted = total_rows(call->out);
    int64_t found = total_rows(call->x);
    if (call->group_type == GROUPS_OF_DEPTH) {
        want_count(p, "x", call->x->count, 1, 1);
        want_rank(p, x, 2, 2);
        want_rank(p, call->weight->items[0], 2, 2);
        want_size(p, x, 1, total_rows(call->weight));
        if (is_given(first_of(call->bias)))
            plan_refuse(p, "groupType is 2, which takes no bias");
    } else if (found != wanted) {
        plan_refuse(p, "x has %" PRId64 " rows in all, but %s has %" PRId64, found, call->out->name,
                    wanted);
    }
    if (is_given(first_of(call->per_token_scale))) {
        want_count(p, "with perTokenScaleOptional, x", call->x->count, 1, 1);
        want_count(p, call->per_token_scale->name, call->per_token_scale->count, 1, 1);
        want_elements(p, first_of(call->per_token_scale), size_at(x, 0));
    }
}

static bool lies_transposed(const view *v)
{
    return v->rank >= 2 && v->strides[v->rank - 2] == 1 && size_at(v, -1) > 1 &&
           v->strides[v->rank - 1] == size_at(v, -2) && size_at(v, -2) > 1;
}

static void want_matrix(plan *p, const view *v)
{
    int dense = lies_transposed(v) ? -2 : -1;
    int64_t per_element = v->dtype == DT_I32 ? 8 : 1;
    int64_t width = NZ_PANEL_BITS / dtype_bits(v->dtype);
    if (size_at(v, dense) > MAX_DENSE_SIZE / per_element) {
        plan_refuse(p, "%s may have at most %d values along its densest axis", describe(p, v),
                    MAX_DENSE_SIZE);
    }
    if (v->format == FORMAT_FRACTAL_NZ &&
        (size_at(v, dense) % width != 0 || size_at(v, -3 - dense) % NZ_ROWS != 0)) {
        plan_refuse(p, "%s is FRACTAL_NZ, so must be made of whole blocks of %d by %" PRId64,
                    describe(p, v), NZ_ROWS, width);
    }
}

static void want_layouts(plan *p, const grouped_product_arguments *call)
{
    bool of_depth = call->group_type == GROUPS_OF_DEPTH;
    if (call->group_type == UNGROUPED && call->split_item & JOINS_OUTPUTS)
        plan_refuse(p, "groupType is -1, but must be 0 or 2 when splitItem is 2 or 3");
    if (call->group_list_type == NUMBERS_AND_SIZES && call->group_type != 0)
        plan_refuse(p, "groupListType is 2, which needs groupType 0");
    for (int64_t i = 0; i < call->x->count; i++) {
        const view *x = call->x->items[i];
        if (lies_transposed(x) != of_depth && size_at(x, -1) > 1 && size_at(x, -2) > 1) {
            plan_refuse(p, "%s must be a transposed view if, and only if, groupType is 2",
                        describe(p, x));
        }
        want_matrix(p, x);
    }
    for (int64_t i = 0; i < call->weight->count; i++)
        want_matrix(p, call->weight->items[i]);
}

/* The first value only tunes speed. A second of 1 picks a kernel that reads int4 weights otherwise.
 */
static void want_tuning(plan *p, const grouped_product_arguments *call)
{
    const int_list *tuning = call->tuning_config;
    int64_t most_rows = 0;
    for (int64_t i = 0; i < call->x->count; i++) {
        if (size_at(call->x->items[i], 0) > most_rows)
            most_rows = size_at(call->x->items[i], 0);
    }
    if (tuning && tuning->count > 0 && most_rows > 0)
        want_range(p, "tuningConfigOptional[0]", tuning->items[0], 0, most_rows);
    if (tuning && tuning->count > 1 && tuning->items[1] == 1 && call->x->items[0]->dtype == DT_I8 &&
        call->weight->items[0]->dtype != DT_I8) {
        plan_refuse(p, "%s[1] is 1, which is not implemented for an int4 weight", tuning->name);
    }
}

void op_grouped_product(plan *p, const grouped_product_arguments *given)
{
    grouped_product_arguments call = *given;
    if (call.host_group_list)
        call.group_list = view_of_ints(p, call.host_group_list);
    call.group_list = if_given(call.group_list);
    int64_t count = count_groups(p, &call);
    const group *groups = count ? groups_of(p, &call, count) : NULL;
    for (int64_t i = 0; groups && i < call.out->count && !refused(p); i++) {
        if (is_open(p, call.out->items[i]))
            infer_output(p, &call, groups[i]);
    }
    if (!groups || refused(p))
        return;
    want_whole_sizes(p, &call);
    want_activation(p, &call);
    want_layouts(p, &call);
    want_tuning(p, &call);
    for (int64_t i = 0; i < count && !refused(p); i++) {
        arena mark = p->memory;
        if (groups[i].size > 0 || call.group_list_type != NUMBERS_AND_SIZES || !computing(p))
            run_group(p, &call, groups[i]);
        plan_rewind(p, mark);
    }
}
