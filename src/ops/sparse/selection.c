#include "ops/sparse/selection.h"

#include "base/rounding.h"

enum {
    MOST_SLOTS = 32,
    SLOT_BUDGET = 1 << 20, /* elements of keys in all the slots, so that they stay in the cache */
    WIDEST_SCALED_KEY = 512,
};

/* The queries of one token that share a key head. */
typedef struct query_group {
    const sequence *own;
    int64_t token;
    int64_t head;
    int64_t keys;
} query_group;

/* Each is [slots, longest, width]. */
typedef struct gathering {
    const selection *call;
    const view *positions;
    const view *key;
    const view *key_rope;
    const view *value;
    const view *key_gradient;
    const view *key_rope_gradient;
    const view *value_gradient;
    query_group groups[MOST_SLOTS];
    int64_t filled;
} gathering;

/* Counts the keys that a group sees, and lists their positions if there is room for that. */
static int64_t list_keys(const selection *call, const query_group *group, int64_t *positions)
{
    const sequence *own = group->own;
    int64_t visible = own->keys.length;
    int64_t query = group->token - own->first_query;
    if (call->causal != SEES_ALL)
        visible = least(visible,
                        query + 1 + (call->causal == CAUSAL_FROM_END ? visible - own->queries : 0));
    int64_t listed = call->indices->shape[2];
    const int32_t *blocks = (const int32_t *)call->indices->data +
                            (group->token * call->indices->shape[1] + group->head) * listed;
    if (call->padding == PADDING_ENDS)
        listed = least(listed, pieces_of(visible, call->block));
    int64_t count = 0;
    for (int64_t i = 0; i < listed && (blocks[i] >= 0 || call->padding != PADDING_ENDS); i++) {
        int64_t first = blocks[i] * call->block;
        int64_t length = first < 0 ? 0 : least(call->block, visible - first);
        for (int64_t j = 0; positions && j < length; j++)
            positions[count + j] = first + j;
        count += length > 0 ? length : 0;
    }
    return count;
}

static void want_blocks(plan *p, const selection *call, const sequence *own, const view *named)
{
    int64_t per_token = call->indices->shape[1] * call->indices->shape[2];
    int64_t lowest = call->padding == NO_PADDING ? 0 : -1;
    int64_t highest =
        call->padding == PADDING_ENDS ? INT32_MAX : pieces_of(own->keys.length, call->block) - 1;
    const int32_t *blocks = (const int32_t *)call->indices->data;
    int64_t end = (own->first_query + own->queries) * per_token;
    for (int64_t i = own->first_query * per_token; i < end && !refused(p); i++) {
        if (blocks[i] < lowest || blocks[i] > highest)
            fault_on_index(p, named, i, blocks[i], lowest, highest);
        else if (blocks[i] < 0 && call->padding == PADDING_ENDS)
            i = round_up(i + 1, call->indices->shape[2]) - 1;
    }
}

static char *slot_row(const view *slots, int64_t slot, int64_t row)
{
    return slots->data +
           (slot * slots->shape[1] + row) * slots->shape[2] * dtype_size(slots->dtype);
}

static void read_scaled_key(char *to, const selection *call, const query_group *group,
                            int64_t position)
{
    float key[WIDEST_SCALED_KEY];
    float scales[WIDEST_SCALED_KEY];
    int64_t width = call->key->shape[3];
    int64_t part = width / call->key_scales->shape[3];
    read_key(key, DT_F32, call->key, group->own, position, group->head);
    read_key(scales, DT_F32, call->key_scales, group->own, position, group->head);
    for (int64_t first = 0; first < width; first += part) {
        float scale = scales[first / part];
#pragma omp simd
        for (int64_t i = first; i < first + part; i++)
            key[i] *= scale;
    }
    convert_dense(to, call->query->dtype, key, DT_F32, width);
}

