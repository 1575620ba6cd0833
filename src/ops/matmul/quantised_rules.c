#include "ops/matmul/quantised_rules.h"

#include "ops/matmul/scaled_groups.h"

enum {
    LONGEST_AXIS = 65535,
    INT4_PANEL = 64,
};

void want_reserved(plan *p, const view *v)
{
    if (is_given(v))
        plan_refuse(p, "%s is given, but must be null in this call", describe(p, v));
}

/* The axis of a matrix whose elements are next to each other. */
static int inner_axis(const view *v)
{
    bool is_transposed =
        v->rank >= 2 && v->strides[v->rank - 2] == 1 && v->strides[v->rank - 1] > 1;
    return is_transposed ? -2 : -1;
}

static void want_whole_bytes(plan *p, const view *v)
{
    if (v->dtype == DT_I4 && size_at(v, inner_axis(v)) % 2 != 0)
        plan_refuse(p, "%s is int4, so its inner size must be even", describe(p, v));
}

static void want_nz_weight(plan *p, const weight_product_arguments *call, const view *weight)
{
    int64_t group = call->antiquant_group_size;
    bool is_transposed = inner_axis(weight) == -2;
    want_reserved(p, call->quant_scale);
    if (group == 0) {
        want_elements(p, call->antiquant_scale, size_at(weight, -1));
        if (weight->dtype == DT_I4 && !is_transposed)
            plan_refuse(p, "%s is int4 in FRACTAL_NZ, so without groups it must be transposed",
                        describe(p, weight));
    } else if (weight->dtype != DT_I4 || is_transposed || (group != 64 && group != 128) ||
               size_at(weight, -2) % group != 0 || size_at(weight, -1) % INT4_PANEL != 0) {
        plan_refuse(p,
                    "%s is FRACTAL_NZ in groups of %" PRId64
                    ", but must then be int4, not transposed, "
                    "in whole groups of 64 or 128, with a multiple of 64 columns",
                    describe(p, weight), group);
    }
}

bool is_dense_transpose(const view *v)
{
    return v->strides[0] == 1 && v->strides[1] == v->shape[0] && element_count(v) > 1;
}

/* The vendor's source wants y contiguous too, but llama.cpp writes a wide one in slices. */
static void want_dense_operands(plan *p, const weight_product_arguments *call)
{
    if (is_dense_transpose(call->x))
        want_range(p, "the number of rows of a transposed x", call->x->shape[0], 1, LONGEST_AXIS);
    else
        want_contiguous(p, call->x);
    if (is_dense_transpose(call->weight))
        return;
    if (!is_blocked_format(call->weight->format))
        want_contiguous(p, call->weight);
    want_contiguous(p, call->antiquant_scale);
    want_contiguous(p, call->antiquant_offset);
}

void op_weight_quant_matmul(plan *p, const weight_product_arguments *call)
{
    const view *weight = as_int4(p, call->weight);
    const view *offset = if_given(call->antiquant_offset);
    want_dense_operands(p, call);
    want_range(p, "the weight's columns", size_at(weight, -1), 1, LONGEST_AXIS);
    want_whole_bytes(p, weight);
    if (is_packed_scale(call->antiquant_scale)) {
        want_dtype(p, call->x, ONLY(DT_F16));
        want_dtype(p, weight, ONLY(DT_I8));
        want_dtype(p, offset, ONLY(DT_I32));
        want_reserved(p, call->quant_scale);
    } else {
        want_same_dtype(p, offset, call->antiquant_scale);
    }
    want_same_shape(p, offset, call->antiquant_scale);
    if (is_given(call->quant_scale))
        want_same_shape(p, if_given(call->quant_offset), call->quant_scale);
    want_dtype(p, if_given(call->bias), ONLY(call->x->dtype == DT_F16 ? DT_F16 : DT_F32));
    want_elements(p, if_given(call->bias), size_at(weight, -1));
    if (is_blocked_format(weight->format))
        want_nz_weight(p, call, weight);
    op_weight_product(p, call);
}

/* int8, as in torch-npu, where the other operands allow it. */
static dtype usual_result(const integer_product_arguments *call)
{
    bool has_rows = is_given(call->x1_scale);
    if (is_packed_scale(call->x2_scale))
        return call->x1->dtype == DT_I8 && !has_rows ? DT_I8 : DT_F16;
    bool has_bfloat =
        call->x2_scale->dtype == DT_BF16 || (is_given(call->bias) && call->bias->dtype == DT_BF16);
    return has_bfloat || !has_rows ? DT_BF16 : DT_F16;
}

