#include "ops/reduce/statistics.h"

#include <float.h>
#include <string.h>

#include "formulas/statistics.h"
#include "ops/reduce/terms.h"

reduction over_dims(plan *p, const view *self, const int_list *dims, bool keeps)
{
    return (reduction){want_axes(p, self, dims), keeps};
}

reduction over_dim(plan *p, const view *self, int64_t dim, bool keeps)
{
    return (reduction){AXIS(want_axis(p, self, dim)), keeps};
}

reduction over_all(const view *self)
{
    return (reduction){axes_from(self, 0), false};
}

reduction over_listed(plan *p, const view *self, const int_list *dims, bool keeps,
                      bool none_if_empty)
{
    bool none = none_if_empty && dims->count == 0;
    return (reduction){none ? 0 : want_axes(p, self, dims), keeps};
}

reduction exactly_into(plan *p, const view *out, const view *self, reduction over)
{
    if (is_open(p, out))
        return over;
    int rank = self->rank - (over.keeps ? 0 : __builtin_popcount(over.axes & axes_from(self, 0)));
    want_rank(p, out, rank, rank);
    return over;
}

void reduce_with(plan *p, reducer *function, const view *self, reduction over, const view *out)
{
    const view *kept = want_reduced(p, out, self, over.axes, over.keeps);
    if (!refused(p))
        function(p, self, over.axes, kept);
}

void reduce_as(plan *p, reducer *function, const view *self, reduction over, dtype type,
               const view *out)
{
    want_result_dtype(p, out, type);
    infer_widened(p, out, self, function == op_cast_mean ? DT_F32 : DT_I64);
    reduce_with(p, function, self, over, out);
}

/* Each element is cast to the type of `out` first, which shows unless that type holds it. */
static dtype first_cast(const view *self, const view *out)
{
    bool loses =
        dtype_in(out->dtype, HALVES) || dtype_promote(self->dtype, out->dtype) != out->dtype;
    return loses ? out->dtype : self->dtype;
}

static void reduce_elements(plan *p, term_reduction how, const view *self, const view *out)
{
    op_reduce_terms(p, how, (term_list){NULL, {self}}, out);
}

void op_cast_sum(plan *p, const view *self, axis_set axes, const view *out)
{
    if (first_cast(self, out) == self->dtype)
        op_sum(p, self, axes, out);
    else
        reduce_elements(p, (term_reduction){&formula_add, 0, out->dtype, out->dtype, axes}, self,
                        out);
}

void op_cast_mean(plan *p, const view *self, axis_set axes, const view *out)
{
    dtype cast = first_cast(self, out);
    dtype type = mean_dtype(cast, out->dtype);
    const view *total = temporary_reduced(p, type, self, axes);
    reduce_elements(p, (term_reduction){&formula_add, 0, cast, type, axes}, self, total);
    map_as(p, &formula_divide, type, out, total,
           constant_integer(p, element_count_over(self, axes)));
}

void op_mean_as(plan *p, const view *self, reduction over, dtype type, const view *out)
{
    bool converts = !p->is_inferring && type != out->dtype && type != DT_UNDEFINED &&
                    dtype_in(type, FLOATS | INTEGERS | COMPLEXES);
    const view *mean = converts ? temporary_like(p, type, out) : out;
    reduce_as(p, op_cast_mean, self, over, type, mean);
    want_castable(p, self->dtype, mean);
    want_castable(p, mean->dtype, out);
    op_copy(p, mean, out);
}

void op_product(plan *p, const view *self, axis_set axes, const view *out)
{
    term_reduction how = {&formula_multiply, 1, first_cast(self, out), out->dtype, axes};
    reduce_elements(p, how, self, out);
}

void op_all(plan *p, const view *self, axis_set axes, const view *out)
{
    reduce_elements(p, (term_reduction){&formula_minimum, 1, DT_BOOL, DT_F32, axes}, self, out);
}

void op_any(plan *p, const view *self, axis_set axes, const view *out)
{
    reduce_elements(p, (term_reduction){&formula_maximum, 0, DT_BOOL, DT_F32, axes}, self, out);
}

