#include "ops/matmul/quantised.h"

#include "base/rounding.h"
#include "formulas/arithmetic.h"
#include "formulas/quantised_product.h"
#include "kernels/blocked.h"
#include "ops/pointwise/logic.h"
#include "ops/primitives/ignored.h"
#include "ops/reduce/reduce.h"

enum {
    GROUP_MULTIPLE = 32,
    LOW_NIBBLE_SHIFT = 8,
};

/* One value for all, or one for each of `size` rows or columns, as a vector. */
static const view *one_or_each(plan *p, const view *v, int64_t size, const char *what)
{
    if (!v || v->is_scalar)
        return v;
    int64_t count = element_count(v);
    if (count != 1 && count != size) {
        plan_refuse(p, "%s must hold one value, or one for each of %" PRId64 " %s", describe(p, v),
                    size, what);
    }
    return reshaped_input(p, v, 1, &count);
}

/* The kernels read only the offsets in the packed scales. Callers often pass the same ones again.
 */
static void report_other_offsets(plan *p, const view *given, const view *packed)
{
    const view *differs = given ? mapped(p, &formula_packs_otherwise, given, packed) : NULL;
    if (differs && holds_flag(p, differs, true)) {
        warn_misread(p, plan_text(p,
                                  "a 910B does not read %s, and adds the different offset that is "
                                  "packed in the scale",
                                  given->name));
    }
}

void op_requantise(plan *p, const view *sums, const view *scale, const view *offset,
                   const view *out)
{
    scale = one_or_each(p, scale, size_at(out, -1), "columns");
    const view *shift = unpacked_offsets(p, scale);
    report_other_offsets(p, one_or_each(p, offset, size_at(out, -1), "columns"), shift);
    map_as(p, &formula_requantise_sums, DT_F32, out, sums, unpacked_scales(p, scale), shift);
}

static const view *weight_factors(plan *p, const view *v, const view *weight, int64_t group)
{
    int64_t k = size_at(weight, -2);
    int64_t n = size_at(weight, -1);
    if (group > 0)
        want_shape(p, v, 2, (int64_t[]){pieces_of(k, group), n});
    else
        v = one_or_each(p, v, n, "columns");
    v = unpacked_scales(p, v);
    return v && v->dtype == DT_I32 ? dense_input(p, v, DT_F32) : v;
}

void op_weight_product(plan *p, const weight_product_arguments *call)
{
    const view *weight = as_int4(p, call->weight);
    const view *out = call->y;
    const view *out_scale = if_given(call->quant_scale);
    int64_t group = call->antiquant_group_size;
    if (group > 0 && group >= size_at(weight, -2))
        plan_refuse(p, "the group size is %" PRId64 ", but must be less than the rows of %s", group,
                    describe(p, weight));
    if (out_scale)
        want_dtype(p, out, ONLY(DT_I8));
    else if (is_given(call->quant_offset))
        plan_refuse(p, "%s is given without a scale", call->quant_offset->name);
    else
        want_same_dtype(p, out, call->x);
    if (dtype_in(call->antiquant_scale->dtype, FLOATS))
        want_same_dtype(p, call->antiquant_scale, call->x);
    want_shape(p, out, 2, (int64_t[]){size_at(call->x, 0), size_at(weight, -1)});
    if (refused(p))
        return;
    const view *sums = out_scale ? temporary_like(p, DT_F32, out) : out;
    op_multiplication(
        p, &(multiplication){
               .a = call->x,
               .b = weight,
               .out = sums,
               .alpha = 1,
               .addend = one_or_each(p, if_given(call->bias), size_at(weight, -1), "columns"),
               .beta = 1,
               .scales = weight_factors(p, call->antiquant_scale, weight, group),
               .offsets = weight_factors(p, if_given(call->antiquant_offset), weight, group),
               .group = group});
    if (out_scale)
        op_requantise(p, sums, out_scale, if_given(call->quant_offset), out);
}

static void scale_sums(plan *p, const view *sums, const integer_product_arguments *call,
                       const view *shift)
{
    const view *out = call->out;
    const view *columns = one_or_each(p, call->x2_scale, size_at(out, -1), "columns");
    const view *rows = one_or_each(p, if_given(call->x1_scale), size_at(out, -2), "rows");
    map_as(p, &formula_scale_sums, DT_F32, out, sums, unpacked_scales(p, columns),
           rows ? view_unsqueeze(p, rows, 1) : constant(p, 1), shift ? shift : constant(p, 0));
}

