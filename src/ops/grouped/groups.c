#include "ops/grouped/groups.h"

#include "formulas/activation.h"
#include "ops/matmul/multiply.h"
#include "ops/matmul/quantised.h"
#include "ops/quant/quantise.h"

enum {
    KERNEL_GROUP_MULTIPLE = 32
};

static const double FAST_GELU_SLOPE = 1.702;

static void want_item(plan *p, const view *list, int64_t position, int64_t lowest, int64_t highest)
{
    int64_t value = ((const int64_t *)list->data)[position];
    if (value >= lowest && value <= highest)
        return;
    fault_on_index(p, list, position, value, lowest, highest);
    want_range(p, plan_text(p, "item %" PRId64 " of the group list", position), value, lowest,
               highest);
}

const group *lay_out_groups(plan *p, const view *list, group_listing listing, int64_t count,
                            int64_t room, const int64_t *shown)
{
    bool has_numbers = listing == NUMBERS_AND_SIZES;
    list = dense_input(p, list, DT_I64);
    if (has_numbers)
        want_shape(p, list, 2, (int64_t[]){count, 2});
    else
        want_elements(p, list, count);
    const int64_t *values = list ? (const int64_t *)list->data : NULL;
    group *groups = refused(p) ? NULL : plan_allocate(p, count + 1, sizeof *groups);
    bool has_ended = false;
    for (int64_t i = 0, start = 0; groups && i < count && !refused(p); start += groups[i++].size) {
        int64_t position = has_numbers ? 2 * i + 1 : i;
        groups[i] = (group){i, count, start, 0};
        has_ended |= has_numbers && values && values[position] == 0;
        if (has_ended)
            continue;
        if (has_numbers && values) {
            want_item(p, list, position - 1, 0, count - 1);
            groups[i].number = refused(p) ? i : values[position - 1];
        }
        int64_t size = shown ? shown[groups[i].number] : -1;
        if (size >= 0)
            groups[i].size = size;
        else
            want_given(p, list, "groupListOptional");
        if (!values)
            continue;
        int64_t base = listing == RUNNING_TOTALS ? start : 0;
        want_item(p, list, position, base + groups[i].size,
                  base + (size < 0 ? room - start : size));
        groups[i].size = refused(p) ? 0 : values[position] - base;
    }
    return refused(p) ? NULL : groups;
}

const view *group_rows(plan *p, const view *v, group at)
{
    return view_narrow(p, v, 0, at.start, at.size);
}

const view *stacked_slice(plan *p, const view *v, group at, bool is_stacked)
{
    if (!v || !is_stacked)
        return v;
    want_size(p, v, 0, at.count);
    return view_select(p, v, 0, at.number);
}

const view *stacked_part(plan *p, const view_list *list, group at, bool is_stacked)
{
    if (!first_of(list) || (list->count == 1 && !is_given(list->items[0])))
        return NULL;
    want_count(p, list->name, list->count, is_stacked ? 1 : at.count, is_stacked ? 1 : at.count);
    return stacked_slice(p, list->items[refused(p) || is_stacked ? 0 : at.number], at, is_stacked);
}

void apply_activation(plan *p, activation kind, const view *x, const view *out)
{
    if (kind == ACTIVATION_RELU) {
        map_as(p, &formula_relu, DT_F32, out, x);
    } else if (kind == ACTIVATION_GELU) {
        map_as(p, &formula_gelu_tanh, DT_F32, out, x);
    } else {
        map_as(p, &formula_swish, DT_F32, out, x,
               constant(p, kind == ACTIVATION_FAST_GELU ? FAST_GELU_SLOPE : 1));
    }
}

bool has_odd_groups(const view *weight, const view *scale)
{
    int64_t groups = scale->rank == 2 ? scale->shape[0] : 1;
    int64_t depth = size_at(weight, 0);
    return groups > 1 && depth % groups == 0 && depth / groups % KERNEL_GROUP_MULTIPLE != 0 &&
           weight->rank == 2 && !is_blocked_format(weight->source->described.format);
}

const view *widened_weight(plan *p, const view *weight, const view *scale, const view *offset)
{
    want_size(p, scale, 1, weight->shape[1]);
    want_same_shape(p, offset, scale);
    const view *wide = temporary_like(p, DT_F32, weight);
    op_dequantise(p, view_split(p, weight, 0, scale->shape[0]), view_unsqueeze(p, scale, 1),
                  view_unsqueeze(p, offset, 1), view_split(p, wide, 0, scale->shape[0]));
    return wide;
}

void apply_weight(plan *p, const view *x, const view *weight, const view *scale, const view *offset,
                  const view *bias, const view *out)
{
    want_dtype(p, bias, ONLY(x->dtype == DT_BF16 ? DT_F32 : x->dtype));
    want_same_dtype(p, scale ? scale : weight, x);
    want_same_dtype(p, offset, x);
    if (scale && !has_odd_groups(weight, scale)) {
        want_rank(p, x, 2, 2);
        int64_t depth = want_scale_groups(p, scale, size_at(x, -1));
        op_weight_product(p, &(weight_product_arguments){.x = x,
                                                         .weight = weight,
                                                         .antiquant_scale = scale,
                                                         .antiquant_offset = offset,
                                                         .bias = bias,
                                                         .antiquant_group_size = depth,
                                                         .y = out});
    } else if (scale) {
        op_multiply_add(p, dense_input(p, x, DT_F32), widened_weight(p, weight, scale, offset), 1,
                        bias, 1, out);
    } else {
        op_multiply_add(p, x, weight, 1, bias, 1, out);
    }
}
