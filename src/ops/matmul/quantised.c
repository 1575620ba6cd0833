#include "ops/matmul/quantised.h"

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

static const view *if_given(const view *v)
{
    return is_given(v) ? v : NULL;
}

void want_absent(plan *p, const view *v)
{
    if (is_given(v))
        plan_refuse(p, "%s is not implemented, so it must be null", describe(p, v));
}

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

static void requantise(plan *p, const view *sums, const view *scale, const view *offset,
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
        want_shape(p, v, 2, (int64_t[]){(k + group - 1) / group, n});
    else
        v = one_or_each(p, v, n, "columns");
    v = unpacked_scales(p, v);
    return v && v->dtype == DT_I32 ? dense_input(p, v, DT_F32) : v;
}

void op_weight_product(plan *p, weight_product terms)
{
    const view *weight = as_int4(p, terms.weight);
    const view *out = terms.out;
    const view *out_scale = if_given(terms.out_scale);
    want_rank(p, terms.x, 2, 2);
    want_rank(p, weight, 2, 2);
    if (terms.group < 0 || terms.group % GROUP_MULTIPLE != 0 || terms.group > size_at(weight, -2)) {
        plan_refuse(p, "the group size is %" PRId64 ", but must be a multiple of %d within %s",
                    terms.group, GROUP_MULTIPLE, describe(p, weight));
    }
    if (out_scale)
        want_dtype(p, out, ONLY(DT_I8));
    else if (is_given(terms.out_offset))
        plan_refuse(p, "%s is given without a scale", terms.out_offset->name);
    else
        want_same_dtype(p, out, terms.x);
    if (dtype_in(terms.scale->dtype, FLOATS))
        want_same_dtype(p, terms.scale, terms.x);
    if (refused(p))
        return;
    const view *sums = out_scale ? temporary_like(p, DT_F32, out) : out;
    op_multiplication(
        p, &(multiplication){
               .a = terms.x,
               .b = weight,
               .out = sums,
               .alpha = 1,
               .addend = one_or_each(p, if_given(terms.bias), size_at(weight, -1), "columns"),
               .beta = 1,
               .scales = weight_factors(p, terms.scale, weight, terms.group),
               .offsets = weight_factors(p, if_given(terms.offset), weight, terms.group),
               .group = terms.group});
    if (out_scale)
        requantise(p, sums, out_scale, if_given(terms.out_offset), out);
}

static void scale_sums(plan *p, const view *sums, const integer_product *terms, const view *shift)
{
    const view *out = terms->out;
    const view *columns = one_or_each(p, terms->column_scale, size_at(out, -1), "columns");
    const view *rows = one_or_each(p, if_given(terms->row_scale), size_at(out, -2), "rows");
    map_as(p, &formula_scale_sums, DT_F32, out, sums, unpacked_scales(p, columns),
           rows ? view_unsqueeze(p, rows, 1) : constant(p, 1), shift ? shift : constant(p, 0));
}

void op_integer_product(plan *p, integer_product terms)
{
    const view *out = terms.out;
    const view *bias = if_given(terms.bias);
    const view *x1 = transposed_if(p, as_int4(p, terms.x1), terms.transposes_x1);
    const view *x2 = transposed_if(p, as_int4(p, terms.x2), terms.transposes_x2);
    want_dtype(p, x1, ONLY(DT_I8) | ONLY(DT_I4));
    if (x2->dtype != x1->dtype) {
        plan_refuse(p, "%s is %s and %s is %s, which is not implemented", name_of(p, x1),
                    dtype_name(x1->dtype), name_of(p, x2), dtype_name(x2->dtype));
    }
    if (is_given(terms.offset) && out->dtype != DT_I8)
        plan_refuse(p, "%s needs an int8 %s", terms.offset->name, out->name);
    if (dtype_in(out->dtype, INTEGERS)) {
        want_dtype(p, bias, ONLY(DT_I32));
        if (is_given(terms.row_scale))
            plan_refuse(p, "%s needs a floating %s", terms.row_scale->name, out->name);
    }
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
        leave_untouched(p, terms.column_scale);
    } else if (!want_given(p, terms.column_scale, "the scale")) {
        return;
    } else if (out->dtype == DT_I8) {
        requantise(p, sums, terms.column_scale, if_given(terms.offset), out);
    } else {
        scale_sums(p, sums, &terms, bias);
    }
}

