#include "ops/recurrent/recurrent.h"

#include <string.h>

#include "ops/matmul/multiply.h"
#include "ops/primitives/ignored.h"
#include "ops/recurrent/pass.h"

/* The order of a pass's weights. */
enum {
    INPUT_WEIGHT,
    HIDDEN_WEIGHT,
    INPUT_BIAS,
    HIDDEN_BIAS
};

/* Each [passes, batch, hidden]. Null stands for zeros, or for a result that is not wanted. */
typedef struct recurrent_states {
    const view *of[CELL_MAX_STATES];
} recurrent_states;

typedef struct recurrence {
    const cell *kind;
    const recurrent_arguments *call;
    recurrent_states initial;
    /* For each value that the cell saves, a [time, batch, hidden] tensor for each pass. */
    const view_list *history[CELL_MAX_SAVED];
} recurrence;

typedef struct sizes {
    int64_t steps;
    int64_t batch;
    int64_t hidden;
    int64_t directions;
    int64_t passes;
    int64_t weights_per_pass;
} sizes;

static const view *time_first(plan *p, const recurrence *net, const view *sequence)
{
    const view *batch_sizes = net->call->batch_sizes;
    if (batch_sizes)
        return sequence && sequence->rank == 2 ? view_split(p, sequence, 0, batch_sizes->shape[0])
                                               : sequence;
    return net->call->batch_first ? view_transpose(p, sequence, 0, 1) : sequence;
}

static void want_states(plan *p, const sizes *size, recurrent_states states)
{
    for (int i = 0; i < CELL_MAX_STATES; i++)
        want_shape(p, states.of[i], 3, (int64_t[]){size->passes, size->batch, size->hidden});
}

static void want_like_input(plan *p, const recurrence *net, const sizes *size, const view *output)
{
    const view *input = net->call->input;
    if (output && !refused(p))
        want_resized(p, output, input, input->rank - 1, size->directions * size->hidden);
}

/* With batch sizes the input is still padded, and has a row for each time and sequence. */
static void want_input(plan *p, const recurrence *net)
{
    const view *input = net->call->input;
    const view *batch_sizes = net->call->batch_sizes;
    if (batch_sizes && !net->kind->takes_mask)
        plan_refuse(p, "batchSizes is given, but a 910B's GRU takes none");
    want_rank(p, input, batch_sizes ? 2 : 3, batch_sizes ? 2 : 3);
    if (batch_sizes && !refused(p) && input->shape[0] % batch_sizes->shape[0] != 0) {
        plan_refuse(p, "%s must be padded to as many rows for each of the times in %s",
                    describe(p, input), describe(p, batch_sizes));
    }
}

static void want_weights(plan *p, const recurrence *net, const sizes *size, const view_list *list)
{
    int64_t count = size->passes * size->weights_per_pass;
    want_output_count(p, list, count);
    for (int64_t i = 0; i < count && !refused(p); i++) {
        int64_t role = i % size->weights_per_pass;
        bool is_lowest = i / size->weights_per_pass < size->directions;
        int64_t inputs =
            is_lowest ? size_at(net->call->input, -1) : size->directions * size->hidden;
        const int64_t shape[] = {net->kind->gates * size->hidden,
                                 role == INPUT_WEIGHT ? inputs : size->hidden};
        want_shape(p, list->items[i], role < INPUT_BIAS ? 2 : 1, shape);
    }
}

static void want_history(plan *p, const recurrence *net, const sizes *size)
{
    for (int value = 0; value < net->kind->saved; value++) {
        const view_list *list = net->history[value];
        if (!want_given(p, list, "for training, each list of gates and states"))
            return;
        want_output_count(p, list, size->passes);
        for (int64_t i = 0; i < list->count; i++) {
            want_given(p, list->items[i], list->name);
            want_same_dtype(p, list->items[i], net->call->input);
            want_shape(p, list->items[i], 3, (int64_t[]){size->steps, size->batch, size->hidden});
        }
    }
}

