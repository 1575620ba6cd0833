#include "ops/recurrent/fused_cell.h"

#include "formulas/activation.h"
#include "formulas/arithmetic.h"
#include "formulas/elementary.h"
#include "ops/reduce/reduce.h"

enum {
    INPUT,
    FORGET,
    CANDIDATE,
    OUTPUT,
    GATES
};

static const view *gate_of(plan *p, const view *gates, int which)
{
    return view_select(p, view_split(p, gates, 1, GATES), 1, which);
}

void op_lstm_cell(plan *p, const fused_cell_arguments *call)
{
    const int64_t shape[] = {size_at(call->cx, 0), GATES * size_at(call->cx, 1)};
    if (call->input_bias || call->hidden_bias) {
        want_given(p, call->input_bias, "with one bias, inputBiasOptional");
        want_given(p, call->hidden_bias, "with one bias, hiddenBiasOptional");
    }
    want_shape(p, call->input_gates, 2, shape);
    want_shape(p, call->hidden_gates, 2, shape);
    want_shape(p, call->input_bias, 1, shape + 1);
    want_shape(p, call->hidden_bias, 1, shape + 1);
    want_same_shape(p, call->hy_out, call->cx);
    want_same_shape(p, call->cy_out, call->cx);
    want_shape(p, call->storage_out, 2, shape);
    if (!computing(p))
        return;
    const view *gates = mapped(p, &formula_add, call->input_gates, call->hidden_gates);
    if (call->input_bias) {
        op_map(p, &formula_add, gates, gates,
               mapped(p, &formula_add, call->input_bias, call->hidden_bias));
    }
    const view *gate[GATES];
    for (int which = 0; which < GATES; which++) {
        gate[which] = gate_of(p, gates, which);
        op_map(p, which == CANDIDATE ? &formula_tanh : &formula_sigmoid, gate[which], gate[which]);
    }
    const view *memory = mapped(p, &formula_affine, gate[FORGET], call->cx,
                                mapped(p, &formula_multiply, gate[INPUT], gate[CANDIDATE]));
    op_map(p, &formula_multiply, call->hy_out, gate[OUTPUT], mapped(p, &formula_tanh, memory));
    op_copy(p, memory, call->cy_out);
    op_copy(p, gates, call->storage_out);
}

void op_lstm_cell_backward(plan *p, const fused_cell_arguments *call)
{
    const int64_t shape[] = {size_at(call->cx, 0), GATES * size_at(call->cx, 1)};
    want_same_shape(p, call->grad_hy, call->cx);
    want_same_shape(p, call->grad_c, call->cx);
    want_same_shape(p, call->cy, call->cx);
    want_shape(p, call->storage, 2, shape);
    want_shape(p, call->grad_gates_out, 2, shape);
    want_same_shape(p, call->grad_cx_out, call->cx);
    if (call->has_bias)
        want_shape(p, call->grad_bias_out, 1, shape + 1);
    else
        leave_untouched(p, call->grad_bias_out);
    if (!computing(p))
        return;
    const view *gate[GATES];
    for (int which = 0; which < GATES; which++)
        gate[which] = gate_of(p, call->storage, which);
    const view *hidden_flow = call->grad_hy ? call->grad_hy : constant(p, 0);
    const view *squashed = mapped(p, &formula_tanh, call->cy);
    const view *memory_flow =
        mapped(p, &formula_affine, mapped(p, &formula_tanh_backward, hidden_flow, squashed),
               gate[OUTPUT], call->grad_c ? call->grad_c : constant(p, 0));
    /* What each gate multiplied. */
    const view *const partner[GATES] = {gate[CANDIDATE], call->cx, gate[INPUT], squashed};
    const view *sums = temporary(p, DT_F32, 2, shape);
    for (int which = 0; which < GATES; which++) {
        const view *flow = mapped(p, &formula_multiply, which == OUTPUT ? hidden_flow : memory_flow,
                                  partner[which]);
        op_map(p, which == CANDIDATE ? &formula_tanh_backward : &formula_sigmoid_backward,
               gate_of(p, sums, which), flow, gate[which]);
    }
    op_map(p, &formula_multiply, call->grad_cx_out, memory_flow, gate[FORGET]);
    op_copy(p, sums, call->grad_gates_out);
    if (call->has_bias)
        op_sum_to(p, sums, call->grad_bias_out);
}