static void gather_slots(void *context, int64_t begin, int64_t end)
{
    gathering *job = context;
    const selection *call = job->call;
    const view *from[] = {call->key_scales ? NULL : call->key, call->key_rope, call->value};
    const view *to[] = {job->key, job->key_rope, job->value};
    for (int64_t slot = begin; slot < end; slot++) {
        query_group *group = &job->groups[slot];
        int64_t *positions = (int64_t *)slot_row(job->positions, slot, 0);
        group->keys = list_keys(call, group, positions);
        for (int64_t row = 0; row < group->keys; row++) {
            if (call->key_scales)
                read_scaled_key(slot_row(job->key, slot, row), call, group, positions[row]);
            for (int part = 0; part < 3; part++) {
                if (from[part])
                    read_key(slot_row(to[part], slot, row), to[part]->dtype, from[part], group->own,
                             positions[row], group->head);
            }
        }
    }
}

/* [T, N, ...] as the group's [heads, 1, ...]. */
static const view *of_group(plan *p, const gathering *job, const view *v, int64_t slot)
{
    const query_group *group = &job->groups[slot];
    int64_t heads = job->call->query->shape[1] / job->call->key->shape[2];
    v = view_narrow(p, view_narrow(p, v, 0, group->token, 1), 1, group->head * heads, heads);
    return view_transpose(p, v, 0, 1);
}

static const view *of_slot(plan *p, const gathering *job, const view *slots, int64_t slot)
{
    return view_narrow(p, view_narrow(p, slots, 0, slot, 1), 1, 0, job->groups[slot].keys);
}

static void scatter_gradients(const gathering *job, const view *slots, const view *sums)
{
    if (!sums)
        return;
    const int64_t *shape = job->call->key->shape;
    int64_t width = slots->shape[2];
    for (int64_t slot = 0; slot < job->filled; slot++) {
        const query_group *group = &job->groups[slot];
        const int64_t *positions = (const int64_t *)slot_row(job->positions, slot, 0);
        for (int64_t row = 0; row < group->keys; row++) {
            float *from = (float *)slot_row(slots, slot, row);
            int64_t token =
                group->own->keys.batch * shape[1] + group->own->keys.start + positions[row];
            float *to = (float *)sums->data + (token * shape[2] + group->head) * width;
#pragma omp simd
            for (int64_t i = 0; i < width; i++) {
                to[i] += from[i];
                from[i] = 0;
            }
        }
    }
}

static void attend_slots(plan *p, gathering *job)
{
    static const empty_row zeros = {0};
    const selection *call = job->call;
    arena mark = p->memory;
    parallel_for(job->filled, parallel_grain(job->key->shape[1] * job->key->shape[2]), gather_slots,
                 job);
    attention each[MOST_SLOTS];
    for (int64_t i = 0; i < job->filled; i++) {
        each[i] = (attention){.query = of_group(p, job, call->query, i),
                              .query_rope = of_group(p, job, call->query_rope, i),
                              .key = of_slot(p, job, job->key, i),
                              .key_rope = of_slot(p, job, job->key_rope, i),
                              .value = of_slot(p, job, job->value ? job->value : job->key, i),
                              .scale = call->scale,
                              .out = of_group(p, job, call->out, i),
                              .largest = of_group(p, job, call->largest, i),
                              .total = of_group(p, job, call->total, i),
                              .empty = &zeros,
                              .out_gradient = of_group(p, job, call->out_gradient, i),
                              .query_gradient = of_group(p, job, call->query_gradient, i),
                              .key_gradient = of_slot(p, job, job->key_gradient, i),
                              .query_rope_gradient = of_group(p, job, call->query_rope_gradient, i),
                              .key_rope_gradient = of_slot(p, job, job->key_rope_gradient, i),
                              .value_gradient = of_slot(
                                  p, job, job->value ? job->value_gradient : job->key_gradient, i)};
    }
    if (call->out_gradient) {
        op_attention_backward(p, job->filled, each);
        scatter_gradients(job, job->key_gradient, call->key_gradient);
        scatter_gradients(job, job->key_rope_gradient, call->key_rope_gradient);
        scatter_gradients(job, job->value_gradient, call->value_gradient);
    } else {
        op_attention(p, job->filled, each);
    }
    job->filled = 0;
    plan_rewind(p, mark);
}