static sizes want_network(plan *p, const recurrence *net)
{
    const recurrent_arguments *call = net->call;
    want_input(p, net);
    if (call->train && call->dropout != 0 && call->num_layers > 1)
        warn_ignored(p, plan_text(p, "dropout is %g, but a 910B drops nothing between layers",
                                  call->dropout));
    want_range(p, "numLayers", call->num_layers, 1, call->params->count);
    if (refused(p))
        return (sizes){0};
    const view *input = time_first(p, net, call->input);
    sizes size = {.steps = size_at(input, 0),
                  .batch = size_at(input, 1),
                  .hidden = size_at(call->params->items[HIDDEN_WEIGHT], 0) / net->kind->gates,
                  .directions = call->bidirectional ? 2 : 1,
                  .weights_per_pass = call->has_bias ? 4 : 2};
    size.passes = call->num_layers * size.directions;
    want_nonempty(p, call->params->items[HIDDEN_WEIGHT]);
    want_weights(p, net, &size, call->params);
    want_states(p, &size, net->initial);
    return size;
}

/* ---- The passes ---- */

/* [time, batch, 1], with 1 for each sequence that has not ended. Null without batch sizes. */
static const view *running_mask(plan *p, const recurrence *net, const sizes *size)
{
    if (!net->call->batch_sizes)
        return NULL;
    const view *running = dense_input(p, net->call->batch_sizes, DT_I64);
    const view *mask = temporary(p, DT_F32, 3, (int64_t[]){size->steps, size->batch, 1});
    for (int64_t i = 0; computing(p) && i < size->steps * size->batch; i++) {
        bool is_running = i % size->batch < ((const int64_t *)running->data)[i / size->batch];
        ((float *)mask->data)[i] = is_running ? 1 : 0;
    }
    return mask;
}

static pass_weights weights_of(plan *p, const sizes *size, const view_list *list, int64_t number)
{
    const view *const *own = list->items + number * size->weights_per_pass;
    bool has_bias = size->weights_per_pass > INPUT_BIAS;
    return (pass_weights){transposed_if(p, own[INPUT_WEIGHT], true),
                          transposed_if(p, own[HIDDEN_WEIGHT], true),
                          has_bias ? own[INPUT_BIAS] : NULL, has_bias ? own[HIDDEN_BIAS] : NULL};
}

static recurrent_pass pass_of(plan *p, const recurrence *net, const sizes *size, int64_t number,
                              const view *input, bool has_history)
{
    recurrent_pass pass = {.kind = net->kind,
                           .is_reversed = number % size->directions == 1,
                           .input = input,
                           .weights = weights_of(p, size, net->call->params, number),
                           .mask = running_mask(p, net, size)};
    for (int state = 0; state < net->kind->states; state++)
        pass.initial[state] = view_select(p, net->initial.of[state], 0, number);
    for (int value = 0; value < net->kind->saved && has_history; value++)
        pass.saved[value] = net->history[value]->items[number];
    return pass;
}

static const view *layer_output(plan *p, const sizes *size)
{
    const int64_t shape[] = {size->steps, size->batch, size->directions * size->hidden};
    return temporary(p, DT_F32, 3, shape);
}

/* A pass's share of its layer's output. */
static const view *share_of(plan *p, const sizes *size, int64_t number, const view *output)
{
    return view_narrow(p, output, 2, number % size->directions * size->hidden, size->hidden);
}

/* ---- Forward ---- */

static void recur(plan *p, const recurrence *net)
{
    const recurrent_arguments *call = net->call;
    const recurrent_states final = {{call->hy, call->cy}};
    const cell *kind = net->kind;
    sizes size = want_network(p, net);
    if (call->batch_sizes)
        want_shape(p, call->output, 3,
                   (int64_t[]){size.steps, size.batch, size.directions * size.hidden});
    else
        want_like_input(p, net, &size, call->output);
    want_states(p, &size, final);
    if (call->train)
        want_history(p, net, &size);
    for (int value = 0; value < kind->saved && !call->train; value++) {
        for (int64_t i = 0; net->history[value] && i < net->history[value]->count; i++)
            leave_untouched(p, net->history[value]->items[i]);
    }
    if (!computing(p))
        return;

    const view *below = time_first(p, net, call->input);
    for (int64_t first = 0; first < size.passes; first += size.directions) {
        const view *layer = layer_output(p, &size);
        for (int64_t number = first; number < first + size.directions && computing(p); number++) {
            arena mark = p->memory;
            recurrent_pass pass = pass_of(p, net, &size, number, below, call->train);
            const view *const last[] = {view_select(p, call->hy, 0, number),
                                        view_select(p, call->cy, 0, number)};
            pass_forward(p, &pass, share_of(p, &size, number, layer), last);
            plan_rewind(p, mark);
        }
        below = layer;
    }
    op_copy(p, below, time_first(p, net, call->output));
}

