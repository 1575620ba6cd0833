#include "ops/norm/normalise.h"

#include "formulas/norm.h"
#include "ops/norm/real/rows.h"
#include "ops/reduce/terms.h"

static const view *spread_over(plan *p, const view *v, const view *x)
{
    return view_expand(p, v, x->rank, x->shape);
}

static const view *one_per_line(plan *p, const view *v, const view *x, axis_set axes, unsigned use)
{
    int64_t shape[VIEW_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        shape[axis] = axes & AXIS(axis) ? 1 : x->shape[axis];
    if (use == USE_READ)
        return reshaped_input(p, v, x->rank, shape);
    infer_shape(p, v, x->rank, shape);
    return is_given(v) ? reshaped_output(p, v, x->rank, shape) : NULL;
}

void op_normalise(plan *p, const view *x, axis_set axes, const view *gamma, const view *beta,
                  double epsilon, bool centres, const view *y, norm_statistics statistics)
{
    dtype wide = wide_float(x);
    want_same_shape(p, y, x);
    line_job job = {.axes = axes,
                    .body = REAL_PICK(normalise_line, dtype_lane(wide)),
                    .settings = &(norm_settings){epsilon, centres},
                    .blockwise = NORMALISE_BLOCKWISE,
                    .operands = {{x, wide, USE_READ},
                                 {spread_over(p, gamma, x), wide, USE_READ},
                                 {spread_over(p, beta, x), wide, USE_READ},
                                 {y, wide, USE_WRITE}}};
    const view *wanted[] = {statistics.mean, statistics.rstd, statistics.variance};
    line_operand *found = &job.operands[4];
    for (int i = 0; i < 3; i++)
        found[i] = (line_operand){one_per_line(p, wanted[i], x, axes, USE_WRITE), wide, USE_WRITE};
    each_line(p, &job);
    for (int i = 0; i < 3; i++) {
        if (found[i].v && !found[i].v->source)
            copy_reshaped(p, found[i].v, wanted[i]);
    }
}

void op_normalise_backward(plan *p, const view *grad, const view *x, axis_set axes,
                           const view *gamma, norm_statistics saved, norm_gradients out)
{
    dtype wide = wide_float(x);
    want_same_shape(p, grad, x);
    want_same_shape(p, out.x, x);
    const view *mean = one_per_line(p, saved.mean, x, axes, USE_READ);
    const view *rstd = one_per_line(p, saved.rstd, x, axes, USE_READ);
    if (out.gamma) {
        const view *centre = mean ? mean : constant(p, 0);
        op_sum_terms_to(p, (term_list){&formula_gamma_gradient, {grad, x, centre, rstd}},
                        out.gamma);
    }
    if (out.beta)
        op_sum_terms_to(p, (term_list){NULL, {grad}}, out.beta);
    if (!out.x)
        return;
    each_line(p, &(line_job){.axes = axes,
                             .body = REAL_PICK(normalise_backward_line, dtype_lane(wide)),
                             .blockwise = NORMALISE_BACKWARD_BLOCKWISE,
                             .operands = {{grad, wide, USE_READ},
                                          {x, wide, USE_READ},
                                          {spread_over(p, gamma, x), wide, USE_READ},
                                          {mean, wide, USE_READ},
                                          {rstd, wide, USE_READ},
                                          {out.x, wide, USE_WRITE}}});
}

norm_gradients want_gradients(plan *p, const bool mask[3], norm_gradients offered)
{
    static const char *const names[] = {"the output for the input's gradient",
                                        "the output for the weight's gradient",
                                        "the output for the bias's gradient"};
    const view *outputs[] = {offered.x, offered.gamma, offered.beta};
    for (int i = 0; i < 3; i++) {
        if (mask[i]) {
            want_given(p, outputs[i], names[i]);
            continue;
        }
        leave_untouched(p, outputs[i]);
        outputs[i] = NULL;
    }
    return (norm_gradients){outputs[0], outputs[1], outputs[2]};
}
