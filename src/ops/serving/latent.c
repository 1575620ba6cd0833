#include "ops/serving/latent.h"

#include "formulas/arithmetic.h"
#include "ops/matmul/multiply.h"
#include "ops/norm/normalise.h"
#include "ops/quant/quantise.h"
#include "ops/serving/pages.h"

const view *weight_matrix(plan *p, const view *weight, int64_t rows, int64_t columns)
{
    const int64_t shape[] = {rows, columns};
    if (weight->format != FORMAT_FRACTAL_NZ || weight->rank == 2)
        want_shape(p, weight, 2, shape);
    if (weight->format != FORMAT_FRACTAL_NZ)
        return weight;
    want_elements(p, weight, rows * columns);
    want_contiguous(p, weight);
    return nz_matrices(p, weight, 2, shape, PANEL_BYTES / dtype_size(weight->dtype));
}

const view *rms_normed(plan *p, const view *x, const view *gamma, double epsilon)
{
    const view *normed = temporary_like(p, DT_F32, x);
    if (!refused(p))
        op_normalise(p, x, AXIS(x->rank - 1), gamma, NULL, epsilon, false, normed,
                     (norm_statistics){0});
    return normed;
}

activations quantised_rows(plan *p, const view *x)
{
    if (refused(p))
        return (activations){x, x};
    activations rows = {temporary_like(p, DT_I8, x),
                        temporary_reduced(p, DT_F32, x, AXIS(x->rank - 1))};
    op_quantise_rows(p, x, rows.values, rows.scales, NULL);
    return rows;
}

const view *scaled_sums(plan *p, const view *sums, const view *bias, const view *column_scales,
                        const view *row_scales)
{
    const view *values = temporary_like(p, DT_F32, sums);
    if (refused(p))
        return values;
    op_dequantise(p, sums, flattened(p, column_scales), bias ? flattened(p, bias) : NULL, values);
    if (row_scales)
        op_map(p, &formula_multiply, values, values,
               view_unsqueeze(p, flattened(p, row_scales), 1));
    return values;
}

const view *projected(plan *p, activations x, const view *weight, const view *bias,
                      const view *column_scales)
{
    bool is_integer = weight->dtype == DT_I8;
    const view *sums = temporary(p, is_integer ? DT_I32 : DT_F32, 2,
                                 (int64_t[]){size_at(x.values, 0), size_at(weight, 1)});
    op_multiply(p, x.values, weight, sums);
    return is_integer ? scaled_sums(p, sums, bias, column_scales, x.scales) : sums;
}

const view *absorbed(plan *p, const view *queries, const view *weights)
{
    const view *latents = temporary(
        p, DT_F32, 3, (int64_t[]){size_at(queries, 0), size_at(queries, 1), LATENT_WIDTH});
    const view *heads = view_narrow(p, queries, 2, 0, size_at(weights, 1));
    op_multiply(p, view_transpose(p, heads, 0, 1), weights, view_transpose(p, latents, 0, 1));
    return latents;
}
