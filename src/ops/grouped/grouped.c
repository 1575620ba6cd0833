#include "ops/grouped/grouped.h"

#include "ops/matmul/quantised.h"

enum {
    MAX_GROUPS = 1024,
    GROUPS_OF_DEPTH = 2, /* a groupType; the others group rows */
    RUNNING_TOTALS = 0,  /* a groupListType; the other lists sizes */
    JOINS_OUTPUTS = 2,   /* a bit of splitItem */
};

/* Where a group lies along the grouped axis. */
typedef struct group {
    int64_t number;
    int64_t count; /* of all groups */
    int64_t start;
    int64_t size;
} group;

static const view *first_of(const view_list *list)
{
    return list && list->count > 0 ? list->items[0] : NULL;
}

void want_nz_members(plan *p, const view_list *weights)
{
    for (int64_t i = 0; i < weights->count; i++)
        want_nz(p, weights->items[i]);
}

static void want_no_activation(plan *p, const grouped_product_arguments *call)
{
    if (call->act_type != 0)
        plan_refuse(p, "actType is %" PRId64 ", but only 0 is implemented", call->act_type);
    const view_list *lists[] = {call->activation_input, call->activation_quant_scale,
                                call->activation_quant_offset, call->activation_feature_out,
                                call->dyn_quant_scale_out};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++)
        want_absent(p, first_of(lists[i]));
}

/* The group's own member, or its part of a tensor that stacks all the groups'. */
static const view *stacked_part(plan *p, const view_list *list, group at, bool is_stacked)
{
    if (!first_of(list) || (list->count == 1 && !is_given(list->items[0])))
        return NULL;
    want_count(p, list->name, list->count, is_stacked ? 1 : at.count, is_stacked ? 1 : at.count);
    if (refused(p) || !is_stacked)
        return list->items[refused(p) ? 0 : at.number];
    want_size(p, list->items[0], 0, at.count);
    return view_select(p, list->items[0], 0, at.number);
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
    if (is_integer && weight->dtype == DT_I4) {
        op_int4_product(p, &integers);
    } else if (is_integer) {
        want_scale_for_output(p, &integers);
        op_integer_product(p, &integers);
    } else if (!widens_weight) {
        want_same_dtype(p, weight, x);
        want_dtype(p, out, FLOATS);
        want_dtype(p, bias, FLOATS);
        op_multiply_add(p, x, weight, 1, bias, 1, out);
    } else if (want_given(p, weight_scale, "antiquantScaleOptional")) {
        want_rank(p, x, 2, 2);
        int64_t depth = want_scale_groups(p, weight_scale, size_at(x, -1));
        op_weight_product(p, &(weight_product_arguments){.x = x,
                                                         .weight = weight,
                                                         .antiquant_scale = weight_scale,
                                                         .antiquant_offset = weight_offset,
                                                         .bias = bias,
                                                         .antiquant_group_size = depth,
                                                         .y = out});
    }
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
    want_range(p, "the number of groups", count, 1, MAX_GROUPS);
    want_elements(p, call->group_list, count);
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

/* While checking, a group that only the device knows the size of is empty. */
static group *lay_out_groups(plan *p, const grouped_product_arguments *call, int64_t count)
{
    const view *list = dense_input(p, call->group_list, DT_I64);
    const int64_t *values = list ? (const int64_t *)list->data : NULL;
    const view *x = call->x->items[0];
    int64_t room = size_at(x, call->group_type == GROUPS_OF_DEPTH ? 1 : 0);
    group *groups = plan_allocate(p, count, sizeof *groups);
    for (int64_t i = 0, start = 0; i < count && !refused(p); start += groups[i++].size) {
        int64_t shown = shown_size(p, call, i, count);
        groups[i] = (group){i, count, start, shown < 0 ? 0 : shown};
        if (shown < 0)
            want_given(p, list, "groupListOptional");
        if (!values || refused(p))
            continue;
        int64_t base = call->group_list_type == RUNNING_TOTALS ? start : 0;
        int64_t lowest = base + groups[i].size;
        int64_t highest = shown < 0 ? base + room - start : lowest;
        if (values[i] >= lowest && values[i] <= highest)
            groups[i].size = values[i] - base;
        else if (computing(p))
            fault_on_index(p, list, i, values[i], lowest, highest);
        else
            want_range(p, plan_text(p, "item %" PRId64 " of the group list", i), values[i], lowest,
                       highest);
    }
    return groups;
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

/* The first value only tunes speed. A second picks a kernel that reads int4 weights otherwise. */
static void want_plain_tuning(plan *p, const grouped_product_arguments *call)
{
    if (call->tuning_config && call->tuning_config->count > 1 &&
        call->x->items[0]->dtype == DT_I8 && call->weight->items[0]->dtype != DT_I8) {
        plan_refuse(p, "%s has several values, which is not implemented for an int4 weight",
                    call->tuning_config->name);
    }
}

void op_grouped_product(plan *p, const grouped_product_arguments *given)
{
    grouped_product_arguments call = *given;
    want_no_activation(p, &call);
    if (call.host_group_list)
        call.group_list = view_of_ints(p, call.host_group_list);
    call.group_list = if_given(call.group_list);
    int64_t count = count_groups(p, &call);
    const group *groups = count ? lay_out_groups(p, &call, count) : NULL;
    for (int64_t i = 0; groups && i < call.out->count && !refused(p); i++) {
        if (is_open(p, call.out->items[i]))
            infer_output(p, &call, groups[i]);
    }
    if (!groups || refused(p))
        return;
    want_whole_sizes(p, &call);
    want_plain_tuning(p, &call);
    for (int64_t i = 0; i < count && !refused(p); i++) {
        arena mark = p->memory;
        run_group(p, &call, groups[i]);
        plan_rewind(p, mark);
    }
}
