#include "ops/matmul/grouped.h"

#include "ops/matmul/quantised.h"

enum {
    MAX_GROUPS = 1024
};

/* Where a group lies along the grouped axis. */
typedef struct group {
    int64_t number;
    int64_t count; /* of all groups */
    int64_t start;
    int64_t size;
} group;

const view *host_group_list(plan *p, const int_list *list)
{
    return list ? view_of_ints(p, list) : NULL;
}

static const view *first_of(const view_list *list)
{
    return list && list->count > 0 ? list->items[0] : NULL;
}

void want_nz_members(plan *p, const view_list *weights)
{
    for (int64_t i = 0; i < weights->count; i++)
        want_nz(p, weights->items[i]);
}

void want_no_activation(plan *p, int64_t act_type, const view_list *input, const view_list *scale,
                        const view_list *offset, const view_list *features,
                        const view_list *dynamic_scales)
{
    if (act_type != 0)
        plan_refuse(p, "actType is %" PRId64 ", but only 0 is implemented", act_type);
    const view_list *lists[] = {input, scale, offset, features, dynamic_scales};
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

static void want_scale_for_output(plan *p, const integer_product *terms)
{
    dtype type = terms->out->dtype;
    want_dtype(p, terms->out, HALVES | ONLY(DT_I8) | ONLY(DT_I32));
    want_dtype(p, terms->bias, ONLY(DT_I32) | ONLY(DT_BF16));
    if (terms->offset)
        plan_refuse(p, "%s is only for an int8 x with an int4 weight", terms->offset->name);
    if (type == DT_I8)
        want_dtype(p, terms->column_scale, ONLY(DT_I64) | ONLY(DT_U64));
    else if (type != DT_I32)
        want_dtype(p, terms->column_scale, ONLY(type == DT_F16 ? DT_F32 : DT_BF16));
}

static void multiply_group(plan *p, const grouped_product *terms, group at, const view *x,
                           const view *weight, const view *out)
{
    bool is_stacked = terms->weight->items[0]->rank == 3;
    const view *bias = stacked_part(p, terms->bias, at, is_stacked);
    const view *scale = stacked_part(p, terms->scale, at, is_stacked);
    const view *offset = stacked_part(p, terms->offset, at, is_stacked);
    const view *weight_scale = stacked_part(p, terms->weight_scale, at, is_stacked);
    const view *weight_offset = stacked_part(p, terms->weight_offset, at, is_stacked);
    const view *row_scale =
        is_given(first_of(terms->row_scale)) ? cut_part(p, terms->row_scale, at, 0) : NULL;
    bool is_integer = !dtype_in(x->dtype, FLOATS);
    bool widens_weight = !is_integer && !dtype_in(weight->dtype, FLOATS);
    if (!is_integer && (scale || offset || row_scale))
        plan_refuse(p, "x is %s, which takes no scale or offset", dtype_name(x->dtype));
    if (!widens_weight && (weight_scale || weight_offset))
        plan_refuse(p, "antiquantScale and its offset are for a floating x and an integer weight");
    integer_product integers = {.x1 = x,
                                .x2 = weight,
                                .column_scale = scale,
                                .row_scale = row_scale,
                                .offset = offset,
                                .bias = bias,
                                .out = out};
    if (is_integer && weight->dtype == DT_I4) {
        op_int4_product(p, integers);
    } else if (is_integer) {
        want_scale_for_output(p, &integers);
        op_integer_product(p, integers);
    } else if (!widens_weight) {
        want_same_dtype(p, weight, x);
        want_dtype(p, out, FLOATS);
        want_dtype(p, bias, FLOATS);
        op_multiply_add(p, x, weight, 1, bias, 1, out);
    } else if (want_given(p, weight_scale, "antiquantScaleOptional")) {
        int64_t depth = want_scale_groups(p, weight_scale, size_at(x, -1));
        op_weight_product(p, (weight_product){.x = x,
                                              .weight = weight,
                                              .scale = weight_scale,
                                              .offset = weight_offset,
                                              .bias = bias,
                                              .group = depth,
                                              .out = out});
    }
}

static void run_group(plan *p, const grouped_product *terms, group at)
{
    const view *weight = terms->weight->items[terms->weight->count > 1 ? at.number : 0];
    if (terms->group_type == GROUPS_OF_DEPTH) {
        if (is_blocked_format(weight->format) || !dtype_in(weight->dtype, FLOATS))
            plan_refuse(p, "groupType is 2, which needs a plain floating weight");
        const view *out = stacked_part(p, terms->out, at, terms->out->items[0]->rank == 3);
        if (out) {
            multiply_group(p, terms, at, cut_part(p, terms->x, at, 1),
                           cut_part(p, terms->weight, at, 0), out);
        }
        return;
    }
    weight = as_matrices(p, as_int4(p, weight));
    if (weight->rank == 3) {
        want_size(p, weight, 0, at.count);
        weight = view_select(p, weight, 0, at.number);
    }
    multiply_group(p, terms, at, cut_part(p, terms->x, at, 0), weight,
                   cut_part(p, terms->out, at, 0));
}

static int64_t count_groups(plan *p, const grouped_product *terms)
{
    want_count(p, "x", terms->x->count, 1, MAX_GROUPS);
    want_count(p, "weight", terms->weight->count, 1, MAX_GROUPS);
    want_count(p, terms->out->name, terms->out->count, 1, terms->split_item >= 2 ? 1 : MAX_GROUPS);
    if (refused(p))
        return 0;
    const view *weight = terms->weight->items[0];
    want_rank(p, weight, 2, terms->weight->count == 1 ? 3 : 2);
    int64_t count = weight->rank == 3 ? weight->shape[0] : terms->weight->count;
    if (terms->group_type == GROUPS_OF_DEPTH && count == 1 && terms->group_list)
        count = element_count(terms->group_list);
    want_range(p, "the number of groups", count, 1, MAX_GROUPS);
    want_elements(p, terms->group_list, count);
    return refused(p) ? 0 : count;
}

/* A group's size along the grouped axis, if a tensor of its own shows it; else -1. */
static int64_t shown_size(const grouped_product *terms, int64_t number, int64_t count)
{
    bool of_depth = terms->group_type == GROUPS_OF_DEPTH;
    const view_list *lists[] = {of_depth ? terms->weight : terms->x, of_depth ? NULL : terms->out};
    for (int i = 0; i < 2; i++) {
        if (lists[i] && lists[i]->count == count && (count > 1 || !terms->group_list))
            return size_at(lists[i]->items[number], 0);
    }
    return -1;
}

/* While checking, a group that only the device knows the size of is empty. */
static group *lay_out_groups(plan *p, const grouped_product *terms, int64_t count)
{
    const view *list = dense_input(p, terms->group_list, DT_I64);
    const int64_t *values = list ? (const int64_t *)list->data : NULL;
    const view *x = terms->x->items[0];
    int64_t room = size_at(x, terms->group_type == GROUPS_OF_DEPTH ? 1 : 0);
    group *groups = plan_allocate(p, count, sizeof *groups);
    for (int64_t i = 0, start = 0; i < count && !refused(p); start += groups[i++].size) {
        int64_t shown = shown_size(terms, i, count);
        groups[i] = (group){i, count, start, shown < 0 ? 0 : shown};
        if (shown < 0)
            want_given(p, list, "groupListOptional");
        if (!values || refused(p))
            continue;
        int64_t base = terms->group_list_type == 0 ? start : 0;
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

/* What the groups cannot show while checking, when they may all be empty. */
static void want_whole_sizes(plan *p, const grouped_product *terms)
{
    const view *x = terms->x->items[0];
    int64_t wanted = total_rows(terms->out);
    int64_t found = total_rows(terms->x);
    if (terms->group_type == GROUPS_OF_DEPTH) {
        want_count(p, "x", terms->x->count, 1, 1);
        want_rank(p, x, 2, 2);
        want_rank(p, terms->weight->items[0], 2, 2);
        want_size(p, x, 1, total_rows(terms->weight));
        if (is_given(first_of(terms->bias)))
            plan_refuse(p, "groupType is 2, which takes no bias");
    } else if (found != wanted) {
        plan_refuse(p, "x has %" PRId64 " rows in all, but %s has %" PRId64, found,
                    terms->out->name, wanted);
    }
    if (is_given(first_of(terms->row_scale))) {
        want_count(p, "with perTokenScaleOptional, x", terms->x->count, 1, 1);
        want_count(p, terms->row_scale->name, terms->row_scale->count, 1, 1);
        want_elements(p, first_of(terms->row_scale), size_at(x, 0));
    }
}

/* The first value only tunes speed. A second picks a kernel that reads int4 weights otherwise. */
static void want_plain_tuning(plan *p, const grouped_product *terms)
{
    if (terms->tuning && terms->tuning->count > 1 && terms->x->items[0]->dtype == DT_I8 &&
        terms->weight->items[0]->dtype != DT_I8) {
        plan_refuse(p, "%s has several values, which is not implemented for an int4 weight",
                    terms->tuning->name);
    }
}

void op_grouped_product(plan *p, grouped_product terms)
{
    want_range(p, "splitItem", terms.split_item, 0, 3);
    want_range(p, "groupListType", terms.group_list_type, 0, 1);
    if (terms.group_type < GROUPS_APART || terms.group_type == 1 || terms.group_type > 2)
        plan_refuse(p, "groupType is %" PRId64 ", but must be -1, 0 or 2", terms.group_type);
    terms.group_list = is_given(terms.group_list) ? terms.group_list : NULL;
    int64_t count = count_groups(p, &terms);
    const group *groups = count ? lay_out_groups(p, &terms, count) : NULL;
    if (!groups || refused(p))
        return;
    want_whole_sizes(p, &terms);
    want_plain_tuning(p, &terms);
    for (int64_t i = 0; i < count && !refused(p); i++) {
        arena mark = p->memory;
        run_group(p, &terms, groups[i]);
        plan_rewind(p, mark);
    }
}
