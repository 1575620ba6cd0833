#include "ops/recurrent/recurrent.h"

#include <string.h>

#include "base/rounding.h"
#include "formulas/arithmetic.h"
#include "ops/matmul/multiply.h"
#include "ops/primitives/ignored.h"
#include "ops/recurrent/cells.h"
#include "ops/reduce/reduce.h"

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
    const int64_t *running; /* at each time, how many sequences have not ended; null for all */
} sizes;

/* One direction of one layer. Its temporaries are float32. */
typedef struct pass {
    const recurrence *net;
    sizes size;
    int64_t number;
    bool is_reversed;
    const view *input_sums;  /* [time, batch, gates * hidden], or their gradients */
    const view *hidden_sums; /* likewise */
    const view *saved;       /* [saved, time + 1, batch, hidden]: see slot_before */
} pass;

static const view *time_first(plan *p, const recurrence *net, const view *sequence)
{
    const view *batch_sizes = net->call->batch_sizes;
    if (batch_sizes)
        return sequence->rank == 2 ? view_split(p, sequence, 0, batch_sizes->shape[0]) : sequence;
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
    if (batch_sizes && net->kind == &gru_cell)
        plan_refuse(p, "batchSizes is given, but a 910B's GRU takes none");
    want_rank(p, input, batch_sizes ? 2 : 3, batch_sizes ? 2 : 3);
    if (batch_sizes && !refused(p) && input->shape[0] % batch_sizes->shape[0] != 0) {
        plan_refuse(p, "%s must be padded to as many rows for each of the times in %s",
                    describe(p, input), describe(p, batch_sizes));
    }
}

static int64_t running_at(const sizes *size, int64_t time)
{
    if (!size->running)
        return size->batch;
    return size->running[time] < 0 ? 0 : least(size->running[time], size->batch);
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
    if (call->batch_sizes)
        size.running = (const int64_t *)dense_input(p, call->batch_sizes, DT_I64)->data;
    want_nonempty(p, call->params->items[HIDDEN_WEIGHT]);
    want_weights(p, net, &size, call->params);
    want_states(p, &size, net->initial);
    return size;
}

/* ---- A pass ---- */

static const view *weight_of(const pass *at, const view_list *weights, int role)
{
    int64_t each = at->size.weights_per_pass;
    return role < each ? weights->items[at->number * each + role] : NULL;
}

/* The initial states are saved too, at the end of time where the pass starts. */
static int64_t slot_before(const pass *at, int64_t time)
{
    return at->is_reversed ? time + 1 : time;
}

static int64_t slot_after(const pass *at, int64_t time)
{
    return at->is_reversed ? time : time + 1;
}

static int64_t time_of(const pass *at, int64_t step)
{
    return at->is_reversed ? at->size.steps - 1 - step : step;
}

static const view *saved_from(plan *p, const pass *at, int value, int64_t slot, int64_t slots)
{
    return view_narrow(p, view_select(p, at->saved, 0, value), 0, slot, slots);
}

static const view *saved_sequence(plan *p, const pass *at, int value)
{
    return saved_from(p, at, value, slot_after(at, 0), at->size.steps);
}

static const view *saved_state(plan *p, const pass *at, int state, int64_t slot)
{
    return view_select(p, saved_from(p, at, at->net->kind->first_state + state, slot, 1), 0, 0);
}

/* This pass's share of a layer's output. */
static const view *share_of(plan *p, const pass *at, const view *output)
{
    return view_narrow(p, output, 2, at->is_reversed ? at->size.hidden : 0, at->size.hidden);
}

static const view *state_or_zero(plan *p, const pass *at, const view *states)
{
    return states ? view_select(p, states, 0, at->number) : constant(p, 0);
}

static pass start_pass(plan *p, const recurrence *net, const sizes *size, int64_t number)
{
    const cell *kind = net->kind;
    const int64_t sums[] = {size->steps, size->batch, kind->gates * size->hidden};
    const int64_t saved[] = {kind->saved, size->steps + 1, size->batch, size->hidden};
    pass at = {.net = net,
               .size = *size,
               .number = number,
               .is_reversed = number % size->directions == 1,
               .input_sums = temporary(p, DT_F32, 3, sums),
               .hidden_sums = temporary(p, DT_F32, 3, sums),
               .saved = temporary(p, DT_F32, 4, saved)};
    for (int state = 0; state < kind->states; state++) {
        op_copy(p, state_or_zero(p, &at, net->initial.of[state]),
                saved_state(p, &at, state, slot_before(&at, time_of(&at, 0))));
    }
    return at;
}