void op_nan_sum(plan *p, const view *self, axis_set axes, const view *out)
{
    want_castable(p, self->dtype, out);
    dtype cast = first_cast(self, out);
    if (!dtype_in(cast, FLOATS)) {
        op_cast_sum(p, self, axes, out);
        return;
    }
    op_reduce_terms(p, (term_reduction){&formula_add, 0, cast, wide_float(out), axes},
                    (term_list){&formula_zero_for_nan, {self}}, out);
}

void op_log_sum(plan *p, const view *self, axis_set axes, const view *out)
{
    /* The vendor fills in 0 for an empty input, and not the logarithm of it. */
    if (is_given(self))
        op_map(p, &formula_log, out, summed(p, self, axes));
    else
        op_fill(p, 0, out);
}

void op_log_sum_exp(plan *p, const view *self, axis_set axes, const view *out)
{
    const view *top = temporary_reduced(p, wide_float(self), self, axes);
    op_reduce(p, &formula_maximum, 0, top->dtype, self, axes, top);
    op_map(p, &formula_zero_for_infinity, top, top);
    const view *total = summed_terms(p, (term_list){&formula_exp_of_difference, {self, top}}, axes);
    op_map(p, &formula_add, out, mapped(p, &formula_log, total), top);
}

void op_min_and_max(plan *p, const view *self, reduction over, const view *min, const view *max)
{
    reduce_with(p, op_min, self, over, min);
    reduce_with(p, op_max, self, over, max);
}

/* Whether a float32 sum of squares may have overflowed, or lost its terms to underflow. */
static bool leaves_range(plan *p, const view *sums)
{
    const float *sum = (const float *)sums->data;
    int64_t count = computing(p) && sums->dtype == DT_F32 ? element_count(sums) : 0;
    for (int64_t i = 0; i < count; i++) {
        if (!(sum[i] >= 0x1p-100F && sum[i] <= FLT_MAX))
            return true;
    }
    return false;
}

void op_moments(plan *p, const view *self, reduction over, int64_t correction, bool takes_root,
                const view *spread, const view *mean)
{
    const view *centre = averaged(p, self, over.axes);
    const view *squares =
        summed_terms(p, (term_list){&formula_squared_difference, {self, centre}}, over.axes);
    if (self->dtype != DT_F16 && leaves_range(p, squares)) {
        centre = temporary_like(p, DT_F64, centre);
        op_mean(p, self, over.axes, centre);
        squares =
            summed_terms(p, (term_list){&formula_squared_difference, {self, centre}}, over.axes);
    }
    double freedom = (double)element_count_over(self, over.axes) - (double)correction;
    op_map(p, &formula_divide, squares, squares, constant(p, freedom > 0 ? freedom : 0));
    if (takes_root)
        op_map(p, &formula_sqrt, squares, squares);
    op_copy(p, squares, want_reduced(p, spread, self, over.axes, over.keeps));
    op_copy(p, centre, want_reduced(p, mean, self, over.axes, over.keeps));
}

void op_trace(plan *p, const view *self, const view *out)
{
    want_dtype(p, out, ONLY(dtype_in(self->dtype, INTEGRAL) ? DT_I64 : self->dtype));
    view *diagonal = view_edit(p, self);
    if (!diagonal)
        return;
    diagonal->rank = 1;
    diagonal->shape[0] = self->shape[0] < self->shape[1] ? self->shape[0] : self->shape[1];
    diagonal->strides[0] += self->strides[1];
    reduce_with(p, op_sum, diagonal, over_all(diagonal), out);
}

enum {
    COMPARISON_FAILED = 503
};

void op_compare_bits(plan *p, const view *first, const view *second, const view *out)
{
    want_same_shape(p, second, first);
    want_shape(p, out, 0, NULL);
    first = dense_input(p, first, first->dtype);
    second = dense_input(p, second, second->dtype);
    size_t bytes = (size_t)(element_count(first) * dtype_size(first->dtype));
    if (computing(p))
        op_fill(p, memcmp(first->data, second->data, bytes) == 0 ? 0 : COMPARISON_FAILED, out);
}