void op_quant_matmul(plan *p, integer_product terms)
{
    const view *bias = if_given(terms.bias);
    bool has_rows = is_given(terms.row_scale);
    dtype type = terms.out->dtype;
    if (type == DT_I8 || (type == DT_F16 && !has_rows)) {
        if (!is_packed_scale(terms.column_scale)) {
            plan_refuse(p,
                        "%s is %s, but for this %s %s it must be packed by aclnnTransQuantParamV2",
                        terms.column_scale->name, dtype_name(terms.column_scale->dtype),
                        dtype_name(type), terms.out->name);
        }
        want_dtype(p, bias, ONLY(DT_I32));
    } else {
        want_dtype(p, terms.column_scale, ONLY(DT_F32) | ONLY(type == DT_F16 ? DT_U64 : DT_BF16));
        want_dtype(p, bias, ONLY(DT_I32) | ONLY(DT_F32) | ONLY(type));
    }
    if (terms.x1->dtype != DT_I8)
        want_dtype(p, terms.out, has_rows ? HALVES : ONLY(DT_F16));
    op_integer_product(p, terms);
}

void op_int4_product(plan *p, integer_product terms)
{
    const view *out = terms.out;
    const view *x = dense_input(p, as_int4(p, terms.x1), DT_F32);
    bool is_split = terms.x1->dtype == DT_I8;
    want_dtype(p, out, terms.offset ? ONLY(DT_F16) : HALVES);
    if (!is_split && (terms.bias || terms.offset))
        plan_refuse(p, "%s is int4, which takes no bias or offset", terms.x1->name);
    if (!want_given(p, terms.column_scale, "the scale"))
        return;
    want_dtype(p, terms.column_scale, ONLY(DT_I64) | ONLY(DT_U64));
    want_dtype(p, terms.bias, ONLY(DT_F32));
    int64_t k = size_at(x, -1);
    int64_t groups = size_at(terms.column_scale, -2);
    int64_t group = want_scale_groups(p, terms.column_scale, k);
    if (is_split && !terms.bias && (groups > 1 || terms.offset))
        want_given(p, terms.bias, "the bias");
    if (terms.offset && groups > 1)
        plan_refuse(p, "%s needs one scale for each column", terms.offset->name);
    const view *sums = temporary_like(p, DT_F32, out);
    const view *shifted =
        terms.bias ? mapped(p, &formula_subtract, x, constant(p, LOW_NIBBLE_SHIFT)) : x;
    op_multiplication(
        p, &(multiplication){.a = shifted,
                             .b = terms.x2,
                             .out = sums,
                             .alpha = 1,
                             .addend = one_or_each(p, terms.bias, size_at(out, -1), "columns"),
                             .beta = 1,
                             .scales = weight_factors(p, terms.column_scale, terms.x2, group),
                             .group = group});
    if (terms.offset) {
        map_as(p, &formula_add_scaled, DT_F32, sums, sums, summed(p, x, AXIS(x->rank - 1)),
               one_or_each(p, terms.offset, size_at(out, -1), "columns"));
    }
    const view *rows = one_or_each(p, terms.row_scale, size_at(out, -2), "rows");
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

void want_plain_scales(plan *p, const view *out_scale, const view *x1_offset,
                       const view *out_offset, int64_t group_size)
{
    want_absent(p, out_scale);
    want_absent(p, x1_offset);
    want_absent(p, out_offset);
    want_range(p, "groupSize", group_size, 0, 0);
}

const view *scales_for_columns(plan *p, const view *scales, const view *out)
{
    want_shape(p, scales, 1, (int64_t[]){(size_at(out, -1) + 15) / 16 * 16});
    return view_narrow(p, scales, 0, 0, size_at(out, -1));
}

void op_pack_int4_weight(plan *p, const view *weight, const view *packed)
{
    const view *nibbles = as_int4(p, packed);
    want_rank(p, weight, 2, 3);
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
