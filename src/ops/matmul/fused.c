#include "ops/matmul/fused.h"

#include "formulas/activation.h"
#include "formulas/arithmetic.h"

enum {
    FEW_ROWS = 64,
    IDENTITY_SIZE = 32,
};

/* Checks `out` against x1 @ x2, and returns room for that in float32. */
static const view *sums_for(plan *p, const view *x1, const view *x2, const view *out)
{
    int64_t shape[VIEW_MAX_RANK];
    want_shape(p, out, want_product_shape(p, x1, x2, shape), shape);
    return temporary_like(p, DT_F32, out);
}

void op_linear_gelu(plan *p, const view *x, const view *weight, const view *bias, const view *out)
{
    const view *columns = transposed_if(p, weight, true);
    const view *sums = sums_for(p, x, columns, out);
    want_shape(p, bias, 1, weight->shape);
    op_multiply_add(p, x, columns, 1, bias, 1, sums);
    op_map(p, &formula_gelu_tanh, out, sums);
}

void op_integer_product_gelu(plan *p, const integer_product_arguments *given)
{
    integer_product_arguments call = *given;
    bool is_exact = want_choice(p, "fusedOpType", call.fused_op_type, "gelu_tanh|gelu_erf");
    bool has_bfloat = call.x2_scale->dtype == DT_BF16 || (call.bias && call.bias->dtype == DT_BF16);
    infer_dtype(p, call.out, has_bfloat ? DT_BF16 : DT_F16);
    p->refusal_status = ACLNN_ERR_PARAM_NULLPTR;
    const view *reserved[] = {call.y_scale, call.x1_offset, call.x2_offset, call.y_offset, call.x3};
    for (int i = 0; i < 5; i++)
        want_reserved(p, reserved[i]);
    p->refusal_status = ACLNN_ERR_PARAM_INVALID;
    want_integer_product(p, &call);
    call.out = sums_for(p, as_int4(p, call.x1), as_int4(p, call.x2), call.out);
    op_integer_product(p, &call);
    op_map(p, is_exact ? &formula_gelu : &formula_gelu_tanh, given->out, call.out);
}

void op_summed_integer_product(plan *p, const integer_product_arguments *call)
{
    const view *reserved[] = {call->y_scale, call->x1_offset, call->x2_offset, call->y_offset,
                              call->bias};
    for (int i = 0; i < 5; i++)
        want_reserved(p, reserved[i]);
    if (call->x2->format != FORMAT_FRACTAL_NZ)
        plan_refuse(p, "%s must be FRACTAL_NZ", describe(p, call->x2));
    const view *x2 = as_matrices(p, call->x2);
    want_shape(p, x2, 3, (int64_t[]){size_at(call->x1, 0), size_at(call->x1, 2), size_at(x2, 2)});
    want_shape(p, call->x1_scale, 2, call->x1->shape);
    want_shape(p, call->x2_scale, 1, &x2->shape[2]);
    want_shape(p, call->out, 2, (int64_t[]){size_at(call->x1, 1), size_at(x2, 2)});
    const view *sums = temporary_like(p, DT_I32, call->out);
    const view *total = temporary_like(p, DT_F32, call->out);
    op_fill(p, 0, total);
    for (int64_t i = 0; computing(p) && i < x2->shape[0]; i++) {
        arena mark = p->memory;
        const view *rows = view_unsqueeze(p, view_select(p, call->x1_scale, 0, i), 1);
        op_multiply(p, view_select(p, call->x1, 0, i), view_select(p, x2, 0, i), sums);
        map_as(p, &formula_add_scaled, DT_F32, total, total, sums, rows);
        plan_rewind(p, mark);
    }
    map_as(p, &formula_multiply, DT_F32, call->out, total, call->x2_scale);
}

void op_requantised_product(plan *p, const integer_product_arguments *call)
{
    const view *x1 = transposed_if(p, call->x1, call->transpose_x1);
    const view *x2 = transposed_if(p, call->x2, call->transpose_x2);
    const view *scales = call->x2_scale;
    int64_t columns = size_at(x2, -1);
    want_rank(p, x2, x1->rank, x1->rank);
    want_shape(p, call->bias, 1, &columns);
    const view *sums = sums_for(p, x1, x2, call->out);
    op_multiply_add(p, x1, x2, 1, call->bias, 1, sums);
    op_requantise(p, sums,
                  element_count(scales) == 1 ? scales : without_padding(p, scales, columns), NULL,
                  call->out);
}

static const view *restored_for_few_rows(plan *p, const early_weight_arguments *call,
                                         const view *x2)
{
    if (!call->diagonal_matrix || !call->deq_offset || !call->deq_scale) {
        plan_refuse(p, "with at most %d rows, diagonalMatrix, deqOffset and deqScale are needed",
                    FEW_ROWS);
        return x2;
    }
    /* The cube multiplies by this identity only to have its output stage convert the weight. */
    want_shape(p, call->diagonal_matrix, 2, (int64_t[]){IDENTITY_SIZE, IDENTITY_SIZE});
    leave_untouched(p, call->add_offset);
    leave_untouched(p, call->mul_scale);
    const view *weight = temporary_like(p, DT_F32, x2);
    map_as(p, &formula_add, DT_F32, weight, x2, flattened(p, call->deq_offset));
    map_as(p, &formula_multiply, DT_F32, weight, weight,
           unpacked_scales(p, flattened(p, call->deq_scale)));
    return weight;
}

static const view *restored_for_many_rows(plan *p, const early_weight_arguments *call)
{
    leave_untouched(p, call->diagonal_matrix);
    leave_untouched(p, call->deq_offset);
    leave_untouched(p, call->deq_scale);
    const view *weight = temporary_like(p, DT_F32, call->x2);
    map_as(p, &formula_affine, DT_F32, weight, call->x2, constant(p, call->antiquant_scale),
           constant(p, call->antiquant_offset * call->antiquant_scale));
    if (call->add_offset)
        op_map(p, &formula_add, weight, weight, call->add_offset);
    if (call->mul_scale)
        op_map(p, &formula_multiply, weight, weight, call->mul_scale);
    return transposed_if(p, weight, call->transpose_x2);
}

void op_early_weight_product(plan *p, const early_weight_arguments *call)
{
    const view *x1 = transposed_if(p, call->x1, call->transpose_x1);
    const view *weight =
        size_at(x1, -2) > FEW_ROWS
            ? restored_for_many_rows(p, call)
            : restored_for_few_rows(p, call, transposed_if(p, call->x2, call->transpose_x2));
    op_multiply_add(p, x1, weight, 1, call->bias, 1, call->out);
}
