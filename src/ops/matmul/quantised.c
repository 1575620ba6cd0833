#include "ops/matmul/quantised.h"

#include "formulas/arithmetic.h"
#include "formulas/quantised_product.h"
#include "kernels/blocked.h"

enum {
    GROUP_MULTIPLE = 32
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

static void requantise(plan *p, const view *sums, const view *scale, const view *offset,
                       const view *out)
{
    scale = one_or_each(p, scale, size_at(out, -1), "columns");
    offset = one_or_each(p, offset, size_at(out, -1), "columns");
    map_as(p, &formula_requantise_sums, DT_F32, out, sums, unpacked_scales(p, scale),
           offset ? offset : unpacked_offsets(p, scale));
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
    const view *offset = one_or_each(p, if_given(terms->offset), size_at(out, -1), "columns");
    if (rows && offset)
        plan_refuse(p, "%s and %s cannot both be given", rows->name, offset->name);
    if (offset && shift)
        shift = mapped(p, &formula_add, shift, offset);
    else if (!shift)
        shift = offset ? offset : constant(p, 0);
    map_as(p, &formula_scale_sums, DT_F32, out, sums, unpacked_scales(p, columns),
           rows ? view_unsqueeze(p, rows, 1) : constant(p, 1), shift);
}

void op_integer_product(plan *p, integer_product terms)
{
    const view *out = terms.out;
    const view *bias = if_given(terms.bias);
    const view *x1 = transposed_if(p, as_int4(p, terms.x1), terms.transposes_x1);
    const view *x2 = transposed_if(p, as_int4(p, terms.x2), terms.transposes_x2);
    want_dtype(p, x1, ONLY(DT_I8) | ONLY(DT_I4));
    want_dtype(p, x2, ONLY(DT_I8) | ONLY(DT_I4));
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
        want_absent(p, terms.offset);
        leave_untouched(p, terms.column_scale);
    } else if (!want_given(p, terms.column_scale, "the scale")) {
        return;
    } else if (out->dtype == DT_I8) {
        requantise(p, sums, terms.column_scale, if_given(terms.offset), out);
    } else {
        scale_sums(p, sums, &terms, bias);
    }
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