static const view *layer_output(plan *p, const sizes *size)
{
    const int64_t shape[] = {size->steps, size->batch, size->directions * size->hidden};
    return temporary(p, DT_F32, 3, shape);
}

/* ---- A step: a unit is one hidden value of one sequence ---- */

typedef struct step {
    const pass *at;
    int64_t time;
    float *flow; /* backward: the gradients of the states, [states, units] */
} step;

static float *saved_value(const pass *at, int value, int64_t slot, int64_t unit)
{
    const int64_t *strides = at->saved->strides;
    return (float *)at->saved->data + value * strides[0] + slot * strides[1] + unit;
}

static float *sum_at(const step *now, const view *sums, int gate, int64_t unit)
{
    int64_t hidden = now->at->size.hidden;
    int64_t row = now->time * sums->strides[0] + unit / hidden * sums->strides[1];
    return (float *)sums->data + row + gate * hidden + unit % hidden;
}

static void read_states_before(const step *now, int64_t unit, float *before)
{
    const cell *kind = now->at->net->kind;
    int64_t slot = slot_before(now->at, now->time);
    for (int state = 0; state < kind->states; state++)
        before[state] = *saved_value(now->at, kind->first_state + state, slot, unit);
}

static void step_forward(void *context, int64_t begin, int64_t end)
{
    const step *now = context;
    const pass *at = now->at;
    const cell *kind = at->net->kind;
    for (int64_t unit = begin; unit < end; unit++) {
        gate_sums sums;
        float before[CELL_MAX_STATES];
        float saved[CELL_MAX_SAVED];
        for (int gate = 0; gate < kind->gates; gate++) {
            sums.input[gate] = *sum_at(now, at->input_sums, gate, unit);
            sums.hidden[gate] = *sum_at(now, at->hidden_sums, gate, unit);
        }
        read_states_before(now, unit, before);
        kind->forward(&sums, before, saved);
        if (unit >= running_at(&at->size, now->time) * at->size.hidden)
            lstm_hold(before, saved);
        for (int value = 0; value < kind->saved; value++)
            *saved_value(at, value, slot_after(at, now->time), unit) = saved[value];
    }
}

static void step_backward(void *context, int64_t begin, int64_t end)
{
    const step *now = context;
    const pass *at = now->at;
    const cell *kind = at->net->kind;
    int64_t units = at->size.batch * at->size.hidden;
    for (int64_t unit = begin; unit < end; unit++) {
        gate_sums sums = {0};
        float before[CELL_MAX_STATES];
        float flow[CELL_MAX_STATES];
        float saved[CELL_MAX_SAVED];
        for (int value = 0; value < kind->saved; value++)
            saved[value] = *saved_value(at, value, slot_after(at, now->time), unit);
        for (int state = 0; state < kind->states; state++)
            flow[state] = now->flow[state * units + unit];
        read_states_before(now, unit, before);
        if (unit < running_at(&at->size, now->time) * at->size.hidden)
            kind->backward(saved, before, flow, &sums);
        for (int state = 0; state < kind->states; state++)
            now->flow[state * units + unit] = flow[state];
        for (int gate = 0; gate < kind->gates; gate++) {
            *sum_at(now, at->input_sums, gate, unit) = sums.input[gate];
            *sum_at(now, at->hidden_sums, gate, unit) = sums.hidden[gate];
        }
    }
}

static void each_unit(plan *p, range_body *body, step *now)
{
    enum {
        UNIT_COST = 32
    };
    const sizes *size = &now->at->size;
    if (computing(p))
        parallel_for(size->batch * size->hidden, parallel_grain(UNIT_COST), body, now);
}

/* ---- Forward ---- */