/* ---- Backward ---- */

/* What the layer whose first pass this is took in. */
static const view *layer_input(plan *p, const recurrence *net, const sizes *size, int64_t first)
{
    if (first == 0)
        return time_first(p, net, net->call->input);
    const view *joined = layer_output(p, size);
    const view *const *states = net->history[net->kind->first_state]->items;
    for (int64_t number = first - size->directions; number < first; number++)
        op_copy(p, states[number], share_of(p, size, number, joined));
    return joined;
}

static void recur_backward(plan *p, const recurrence *net)
{
    const recurrent_arguments *call = net->call;
    const bool_list *wanted = call->output_mask;
    sizes size = want_network(p, net);
    want_history(p, net, &size);
    /* The vendor's published check wants it flat like the input, but torch-npu passes it so. */
    if (call->batch_sizes && call->dy && call->dy->rank == 3)
        want_shape(p, call->dy, 3,
                   (int64_t[]){size.steps, size.batch, size.directions * size.hidden});
    else
        want_like_input(p, net, &size, call->dy);
    want_states(p, &size, (recurrent_states){{call->dh, call->dc}});
    want_same_shape(p, call->dx_out, call->input);
    want_states(p, &size, (recurrent_states){{call->dh_prev_out, call->dc_prev_out}});
    want_weights(p, net, &size, call->dparams_out);
    if (wanted && wanted->count > 0 && memchr(wanted->items, false, (size_t)wanted->count))
        warn_ignored(p, "outputMask leaves a gradient out, but a 910B writes them all");
    if (!computing(p))
        return;

    const view *above = time_first(p, net, call->dy);
    for (int64_t first = size.passes - size.directions; first >= 0; first -= size.directions) {
        const view *input = layer_input(p, net, &size, first);
        const view *below = temporary_like(p, DT_F32, input);
        for (int64_t number = first; number < first + size.directions && computing(p); number++) {
            arena mark = p->memory;
            recurrent_pass pass = pass_of(p, net, &size, number, input, true);
            const pass_gradients gradients = {
                .output = share_of(p, &size, number, above),
                .final = {view_select(p, call->dh, 0, number), view_select(p, call->dc, 0, number)},
                .input = below,
                .weights = weights_of(p, &size, call->dparams_out, number),
                .initial = {view_select(p, call->dh_prev_out, 0, number),
                            view_select(p, call->dc_prev_out, 0, number)},
                .adds_to_input = pass.is_reversed};
            pass_backward(p, &pass, &gradients);
            plan_rewind(p, mark);
        }
        above = below;
    }
    op_copy(p, above, time_first(p, net, call->dx_out));
}

/* ---- The operators ---- */

/* The hidden state and the memory, from a list that may be null or empty. */
static recurrent_states lstm_states(const view_list *pair)
{
    return pair && pair->count > 0 ? (recurrent_states){{pair->items[0], pair->items[1]}}
                                   : (recurrent_states){0};
}

void op_lstm(plan *p, const recurrent_arguments *call)
{
    const recurrence net = {ISA_PICK(lstm_cell), call, lstm_states(call->hx),
                            .history = {call->i_out, call->j_out, call->f_out, call->o_out,
                                        call->h_out, call->c_out, call->tanh_cout}};
    recur(p, &net);
}

void op_gru(plan *p, const recurrent_arguments *call)
{
    const recurrence net = {
        ISA_PICK(gru_cell),
        call,
        {{call->first_hidden}},
        .history = {call->r_out, call->z_out, call->n_out, call->hn_out, call->h_out}};
    recur(p, &net);
}

void op_lstm_backward(plan *p, const recurrent_arguments *call)
{
    const recurrence net = {
        ISA_PICK(lstm_cell), call, lstm_states(call->hx),
        .history = {call->i, call->g, call->f, call->o, call->h, call->c, call->tanhc}};
    recur_backward(p, &net);
}

void op_gru_backward(plan *p, const recurrent_arguments *call)
{
    const recurrence net = {ISA_PICK(gru_cell),
                            call,
                            {{call->first_hidden}},
                            .history = {call->r, call->z, call->n, call->hn, call->h}};
    recur_backward(p, &net);
}
