#include "ops/sparse/sequences.h"

#include <string.h>

#include "base/rounding.h"

/* `used` counts the packed tokens so far. */
static extent next_extent(plan *p, const int_list *lengths, length_form form, int64_t room,
                          int64_t index, int64_t *used)
{
    int64_t lowest = form == RUNNING_TOTALS ? *used : 0;
    int64_t highest = form == PACKED ? room - *used : room;
    int64_t given = lengths ? lengths->items[index] : room;
    if (lengths && (given < lowest || given > highest)) {
        plan_refuse(p, "%s[%" PRId64 "] is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                    lengths->name, index, given, lowest, highest);
        return (extent){0};
    }
    if (form == PADDED)
        return (extent){index, 0, given};
    extent found = {0, *used, given - lowest};
    *used += found.length;
    return found;
}

void want_key_pages(plan *p, const sequence_layout *layout, int64_t index, int64_t begin,
                    int64_t end)
{
    if (!layout->table || !computing(p) || begin >= end)
        return;
    arena mark = p->memory;
    int64_t page = layout->cache->shape[1];
    const view *row = view_select(p, layout->table, 0, index);
    checked_indices(p, view_narrow(p, row, 0, begin / page, pieces_of(end, page) - begin / page),
                    layout->cache->shape[0], NEGATIVE_REFUSED);
    plan_rewind(p, mark);
}

const sequence *want_sequences(plan *p, const sequence_layout *layout)
{
    const int_list *lists[] = {layout->query_lengths, layout->key_lengths};
    for (int i = 0; i < 2; i++) {
        if (lists[i])
            want_count(p, lists[i]->name, lists[i]->count, layout->count, layout->count);
    }
    want_rank(p, layout->table, 2, 2);
    want_size(p, layout->table, 0, layout->count);
    if (refused(p))
        return NULL;
    const view *table = dense_input(p, layout->table, DT_I32);
    int64_t key_room = layout->cache->shape[1];
    if (table && __builtin_mul_overflow(key_room, table->shape[1], &key_room))
        key_room = INT64_MAX;
    sequence *all = plan_allocate(p, layout->count + 1, sizeof(sequence));
    int64_t queries_used = 0;
    int64_t keys_used = 0;
    for (int64_t i = 0; i < layout->count && !refused(p); i++) {
        extent queries = next_extent(p, layout->query_lengths, layout->query_form,
                                     layout->query_room, i, &queries_used);
        all[i] = (sequence){
            .first_query = queries.batch * layout->query_room + queries.start,
            .queries = queries.length,
            .keys = next_extent(p, layout->key_lengths, layout->key_form, key_room, i, &keys_used)};
        if (table && computing(p))
            all[i].pages = (const int32_t *)table->data + i * table->shape[1];
        if (!layout->checks_own_pages && queries.length > 0)
            want_key_pages(p, layout, i, 0, all[i].keys.length);
    }
    return refused(p) ? NULL : all;
}

static const int_list *listed_lengths(plan *p, const view *lengths, int64_t count)
{
    want_elements(p, lengths, count);
    if (!lengths || !computing(p))
        return NULL;
    const view *dense = dense_input(p, lengths, DT_I64);
    int_list *list = plan_allocate(p, 1, sizeof(int_list));
    if (refused(p))
        return NULL;
    *list = (int_list){lengths->name, count, (const int64_t *)dense->data};
    return list;
}

sequence_layout want_named_layout(plan *p, const named_layout *named)
{
    const char *query_layout = named->query_layout ? named->query_layout : "BSND";
    const char *key_layout = named->key_layout ? named->key_layout : "BSND";
    bool packs_queries = strcmp(query_layout, "TND") == 0;
    bool packs_keys = strcmp(key_layout, "TND") == 0;
    bool is_paged = strcmp(key_layout, "PA_BSND") == 0;
    if (!is_paged && packs_queries != packs_keys)
        plan_refuse(p, "queries in %s cannot meet keys in %s", query_layout, key_layout);
    else if (is_paged != (named->table != NULL))
        plan_refuse(p, "a block table goes with keys in PA_BSND, and only with those");
    else if (packs_queries && !named->query_lengths)
        plan_refuse(p, "queries in TND need their lengths");
    else if ((is_paged || packs_keys) && !named->key_lengths)
        plan_refuse(p, "keys in %s need their lengths", key_layout);
    want_rank(p, named->query, 4 - packs_queries, 4 - packs_queries);
    want_rank(p, named->key, 4 - packs_keys, 4 - packs_keys);
    if (refused(p))
        return (sequence_layout){0};
    int64_t count = packs_queries ? element_count(named->query_lengths) : named->query->shape[0];
    int64_t page = named->key->shape[1];
    if (is_paged && (page % 16 != 0 || page > 1024))
        plan_refuse(p, "%s must have blocks of a multiple of 16 tokens, up to 1024",
                    describe(p, named->key));
    want_rank(p, named->table, 2, 2);
    want_size(p, named->table, 0, count);
    if (!is_paged && !packs_keys)
        want_size(p, named->key, 0, count);
    return (sequence_layout){.count = count,
                             .query_lengths = listed_lengths(p, named->query_lengths, count),
                             .query_form = packs_queries ? RUNNING_TOTALS : PADDED,
                             .query_room = size_at(named->query, -3),
                             .key_lengths = listed_lengths(p, named->key_lengths, count),
                             .key_form = packs_keys ? RUNNING_TOTALS : PADDED,
                             .cache = view_with_rank(p, named->key, 4),
                             .table = named->table};
}

typedef const view *reshaper(plan *p, const view *v, int rank, const int64_t *shape);

static const view *by_tokens(plan *p, const view *v, int rank, reshaper *reshape)
{
    if (!v || refused(p) || v->rank == rank)
        return v;
    int64_t shape[VIEW_MAX_RANK];
    memcpy(shape, v->shape + 1, (size_t)rank * sizeof(int64_t));
    shape[0] *= v->shape[0];
    return reshape(p, v, rank, shape);
}

const view *tokens_in(plan *p, const view *v, int rank)
{
    return by_tokens(p, v, rank, reshaped_input);
}

const view *tokens_out(plan *p, const view *v, int rank)
{
    return by_tokens(p, v, rank, reshaped_output);
}

void read_key(void *to, dtype type, const view *cache, const sequence *own, int64_t position,
              int64_t head)
{
    int64_t block = own->pages ? own->pages[position / cache->shape[1]] : own->keys.batch;
    int64_t row = own->pages ? position % cache->shape[1] : own->keys.start + position;
    int64_t at = block * cache->strides[0] + row * cache->strides[1] + head * cache->strides[2];
    int64_t size = dtype_size(cache->dtype);
    convert(to, type, dtype_size(type), cache->data + at * size, cache->dtype,
            cache->strides[3] * size, cache->shape[3]);
}

const view *gathered_keys(plan *p, const view *cache, const sequence *own, dtype type)
{
    int64_t length = own->keys.length;
    const view *keys = temporary(p, type, 3, (int64_t[]){cache->shape[2], length, cache->shape[3]});
    int64_t bytes = cache->shape[3] * dtype_size(type);
    for (int64_t position = 0; position < length && computing(p); position++) {
        for (int64_t head = 0; head < cache->shape[2]; head++)
            read_key(keys->data + (head * length + position) * bytes, type, cache, own, position,
                     head);
    }
    return keys;
}

void want_no_band(plan *p, int64_t before, int64_t after)
{
    if (before != INT64_MAX || after != INT64_MAX)
        plan_refuse(
            p, "preTokens is %" PRId64 " and nextTokens is %" PRId64 ", but both must be %" PRId64,
            before, after, INT64_MAX);
}

bool want_groups(plan *p, int64_t heads, int64_t key_heads)
{
    if (key_heads <= 0 || heads <= 0 || heads % key_heads != 0)
        plan_refuse(p, "%" PRId64 " query heads cannot share %" PRId64 " key heads evenly", heads,
                    key_heads);
    return !refused(p);
}