static void project(plan *p, const pass *at, const view *x, int weight, int bias, const view *sums)
{
    const view *matrix = transposed_if(p, weight_of(at, at->net->call->params, weight), true);
    const view *shift = weight_of(at, at->net->call->params, bias);
    op_multiply_add(p, x, matrix, 1, shift, shift ? 1 : 0, sums);
}

static void run_forward(plan *p, const pass *at, const view *input)
{
    project(p, at, input, INPUT_WEIGHT, INPUT_BIAS, at->input_sums);
    for (int64_t count = 0; count < at->size.steps && computing(p); count++) {
        arena mark = p->memory;
        int64_t time = time_of(at, count);
        project(p, at, saved_state(p, at, 0, slot_before(at, time)), HIDDEN_WEIGHT, HIDDEN_BIAS,
                view_select(p, at->hidden_sums, 0, time));
        each_unit(p, step_forward, &(step){.at = at, .time = time});
        plan_rewind(p, mark);
    }
}

static void clear_ended(plan *p, const sizes *size, const view *layer)
{
    for (int64_t time = 0; size->running && time < size->steps && computing(p); time++) {
        int64_t running = running_at(size, time);
        float *ended = (float *)layer->data + (time * size->batch + running) * layer->shape[2];
        memset(ended, 0, (size_t)((size->batch - running) * layer->shape[2]) * sizeof *ended);
    }
}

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
            pass at = start_pass(p, net, &size, number);
            run_forward(p, &at, below);
            op_copy(p, saved_sequence(p, &at, kind->first_state), share_of(p, &at, layer));
            int64_t last = slot_after(&at, time_of(&at, size.steps - 1));
            for (int state = 0; state < kind->states; state++)
                op_copy(p, saved_state(p, &at, state, last),
                        view_select(p, final.of[state], 0, number));
            for (int value = 0; value < kind->saved && call->train; value++)
                op_copy(p, saved_sequence(p, &at, value), net->history[value]->items[number]);
            plan_rewind(p, mark);
        }
        clear_ended(p, &size, layer);
        below = layer;
    }
    op_copy(p, below, time_first(p, net, call->output));
}

/* ---- Backward ---- */

/* Fills the gradients of the sums. `flow` goes from the final states' gradients to the initial. */
static void run_backward(plan *p, const pass *at, const view *output_gradient, const view *flow)
{
    const view *hidden_flow = view_select(p, flow, 0, 0);
    const view *weight = weight_of(at, at->net->call->params, HIDDEN_WEIGHT);
    for (int64_t count = at->size.steps - 1; count >= 0 && computing(p); count--) {
        arena mark = p->memory;
        int64_t time = time_of(at, count);
        int64_t running = running_at(&at->size, time);
        const view *fed = view_narrow(p, hidden_flow, 0, 0, running);
        op_map(p, &formula_add, fed, fed,
               view_narrow(p, view_select(p, output_gradient, 0, time), 0, 0, running));
        each_unit(p, step_backward, &(step){.at = at, .time = time, .flow = (float *)flow->data});
        op_multiply_add(p, view_select(p, at->hidden_sums, 0, time), weight, 1, hidden_flow, 1,
                        hidden_flow);
        plan_rewind(p, mark);
    }
}

static void project_backward(plan *p, const view *x, const view *sums, const view *weight_gradient,
                             const view *bias_gradient)
{
    int64_t rows = size_at(x, 0) * size_at(x, 1);
    sums = reshaped_input(p, sums, 2, (int64_t[]){rows, size_at(sums, 2)});
    x = reshaped_input(p, x, 2, (int64_t[]){rows, size_at(x, 2)});
    op_multiply(p, transposed_if(p, sums, true), x, weight_gradient);
    if (bias_gradient)
        op_sum_to(p, sums, bias_gradient);
}

/* What the layer whose first pass this is took in. */
static const view *layer_input(plan *p, const recurrence *net, const sizes *size, int64_t first)
{
    if (first == 0)
        return time_first(p, net, net->call->input);
    const view *joined = layer_output(p, size);
    const view *const *below = net->history[net->kind->first_state]->items + first;
    for (int64_t i = 0; i < size->directions; i++)
        op_copy(p, below[i - size->directions],
                view_narrow(p, joined, 2, i * size->hidden, size->hidden));
    return joined;
}

