#include "ops/reduce/terms.h"

#include "formulas/arithmetic.h"

enum {
    MAX_HELD_TERMS = 1 << 20,
    MAX_HELD_RESULTS = 1 << 16,
};

static int input_count(term_list terms)
{
    return terms.rule ? terms.rule->arity : 1;
}

const view *shape_of_terms(plan *p, term_list terms)
{
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_broadcast(p, input_count(terms), terms.inputs, shape);
    const view *first = terms.inputs[0];
    return refused(p) || has_shape(first, rank, shape) ? first : view_expand(p, first, rank, shape);
}

static int outermost_axis(const view *v)
{
    int found = 0;
    for (int axis = 1; axis < v->rank; axis++) {
        if (v->shape[found] == 1 || (v->shape[axis] > 1 && v->strides[axis] > v->strides[found]))
            found = axis;
    }
    return found;
}

/* A view that broadcasts along the axis is its own half. */
static const view *half_of(plan *p, const view *v, int axis, bool second)
{
    int64_t size = size_at(v, axis);
    if (size == 1)
        return v;
    return view_narrow(p, v, axis, second ? size / 2 : 0, second ? size - size / 2 : size / 2);
}

static term_list half_of_terms(plan *p, term_list terms, int rank, int axis, bool second)
{
    for (int i = 0; i < input_count(terms); i++) {
        if (terms.inputs[i]->rank > 0)
            terms.inputs[i] = half_of(p, view_with_rank(p, terms.inputs[i], rank), axis, second);
    }
    return terms;
}

static void reduce_whole(plan *p, term_reduction how, term_list terms, const view *out)
{
    const view *const *in = terms.inputs;
    const view *values = in[0]->dtype == how.cast ? in[0] : dense_input(p, in[0], how.cast);
    if (terms.rule)
        values = mapped(p, terms.rule, values, in[1], in[2], in[3]);
    op_reduce(p, how.rule, how.identity, how.type, values, how.axes, out);
}

static void reduce_halves(plan *p, term_reduction how, term_list terms, const view *model,
                          const view *out)
{
    /* Each half of a reduced axis needs a whole result, so a large one is cut up first. */
    int axis = outermost_axis(element_count(out) > MAX_HELD_RESULTS ? out : model);
    bool is_reduced = how.axes & AXIS(axis);
    dtype wide = lane_dtype(dtype_lane(how.type));
    const view *parts[2];
    for (int half = 0; half < 2; half++) {
        parts[half] = is_reduced ? temporary_like(p, wide, out) : half_of(p, out, axis, half);
        op_reduce_terms(p, how, half_of_terms(p, terms, model->rank, axis, half), parts[half]);
    }
    if (is_reduced)
        map_as(p, how.rule, wide, out, parts[0], parts[1]);
}

void op_reduce_terms(plan *p, term_reduction how, term_list terms, const view *out)
{
    arena mark = p->memory;
    const view *model = shape_of_terms(p, terms);
    bool makes_terms = terms.rule || model->dtype != how.cast;
    if (computing(p) && out && element_count(makes_terms ? model : out) > MAX_HELD_TERMS)
        reduce_halves(p, how, terms, model, out);
    else
        reduce_whole(p, how, terms, out);
    plan_rewind(p, mark);
}

static term_reduction in_wide_float(const formula *rule, double identity, term_list terms,
                                    axis_set axes)
{
    term_reduction how = {rule, identity, terms.inputs[0]->dtype, DT_F32, axes};
    for (int i = 0; i < input_count(terms); i++) {
        if (!terms.inputs[i]->is_scalar && terms.inputs[i]->dtype == DT_F64)
            how.type = DT_F64;
    }
    return how;
}

const view *reduced_terms(plan *p, const formula *rule, double identity, term_list terms,
                          axis_set axes)
{
    term_reduction how = in_wide_float(rule, identity, terms, axes);
    const view *result = temporary_reduced(p, how.type, shape_of_terms(p, terms), axes);
    op_reduce_terms(p, how, terms, result);
    return result;
}

const view *summed_terms(plan *p, term_list terms, axis_set axes)
{
    return reduced_terms(p, &formula_add, 0, terms, axes);
}

void op_sum_terms_to(plan *p, term_list terms, const view *out)
{
    if (refused(p))
        return;
    const view *model = shape_of_terms(p, terms);
    want_expandable(p, out, model);
    const view *kept = view_with_rank(p, out, model->rank);
    if (!kept || refused(p))
        return;
    axis_set axes = 0;
    for (int axis = 0; axis < model->rank; axis++)
        axes |= kept->shape[axis] == 1 ? AXIS(axis) : 0;
    op_reduce_terms(p, in_wide_float(&formula_add, 0, terms, axes), terms, kept);
}