void op_integer_product(plan *p, const integer_product_arguments *call)
{
    const view *out = call->out;
    const view *bias = if_given(call->bias);
    const view *x1 = transposed_if(p, as_int4(p, call->x1), call->transpose_x1);
    const view *x2 = transposed_if(p, as_int4(p, call->x2), call->transpose_x2);
    want_dtype(p, x1, ONLY(DT_I8) | ONLY(DT_I4));
    want_same_dtype(p, x2, x1);
    if (is_given(call->x2_offset) && out->dtype != DT_I8)
        plan_refuse(p, "%s needs an int8 %s", call->x2_offset->name, out->name);
    if (dtype_in(out->dtype, INTEGERS)) {
        want_dtype(p, bias, ONLY(DT_I32));
        if (is_given(call->x1_scale))
            plan_refuse(p, "%s needs a floating %s", call->x1_scale->name, out->name);
    }
    int64_t shape[VIEW_MAX_RANK];
    want_shape(p, out, want_product_shape(p, x1, x2, shape), shape);
    view *sums = view_edit(p, out->dtype == DT_I32 ? out : temporary_like(p, DT_I32, out));
    if (!sums)
        return;
    sums->name = out->name;
    op_multiply(p, x1, x2, sums);
    if (bias && bias->dtype == DT_I32) {
        map_as(p, &formula_add, DT_I32, sums, sums, bias);
        bias = NULL;
    }
    if (out->dtype == DT_I32) {
        leave_untouched(p, call->x2_scale);
    } else if (!want_given(p, call->x2_scale, "the scale")) {
        return;
    } else if (out->dtype == DT_I8) {
        op_requantise(p, sums, call->x2_scale, if_given(call->x2_offset), out);
    } else {
        scale_sums(p, sums, call, bias);
    }
}

void op_uniform_scale_product(plan *p, const integer_product_arguments *given)
{
    integer_product_arguments call = *given;
    call.x2_scale = constant(p, call.deq_scale);
    want_rank(p, call.x2, call.x1->rank, call.x1->rank);
    want_size(p, call.bias, 0, size_at(call.x2, -1));
    op_integer_product(p, &call);
}

void op_padded_scale_product(plan *p, const integer_product_arguments *given)
{
    integer_product_arguments call = *given;
    int64_t columns = size_at(call.x2, call.transpose_x2 ? -2 : -1);
    want_size(p, call.bias, 0, columns);
    call.x2_scale = without_padding(p, call.x2_scale, columns);
    op_integer_product(p, &call);
}

void op_int4_product(plan *p, const integer_product_arguments *call)
{
    const view *out = call->out;
    const view *x = dense_input(p, as_int4(p, call->x1), DT_F32);
    bool is_split = call->x1->dtype == DT_I8;
    if (!is_split && (call->bias || call->x2_offset))
        plan_refuse(p, "%s is int4, which takes no bias or offset", call->x1->name);
    if (!want_given(p, call->x2_scale, "the scale"))
        return;
    want_dtype(p, call->x2_scale, ONLY(DT_I64) | ONLY(DT_U64));
    want_dtype(p, call->bias, ONLY(DT_F32));
    int64_t k = size_at(x, -1);
    int64_t groups = size_at(call->x2_scale, -2);
    int64_t group = want_scale_groups(p, call->x2_scale, k);
    if (is_split && !call->bias && (groups > 1 || call->x2_offset))
        want_given(p, call->bias, "the bias");
    if (call->x2_offset && groups > 1)
        plan_refuse(p, "%s needs one scale for each column", call->x2_offset->name);
    const view *sums = temporary_like(p, DT_F32, out);
    const view *shifted =
        call->bias ? mapped(p, &formula_subtract, x, constant(p, LOW_NIBBLE_SHIFT)) : x;
    op_multiplication(
        p, &(multiplication){.a = shifted,
                             .b = call->x2,
                             .out = sums,
                             .alpha = 1,
                             .addend = one_or_each(p, call->bias, size_at(out, -1), "columns"),
                             .beta = 1,
                             .scales = weight_factors(p, call->x2_scale, call->x2, group),
                             .group = group});
    if (call->x2_offset) {
        map_as(p, &formula_add_scaled, DT_F32, sums, sums, summed(p, x, AXIS(x->rank - 1)),
               one_or_each(p, call->x2_offset, size_at(out, -1), "columns"));
    }
    const view *rows = one_or_each(p, call->x1_scale, size_at(out, -2), "rows");
    map_as(p, &formula_multiply, DT_F32, out, sums,
           rows ? view_unsqueeze(p, rows, 1) : constant(p, 1));
}

int64_t want_scale_groups(plan *p, const view *scales, int64_t depth)
{
    int64_t groups = size_at(scales, -2);
    if (groups <= 1)
        return 0;
    if (depth % groups != 0) {
        plan_refuse(p, "the rows of %s must divide the weight's %" PRId64, describe(p, scales),
                    depth);
    } else if (depth / groups % GROUP_MULTIPLE != 0) {
        plan_refuse(p,
                    "a row of %s serves %" PRId64
                    " of the weight's, but only multiples of %d are implemented",
                    describe(p, scales), depth / groups, GROUP_MULTIPLE);
    }
    return depth / groups;
}

void op_pack_int4_weight(plan *p, const view *weight, const view *packed)
{
    const view *nibbles = as_int4(p, packed);
    want_same_shape(p, nibbles, weight);
    if (!is_blocked_format(packed->format)) {
        op_copy(p, weight, nibbles);
        return;
    }
    want_contiguous(p, packed);
    const view *panels = as_matrices(p, nibbles);
    const view *plain = dense_input(p, weight, DT_I4);
    if (!computing(p))
        return;
    int64_t width = panels->strides[panels->rank - 2];
    blocked_layout layout = nz_layout(4, width, plain->rank, plain->shape, plain->strides);
    blocked_pack(packed->data, plain->data, &layout);
}
