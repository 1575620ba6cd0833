#include "legacy/types/recurrent.h"

typedef struct sizes {
    int64_t steps;
    int64_t batch;
    int64_t inputs;
    int64_t hidden;
    int64_t columns; /* of each weight */
} sizes;

static recurrent_pass layer_of(const cell *kind, const char *direction, const int *gate_blocks)
{
    return (recurrent_pass){.kind = kind,
                            .is_reversed = position_among(direction, "REDIRECTIONAL") == 0,
                            .gate_blocks = gate_blocks};
}

recurrent_pass lstm_layer(const char *direction, const char *gate_order)
{
    static const int candidate_second[] = {0, 2, 1, 3};
    return layer_of(ISA_PICK(lstm_cell), direction,
                    position_among(gate_order, "ijfo") == 0 ? candidate_second : NULL);
}

recurrent_pass gru_layer(const char *direction, const char *gate_order)
{
    static const int update_first[] = {1, 0, 2};
    return layer_of(ISA_PICK(gru_cell), direction,
                    position_among(gate_order, "zrh") == 0 ? update_first : NULL);
}

/* `v` in this shape, from which it may differ by a leading axis of 1. */
static const view *want_floats(plan *p, const view *v, int rank, const int64_t *shape)
{
    if (!v || refused(p))
        return v;
    if (!has_open_dtype(p, v))
        want_dtype(p, v, FLOATS);
    if (v->rank == rank + 1 && v->shape[0] == 1)
        v = view_select(p, v, 0, 0);
    else if (v->rank == rank - 1 && shape[0] == 1)
        v = view_unsqueeze(p, v, 0);
    want_shape(p, v, rank, shape);
    return v;
}

static const view *want_sequence(plan *p, const sizes *size, const view *v, int64_t width)
{
    return want_floats(p, v, 3, (int64_t[]){size->steps, size->batch, width});
}

static const view *want_state(plan *p, const sizes *size, const view *v)
{
    return want_floats(p, v, 2, (int64_t[]){size->batch, size->hidden});
}

static const view *want_matrix(plan *p, const sizes *size, const view *v, int64_t rows)
{
    return want_floats(p, v, 2, (int64_t[]){rows, size->columns});
}

static pass_weights want_weights(plan *p, const sizes *size, const layer_weights *given)
{
    const view *joined = want_matrix(p, size, given->joined, size->inputs + size->hidden);
    pass_weights weights = {want_matrix(p, size, given->input, size->inputs),
                            want_matrix(p, size, given->hidden, size->hidden),
                            want_floats(p, given->bias, 1, &size->columns),
                            want_floats(p, given->hidden_bias, 1, &size->columns)};
    if (joined) {
        weights.input = view_narrow(p, joined, 0, 0, size->inputs);
        weights.hidden = view_narrow(p, joined, 0, size->inputs, size->hidden);
    }
    return weights;
}

/* torch-npu passes such a layer on without its projection's weight. */
static void want_no_projection(plan *p, const sizes *size, const layer_operands *given)
{
    const view *joined = given->weights.joined;
    const view *state = given->initial[0];
    if (joined && state && size_at(state, -1) < size->hidden &&
        size_at(joined, 0) == size->inputs + size_at(state, -1)) {
        plan_refuse(p,
                    "%s is narrower than the %" PRId64 " hidden units of %s, as in an nn.LSTM with "
                    "proj_size, whose projection torch-npu leaves out; run that layer on the CPU, "
                    "or without proj_size",
                    describe(p, state), size->hidden, describe(p, joined));
    }
}

/* Fills in the operands of `pass`. */
static sizes want_layer(plan *p, recurrent_pass *pass, const layer_operands *given)
{
    const cell *kind = pass->kind;
    const view *weight = given->weights.joined ? given->weights.joined : given->weights.hidden;
    want_rank(p, given->input, 2, 3);
    want_rank(p, weight, 2, 2);
    want_nonempty(p, weight);
    sizes size = {.steps = size_at(given->input, -3),
                  .batch = size_at(given->input, -2),
                  .inputs = size_at(given->input, -1),
                  .hidden = size_at(weight, -1) / kind->gates,
                  .columns = size_at(weight, -1)};
    if (size.columns % kind->gates != 0)
        plan_refuse(p, "%s must have as many columns for each of %d gates", describe(p, weight),
                    kind->gates);
    if (refused(p))
        return size;
    want_no_projection(p, &size, given);
    pass->input = want_sequence(p, &size, given->input, size.inputs);
    pass->weights = want_weights(p, &size, &given->weights);
    if (given->mask && given->mask->rank > 0) {
        if (!kind->takes_mask || !dtype_in(given->mask->dtype, FLOATS))
            plan_refuse(p, "%s is given, but aclshim takes it only as an LSTM's mask of floats",
                        describe(p, given->mask));
        pass->mask = want_sequence(p, &size, given->mask, size.hidden);
    }
    for (int state = 0; state < kind->states; state++)
        pass->initial[state] = want_state(p, &size, given->initial[state]);
    for (int value = 0; value < kind->saved; value++)
        pass->saved[value] = want_sequence(p, &size, given->saved[value], size.hidden);
    return size;
}

void layer_forward(plan *p, recurrent_pass pass, const layer_operands *given, const view *output)
{
    const sizes size = want_layer(p, &pass, given);
    pass_forward(p, &pass, want_sequence(p, &size, output, size.hidden), NULL);
}

void layer_backward(plan *p, recurrent_pass pass, const layer_operands *given,
                    const layer_gradients *gradients)
{
    const sizes size = want_layer(p, &pass, given);
    if (refused(p))
        return;
    pass_gradients shaped = {.output = want_sequence(p, &size, gradients->output, size.hidden),
                             .input = want_sequence(p, &size, gradients->input, size.inputs),
                             .weights = want_weights(p, &size, &gradients->weights)};
    for (int state = 0; state < pass.kind->states; state++) {
        shaped.final[state] = want_state(p, &size, gradients->final[state]);
        shaped.initial[state] = want_state(p, &size, gradients->initial[state]);
    }
    pass_backward(p, &pass, &shaped);
}