static const view *slots_for(plan *p, const view *v, dtype type, int64_t slots, int64_t longest)
{
    return v ? temporary(p, type, 3, (int64_t[]){slots, longest, size_at(v, -1)}) : NULL;
}

static void clear(plan *p, const view *v)
{
    if (v)
        op_fill(p, 0, v);
}

static const view *sums_for(plan *p, const view *gradient)
{
    const view *sums = gradient ? temporary_like(p, DT_F32, gradient) : NULL;
    clear(p, sums);
    return sums;
}

static int64_t longest_list(const selection *call, const sequence *all, int64_t count)
{
    int64_t longest = 1;
    int64_t heads = call->key->shape[2];
    for (const sequence *own = all; own < all + count; own++) {
        for (int64_t i = 0; i < own->queries * heads; i++) {
            query_group group = {own, own->first_query + i / heads, i % heads, 0};
            int64_t keys = list_keys(call, &group, NULL);
            longest = keys > longest ? keys : longest;
        }
    }
    return longest;
}

static void attend_all(plan *p, const selection *call, const sequence *all, int64_t count)
{
    dtype type = call->query->dtype;
    int64_t longest = longest_list(call, all, count);
    int64_t slots = least(MOST_SLOTS, 2 + SLOT_BUDGET / (longest * call->key->shape[3]));
    gathering job = {.call = call,
                     .positions = temporary(p, DT_I64, 3, (int64_t[]){slots, longest, 1}),
                     .key = slots_for(p, call->key, type, slots, longest),
                     .key_rope = slots_for(p, call->key_rope, type, slots, longest),
                     .value = slots_for(p, call->value, type, slots, longest),
                     .key_gradient = slots_for(p, call->key_gradient, DT_F32, slots, longest),
                     .key_rope_gradient =
                         slots_for(p, call->key_rope_gradient, DT_F32, slots, longest),
                     .value_gradient = slots_for(p, call->value_gradient, DT_F32, slots, longest)};
    clear(p, job.key_gradient);
    clear(p, job.key_rope_gradient);
    clear(p, job.value_gradient);
    for (const sequence *own = all; own < all + count; own++) {
        for (int64_t i = 0; i < own->queries * call->key->shape[2] && computing(p); i++) {
            job.groups[job.filled++] =
                (query_group){own, own->first_query + i % own->queries, i / own->queries, 0};
            if (job.filled == slots)
                attend_slots(p, &job);
        }
    }
    if (job.filled > 0 && computing(p))
        attend_slots(p, &job);
}

void op_selection(plan *p, const selection *given, const sequence_layout *layout)
{
    if (!computing(p))
        return;
    selection call = *given;
    call.indices = dense_input(p, given->indices, DT_I32);
    const sequence *all = want_sequences(p, layout);
    for (int64_t i = 0; i < layout->count && computing(p); i++)
        want_blocks(p, &call, &all[i], given->indices);
    if (call.out_gradient) {
        call.key_gradient = sums_for(p, given->key_gradient);
        call.key_rope_gradient = sums_for(p, given->key_rope_gradient);
        call.value_gradient = sums_for(p, given->value_gradient);
        clear(p, call.query_gradient);
        clear(p, call.query_rope_gradient);
    } else {
        clear(p, call.out);
        clear(p, call.largest);
        clear(p, call.total);
    }
    if (computing(p))
        attend_all(p, &call, all, layout->count);
    if (call.out_gradient) {
        op_copy(p, call.key_gradient, given->key_gradient);
        op_copy(p, call.key_rope_gradient, given->key_rope_gradient);
        op_copy(p, call.value_gradient, given->value_gradient);
    }
}