static void want_types(plan *p, const integer_product_arguments *call)
{
    const view *bias = if_given(call->bias);
    bool has_rows = is_given(call->x1_scale);
    dtype type = call->out->dtype;
    if (type == DT_I8 || (type == DT_F16 && !has_rows)) {
        if (!is_packed_scale(call->x2_scale)) {
            plan_refuse(p,
                        "%s is %s, but for this %s %s it must be packed by aclnnTransQuantParamV2",
                        call->x2_scale->name, dtype_name(call->x2_scale->dtype), dtype_name(type),
                        call->out->name);
        }
        want_dtype(p, bias, ONLY(DT_I32));
    } else {
        want_dtype(p, call->x2_scale, ONLY(DT_F32) | ONLY(type == DT_F16 ? DT_U64 : DT_BF16));
        want_dtype(p, bias, ONLY(DT_I32) | ONLY(DT_F32) | ONLY(type));
    }
    if (call->x1->dtype != DT_I8)
        want_dtype(p, call->out, has_rows ? HALVES : ONLY(DT_F16));
}

/* A vector, or a row for each matrix of a batch with one axis. */
static void want_bias(plan *p, const view *bias, const view *x1, const view *x2)
{
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_product_shape(p, x1, x2, shape);
    if (!bias || refused(p))
        return;
    if (bias->rank == 3 && rank == 3 && x1->dtype == DT_I8)
        want_shape(p, bias, 3, (int64_t[]){shape[0], 1, shape[2]});
    else
        want_shape(p, bias, 1, &shape[rank - 1]);
}

void want_integer_product(plan *p, const integer_product_arguments *call)
{
    const view *stored[] = {as_int4(p, call->x1), as_int4(p, call->x2)};
    const view *x1 = transposed_if(p, stored[0], call->transpose_x1);
    const view *x2 = transposed_if(p, stored[1], call->transpose_x2);
    want_reserved(p, call->y_scale);
    want_reserved(p, call->x1_offset);
    want_reserved(p, call->y_offset);
    want_types(p, call);
    want_rank(p, call->x2_scale, 1, 1);
    want_rank(p, if_given(call->x2_offset), 1, 1);
    want_shape(p, if_given(call->x1_scale), 1, (int64_t[]){size_at(x1, -2)});
    want_bias(p, if_given(call->bias), x1, x2);
    if (x1->dtype == DT_I4) {
        want_range(p, "with int4, transposeX1", call->transpose_x1, 0, 0);
        want_rank(p, x2, 2, 2);
    }
    bool may_be_long =
        x1->dtype == DT_I8 && is_given(call->x1_scale) && !is_packed_scale(call->x2_scale);
    for (int i = 0; i < 2; i++) {
        want_whole_bytes(p, stored[i]);
        if (!may_be_long && size_at(stored[i], inner_axis(stored[i])) > LONGEST_AXIS)
            plan_refuse(p, "the inner size of %s must be at most %d", describe(p, stored[i]),
                        LONGEST_AXIS);
    }
}

void op_quant_matmul(plan *p, const integer_product_arguments *given)
{
    integer_product_arguments call = *given;
    bool is_int8 = call.x1->dtype == DT_I8;
    bool is_mixed = is_int8 && call.x2->dtype != DT_I8;
    if (is_mixed ||
        (call.x2_scale->rank == 2 && is_given(call.x1_scale) && call.x1_scale->rank == 2)) {
        want_reserved(p, call.y_scale);
        want_reserved(p, call.x1_offset);
        op_scaled_groups_product(p, &call);
        return;
    }
    infer_dtype(p, call.out, usual_result(&call));
    want_range(p, "with scales of rank 1, groupSize", call.group_size, 0, 0);
    want_integer_product(p, &call);
    /* The product of two matrices may also be [m, 1, n]. */
    if (call.x1->rank == 2 && call.x2->rank == 2 && call.out->rank == 3 && call.out->shape[1] == 1)
        call.out = view_select(p, call.out, 1, 0);
    op_integer_product(p, &call);
}
