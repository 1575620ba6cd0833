#include "ops/reduce/distance.h"

#include <math.h>

#include "formulas/division.h"
#include "formulas/logic.h"
#include "formulas/sign.h"
#include "formulas/statistics.h"
#include "ops/primitives/ignored.h"
#include "ops/reduce/terms.h"

const view *vector_norm(plan *p, const view *self, double order, axis_set axes)
{
    if (dtype_in(self->dtype, COMPLEXES))
        self = dense_input(p, mapped(p, &formula_abs, self), DT_F64);
    if (order == 2)
        return mapped(p, &formula_sqrt,
                      summed_terms(p, (term_list){&formula_square, {self}}, axes));
    if (order == 1)
        return summed_terms(p, (term_list){&formula_abs, {self}}, axes);
    if (order == 0)
        return summed_terms(p, (term_list){&formula_not_equal, {self, constant(p, 0)}}, axes);
    if (order == INFINITY)
        return reduced_terms(p, &formula_maximum, 0, (term_list){&formula_abs, {self}}, axes);
    if (order == -INFINITY)
        return reduced_terms(p, &formula_minimum, INFINITY, (term_list){&formula_abs, {self}},
                             axes);
    const view *total =
        summed_terms(p, (term_list){&formula_power_of_magnitude, {self, constant(p, order)}}, axes);
    return mapped(p, &formula_power, total, constant(p, 1 / order));
}

void op_vector_norm(plan *p, const view *self, double order, reduction over, const view *out)
{
    infer_dtype(p, out, real_part_of(self->dtype));
    /* An empty input gives 0, whatever the order. */
    op_copy(p, is_given(self) ? vector_norm(p, self, order, over.axes) : constant(p, 0),
            want_reduced(p, out, self, over.axes, over.keeps));
}

void op_member_norm(plan *p, const view *self, double order, const view *out)
{
    double taken = trunc(order) == 1 ? 1 : 2;
    if (taken != order)
        warn_ignored(
            p, plan_text(p, "scalar is %g, but a 910B takes the norm of order %g", order, taken));
    infer_shape(p, out, 0, NULL);
    want_elements(p, out, 1);
    copy_reshaped(p, vector_norm(p, self, taken, axes_from(self, 0)), out);
}

void op_renorm(plan *p, const view *self, double order, int64_t dim, double limit, const view *out)
{
    axis_set others = axes_from(self, 0) & ~AXIS(want_axis(p, self, dim));
    op_map(p, &formula_limit_norm, out, self, vector_norm(p, self, order, others),
           constant(p, limit));
}

/* From one row to each of several, as a column. A row at a time keeps the temporaries small. */
static const view *gaps_from_row(plan *p, const view *rows, int64_t row, const view *others)
{
    return mapped(p, &formula_subtract, view_narrow(p, rows, rows->rank - 2, row, 1), others);
}

/* Unlike a norm of order 0, a distance keeps NaN. */
static const view *distance_of(plan *p, const view *gaps, double order, axis_set axes)
{
    return order == 0 ? summed_terms(p, (term_list){&formula_one_for_nonzero, {gaps}}, axes)
                      : vector_norm(p, gaps, order, axes);
}

static const view *row_as_column(plan *p, const view *matrix, int64_t row)
{
    int last = matrix->rank - 1;
    return view_transpose(p, view_narrow(p, matrix, last - 1, row, 1), last - 1, last);
}

void op_pdist(plan *p, const view *self, double order, const view *out)
{
    int64_t rows = size_at(self, 0);
    want_shape(p, out, 1, (int64_t[]){rows * (rows - 1) / 2});
    for (int64_t row = 0, done = 0; computing(p) && row < rows - 1; row++) {
        arena mark = p->memory;
        int64_t later = rows - row - 1;
        const view *gaps = gaps_from_row(p, self, row, view_narrow(p, self, 0, row + 1, later));
        copy_reshaped(p, distance_of(p, gaps, order, AXIS(1)), view_narrow(p, out, 0, done, later));
        done += later;
        plan_rewind(p, mark);
    }
}

static void want_distances(plan *p, const view *first, const view *second, const view *distances)
{
    want_size(p, second, -1, size_at(first, -1));
    view *batches[] = {view_edit(p, first), view_edit(p, second)};
    if (refused(p))
        return;
    batches[0]->rank -= 2;
    batches[1]->rank -= 2;
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_broadcast(p, 2, (const view *[]){batches[0], batches[1]}, shape);
    shape[rank++] = size_at(first, -2);
    shape[rank++] = size_at(second, -2);
    want_shape(p, distances, rank, shape);
}

void op_cdist(plan *p, const view *first, const view *second, double order, int64_t method,
              const view *out)
{
    if (fabs(order - 2) < 1e-6 && method != 2)
        plan_refuse(p, "compute_mode is %" PRId64 ", but must be 2 when p is 2", method);
    want_distances(p, first, second, out);
    for (int64_t row = 0; computing(p) && row < size_at(first, -2); row++) {
        arena mark = p->memory;
        const view *gaps = gaps_from_row(p, first, row, second);
        op_copy(p, distance_of(p, gaps, order, AXIS(out->rank - 1)), row_as_column(p, out, row));
        plan_rewind(p, mark);
    }
}

void op_cdist_backward(plan *p, const view *grad, const view *first, const view *second,
                       const view *distances, double order, const view *out)
{
    order = order == -1 ? INFINITY : order;
    want_rank(p, second, first->rank, first->rank);
    want_distances(p, first, second, distances);
    want_same_shape(p, grad, distances);
    want_same_shape(p, out, first);
    for (int64_t row = 0; computing(p) && row < size_at(first, -2); row++) {
        arena mark = p->memory;
        const view *gaps = gaps_from_row(p, first, row, second);
        const view *terms = mapped(p, &formula_distance_gradient, row_as_column(p, grad, row), gaps,
                                   row_as_column(p, distances, row), constant(p, order));
        op_sum_to(p, terms, view_narrow(p, out, out->rank - 2, row, 1));
        plan_rewind(p, mark);
    }
}
