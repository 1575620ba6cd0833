#include "ops/linear_attention/delta_rule.h"

#include <math.h>
#include <stdatomic.h>

#include "kernels/scratch.h"
#include "ops/linear_attention/simd/delta_step.h"
#include "ops/operator.h"

enum {
    LONGEST_RECURRENCE = 8,
};

typedef struct delta_rule {
    const delta_rule_arguments *call;
    const int32_t *lengths;
    const int32_t *slots; /* for each token, or null */
    const int32_t *accepted;
    atomic_bool out_of_memory;
} delta_rule;

/* Between floats and what `v` has at [first, head], which has up to two more axes. */
static void move_head(const view *v, int64_t first, int64_t head, float *floats, bool writes)
{
    int64_t size = dtype_size(v->dtype);
    int64_t width = v->rank > 2 ? v->shape[v->rank - 1] : 1;
    int64_t step = v->strides[v->rank - 1] * size;
    char *at = v->data + (first * v->strides[0] + head * v->strides[1]) * size;
    for (int64_t row = 0; row < (v->rank == 4 ? v->shape[2] : 1); row++) {
        char *line = row > 0 ? at + row * v->strides[2] * size : at;
        if (writes)
            convert(line, v->dtype, step, floats + row * width, DT_F32, sizeof(float), width);
        else
            convert(floats + row * width, DT_F32, sizeof(float), line, v->dtype, step, width);
    }
}

static void step_head(const delta_rule_arguments *call, int64_t at, int64_t head, float *state)
{
    int64_t key_head = head / (call->value->shape[1] / call->key->shape[1]);
    delta_token token;
    token.key_width = call->key->shape[2];
    token.value_width = call->value->shape[2];
    token.scale = (float)call->scale_value;
    move_head(call->query, at, key_head, token.query, false);
    move_head(call->key, at, key_head, token.key, false);
    move_head(call->value, at, head, token.value, false);
    move_head(call->beta, at, head, &token.beta, false);
    float gate = 0;
    if (call->g)
        move_head(call->g, at, head, &gate, false);
    if (call->gk)
        move_head(call->gk, at, head, token.decay, false);
    float decay = expf(gate);
    for (int64_t k = 0; k < token.key_width; k++)
        token.decay[k] = call->gk ? decay * expf(token.decay[k]) : decay;
    float out[WIDEST_DELTA_HEAD];
    ISA_PICK(delta_step)(&token, state, out);
    move_head(call->out, at, head, out, true);
}

/* Threads divide the heads, since sequences may name the same slots. */
static void run_heads(void *context, int64_t begin, int64_t end)
{
    delta_rule *job = context;
    const delta_rule_arguments *call = job->call;
    static _Thread_local scratch_buffer scratch;
    float *state = scratch_take(&scratch, call->state->shape[2] * call->state->shape[3] *
                                              (int64_t)sizeof(float));
    if (!state) {
        atomic_store(&job->out_of_memory, true);
        return;
    }
    for (int64_t i = 0, first = 0; i < call->actual_seq_lengths->shape[0];
         first += job->lengths[i++]) {
        if (job->slots && job->lengths[i] == 0)
            continue;
        int64_t from =
            job->slots ? job->slots[first + (job->accepted ? job->accepted[i] - 1 : 0)] : i;
        for (int64_t head = begin; head < end; head++) {
            move_head(call->state, from, head, state, false);
            for (int64_t at = first; at < first + job->lengths[i]; at++) {
                step_head(call, at, head, state);
                if (job->slots)
                    move_head(call->state, job->slots[at], head, state, true);
            }
            if (call->final_state)
                move_head(call->final_state, i, head, state, true);
        }
    }
}

static const int32_t *integers_of(plan *p, const view *v)
{
    v = dense_input(p, v, DT_I32);
    return v && computing(p) ? (const int32_t *)v->data : NULL;
}

static void run_delta_rule(plan *p, const delta_rule_arguments *call, int64_t longest)
{
    delta_rule job = {.call = call,
                      .lengths = integers_of(p, call->actual_seq_lengths),
                      .slots = integers_of(p, call->ssm_state_indices),
                      .accepted = integers_of(p, call->num_accepted_tokens)};
    if (!job.lengths)
        return;
    int64_t tokens = 0;
    for (int64_t i = 0; i < call->actual_seq_lengths->shape[0]; i++) {
        want_range(p, "a length in actualSeqLengths", job.lengths[i], 0, longest);
        if (job.accepted && job.lengths[i] > 0)
            want_range(p, "a count in numAcceptedTokens", job.accepted[i], 1, job.lengths[i]);
        tokens += job.lengths[i];
    }
    want_range(p, "the sum of actualSeqLengths", tokens, 0, call->query->shape[0]);
    if (job.slots && computing(p))
        checked_indices(p, view_narrow(p, call->ssm_state_indices, 0, 0, tokens),
                        call->state->shape[0], NEGATIVE_REFUSED);
    if (!computing(p))
        return;
    const int64_t *shape = call->state->shape;
    parallel_for(shape[1], parallel_grain((tokens + 1) * shape[2] * shape[3]), run_heads, &job);
    if (atomic_load(&job.out_of_memory))
        plan_refuse(p, "the host has no memory for a head's state");
}

static void want_delta_rule(plan *p, const delta_rule_arguments *call, int64_t states)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    const int64_t gates[] = {call->query->shape[0], call->value->shape[1], call->query->shape[2]};
    want_same_shape(p, call->key, call->query);
    want_size(p, call->value, 0, gates[0]);
    if (gates[1] % call->query->shape[1] != 0)
        plan_refuse(p, "%" PRId64 " value heads cannot share %" PRId64 " key heads evenly",
                    gates[1], call->query->shape[1]);
    want_shape(p, call->beta, 2, gates);
    want_shape(p, call->g, 2, gates);
    want_shape(p, call->gk, 3, gates);
    want_shape(p, call->ssm_state_indices, 1, gates);
    want_same_shape(p, call->num_accepted_tokens, call->actual_seq_lengths);
    want_shape(p, call->state, 4, (int64_t[]){states, gates[1], call->value->shape[2], gates[2]});
    want_same_shape(p, call->out, call->value);
    want_same_shape(p, call->final_state, call->state);
}

void op_recurrent_delta_rule(plan *p, const delta_rule_arguments *call)
{
    want_delta_rule(p, call, call->state->shape[0]);
    if (call->state->shape[0] < call->query->shape[0])
        plan_refuse(p, "%s must have a state for each of the %" PRId64 " tokens",
                    describe(p, call->state), call->query->shape[0]);
    run_delta_rule(p, call, LONGEST_RECURRENCE);
}

void op_chunk_delta_rule(plan *p, const delta_rule_arguments *call)
{
    want_delta_rule(p, call, call->actual_seq_lengths->shape[0]);
    run_delta_rule(p, call, call->query->shape[0]);
}