static void pass_backward(plan *p, const pass *at, const view *input, const view *output_gradient)
{
    const recurrence *net = at->net;
    const recurrent_arguments *call = net->call;
    const recurrent_states final_gradients = {{call->dh, call->dc}};
    const recurrent_states initial_gradients = {{call->dh_prev_out, call->dc_prev_out}};
    const cell *kind = net->kind;
    const int64_t shape[] = {kind->states, at->size.batch, at->size.hidden};
    const view *flow = temporary(p, DT_F32, 3, shape);
    for (int value = 0; value < kind->saved; value++)
        op_copy(p, net->history[value]->items[at->number], saved_sequence(p, at, value));
    for (int state = 0; state < kind->states; state++)
        op_copy(p, state_or_zero(p, at, final_gradients.of[state]), view_select(p, flow, 0, state));

    run_backward(p, at, share_of(p, at, output_gradient), flow);

    for (int state = 0; state < kind->states; state++)
        op_copy(p, view_select(p, flow, 0, state),
                view_select(p, initial_gradients.of[state], 0, at->number));
    const view *earlier = saved_from(p, at, kind->first_state, slot_before(at, 0), at->size.steps);
    project_backward(p, input, at->input_sums, weight_of(at, call->dparams_out, INPUT_WEIGHT),
                     weight_of(at, call->dparams_out, INPUT_BIAS));
    project_backward(p, earlier, at->hidden_sums, weight_of(at, call->dparams_out, HIDDEN_WEIGHT),
                     weight_of(at, call->dparams_out, HIDDEN_BIAS));
}

static void recur_backward(plan *p, const recurrence *net)
{
    const recurrent_arguments *call = net->call;
    const bool_list *wanted = call->output_mask;
    sizes size = want_network(p, net);
    want_history(p, net, &size);
    want_like_input(p, net, &size, call->dy);
    want_states(p, &size, (recurrent_states){{call->dh, call->dc}});
    want_same_shape(p, call->dx_out, call->input);
    want_states(p, &size, (recurrent_states){{call->dh_prev_out, call->dc_prev_out}});
    want_weights(p, net, &size, call->dparams_out);
    if (wanted && wanted->count > 0 && memchr(wanted->items, false, (size_t)wanted->count))
        warn_ignored(p, "outputMask leaves a gradient out, but a 910B writes them all");
    if (!computing(p))
        return;

    const int64_t shape[] = {size.steps, size.batch, size.directions * size.hidden};
    const view *above =
        call->dy ? time_first(p, net, call->dy) : view_expand(p, constant(p, 0), 3, shape);
    for (int64_t first = size.passes - size.directions; first >= 0; first -= size.directions) {
        const view *input = layer_input(p, net, &size, first);
        const view *below = temporary_like(p, DT_F32, input);
        for (int64_t number = first; number < first + size.directions && computing(p); number++) {
            arena mark = p->memory;
            pass at = start_pass(p, net, &size, number);
            pass_backward(p, &at, input, above);
            op_multiply_add(p, at.input_sums, weight_of(&at, call->params, INPUT_WEIGHT), 1, below,
                            at.is_reversed ? 1 : 0, below);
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
    const recurrence net = {&lstm_cell, call, lstm_states(call->hx),
                            .history = {call->i_out, call->j_out, call->f_out, call->o_out,
                                        call->h_out, call->c_out, call->tanh_cout}};
    recur(p, &net);
}

void op_gru(plan *p, const recurrent_arguments *call)
{
    const recurrence net = {
        &gru_cell,
        call,
        {{call->first_hidden}},
        .history = {call->r_out, call->z_out, call->n_out, call->hn_out, call->h_out}};
    recur(p, &net);
}

void op_lstm_backward(plan *p, const recurrent_arguments *call)
{
    const recurrence net = {
        &lstm_cell, call, lstm_states(call->hx),
        .history = {call->i, call->g, call->f, call->o, call->h, call->c, call->tanhc}};
    recur_backward(p, &net);
}

void op_gru_backward(plan *p, const recurrent_arguments *call)
{
    const recurrence net = {&gru_cell,
                            call,
                            {{call->first_hidden}},
                            .history = {call->r, call->z, call->n, call->hn, call->h}};
    recur_backward(p, &net);
}
