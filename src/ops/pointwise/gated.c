#include "ops/pointwise/gated.h"

#include "formulas/arithmetic.h"
#include "ops/pointwise/activation.h"

typedef struct halves {
    const view *gate;
    const view *linear;
} halves;

static halves halve(plan *p, const view *v, int64_t dim, bool gate_first)
{
    want_rank(p, v, 1, VIEW_MAX_RANK);
    int axis = want_axis(p, v, dim);
    const view *pair = view_split(p, v, axis, 2);
    return (halves){view_select(p, pair, axis, !gate_first),
                    view_select(p, pair, axis, gate_first)};
}

/* Writes the gradient of the linear half, and returns the halves of the output. */
static halves start_backward(plan *p, const view *grad, const view *self, const view *activated,
                             int64_t dim, bool gate_first, const view *out)
{
    want_same_shape(p, out, self);
    halves result = halve(p, out, dim, gate_first);
    want_same_shape(p, grad, result.linear);
    want_same_shape(p, activated, result.linear);
    op_map(p, &formula_multiply, result.linear, grad, activated);
    return result;
}

void op_glu(plan *p, const view *self, int64_t dim, const view *out)
{
    halves x = halve(p, self, dim, false);
    op_map(p, &formula_multiply, out, x.linear, mapped(p, &formula_sigmoid, x.gate));
}

void op_glu_backward(plan *p, const view *grad, const view *self, int64_t dim, const view *out)
{
    halves x = halve(p, self, dim, false);
    const view *activated = mapped(p, &formula_sigmoid, x.gate);
    halves result = start_backward(p, grad, self, activated, dim, false, out);
    op_map(p, &formula_sigmoid_backward, result.gate, mapped(p, &formula_multiply, grad, x.linear),
           activated);
}

void op_swiglu(plan *p, const view *self, int64_t dim, const view *out)
{
    halves x = halve(p, self, dim, true);
    op_map(p, &formula_silu_times, out, x.gate, x.linear);
}

void op_swiglu_backward(plan *p, const view *grad, const view *self, int64_t dim, const view *out)
{
    halves x = halve(p, self, dim, true);
    halves result = start_backward(p, grad, self, mapped(p, &formula_silu, x.gate), dim, true, out);
    op_map(p, &formula_silu_backward, result.gate, mapped(p, &formula_multiply, grad, x.linear),
           x.gate);
}

void op_geglu(plan *p, const view *self, int64_t dim, int64_t approximate, bool gate_first,
              const view *out, const view *activated)
{
    halves x = halve(p, self, dim, gate_first);
    const view *exact = mapped(p, gelu_form(approximate).forward, x.gate);
    want_same_shape(p, activated, x.gate);
    op_copy(p, exact, activated);
    op_map(p, &formula_multiply, out, exact, x.linear);
}

void op_geglu_backward(plan *p, const view *grad, const view *self, const view *activated,
                       int64_t dim, int64_t approximate, bool gate_first, const view *out)
{
    halves x = halve(p, self, dim, gate_first);
    halves result = start_backward(p, grad, self, activated, dim, gate_first, out);
    op_map(p, gelu_form(approximate).backward, result.gate,
           mapped(p, &formula_multiply, grad, x.linear), x.gate);
}

void op_fatrelu_mul(plan *p, const view *self, const view *threshold, const view *out)
{
    halves x = halve(p, self, -1, true);
    const view *gate =
        mapped(p, &formula_threshold, x.gate, scalar_in(p, threshold, 0), constant(p, 0));
    op_map(p, &formula_multiply, out, gate, x.linear);
}
