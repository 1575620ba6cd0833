/* Checking sequences, cutting them into tiles, and sharing those among the threads. */
#include "ops/attention/tiles.h"

#include <stdatomic.h>

#include "base/rounding.h"
#include "kernels/scratch.h"

enum {
    FEWEST_QUERIES = 24,      /* of a head in a tile, where there are that many */
    PRODUCTS_PER_ELEMENT = 8, /* that take as long as the element of parallel_grain */
};

typedef struct tile_place {
    const attention *job;
    int64_t key_head;
    int64_t first_head;
    int64_t heads;
    int64_t first_query;
    int64_t queries;
    bool leads; /* it is the first tile of its key head */
} tile_place;

typedef struct tile_list {
    tile_place *places; /* NULL while counting */
    int64_t count;
    bool owns_keys;
    tile_pass *pass;
    atomic_bool out_of_memory;
} tile_list;

static int64_t key_heads_of(const attention *job)
{
    return size_at(job->key, job->pages ? 2 : 0);
}

static int64_t key_length_of(const attention *job)
{
    return job->pages ? job->paged_length : size_at(job->key, 1);
}

static void want_like_keys(plan *p, const view *v, const view *key)
{
    want_dtype(p, v, PRODUCT_TYPES & ~ONLY(DT_I4));
    want_rank(p, v, key->rank, key->rank);
    for (int axis = 0; axis < key->rank - 1; axis++)
        want_size(p, v, axis, key->shape[axis]);
}

static void want_pages(plan *p, const attention *job)
{
    want_rank(p, job->pages, 1, 1);
    want_dtype(p, job->pages, ONLY(DT_I32));
    if (refused(p) || job->paged_length == 0)
        return;
    int64_t block = job->key->shape[1];
    if (job->paged_length < 0 || block == 0 ||
        (job->paged_length - 1) / block >= job->pages->shape[0]) {
        plan_refuse(p, "%s, in blocks of %" PRId64 ", cannot hold %" PRId64 " keys",
                    describe(p, job->pages), block, job->paged_length);
        return;
    }
    const view *used = view_narrow(p, job->pages, 0, 0, pieces_of(job->paged_length, block));
    checked_indices(p, used, job->key->shape[0], NEGATIVE_REFUSED);
}

static void want_sequence(plan *p, const attention *job)
{
    const view *query = job->query;
    int key_rank = job->pages ? 4 : 3;
    want_rank(p, query, 3, 3);
    want_rank(p, job->key, key_rank, key_rank);
    if (refused(p))
        return;
    int64_t heads = query->shape[0];
    int64_t length = query->shape[1];
    if (heads > 0 && (key_heads_of(job) == 0 || heads % key_heads_of(job) != 0))
        plan_refuse(p, "%" PRId64 " query heads cannot share %" PRId64 " key heads evenly", heads,
                    key_heads_of(job));
    want_size(p, job->key, -1, width_of(query));
    want_like_keys(p, job->key, job->key);
    want_like_keys(p, job->value, job->key);
    want_like_keys(p, job->key_rope, job->key);
    if (!job->query_rope != !job->key_rope)
        plan_refuse(p, "the rope parts of the query and the key must be given together");
    want_shape(p, job->query_rope, 3, (int64_t[]){heads, length, width_of(job->key_rope)});
    want_shape(p, job->out, 3, (int64_t[]){heads, length, width_of(job->value)});
    want_shape(p, job->largest, 2, query->shape);
    want_shape(p, job->total, 2, query->shape);
    want_shape(p, job->lse, 2, query->shape);
    want_shape(p, job->sinks, 1, query->shape);
    const int64_t scores[] = {heads, length, key_length_of(job)};
    view_expand(p, job->bias, 3, scores);
    view_expand(p, job->hidden, 3, scores);
    if (job->pages)
        want_pages(p, job);
}

/* Late queries come first, since under a causal mask they take longest. */
static void list_tiles(tile_list *list, const attention *job, bool is_alone)
{
    int64_t all_heads = job->query->shape[0];
    int64_t length = job->query->shape[1];
    if (all_heads == 0 || length == 0)
        return;
    int64_t group = all_heads / key_heads_of(job);
    int64_t heads = least(group, SCORE_ROWS / least(length, FEWEST_QUERIES));
    if (is_alone) /* leave work for a second thread */
        heads = least(heads, pieces_of(all_heads, 2));
    int64_t queries = SCORE_ROWS / heads;
    tile_place place = {.job = job};
    for (; place.key_head < key_heads_of(job); place.key_head++) {
        place.leads = true;
        for (int64_t head = 0; head < group; head += heads) {
            place.first_head = place.key_head * group + head;
            place.heads = least(heads, group - head);
            for (int64_t i = pieces_of(length, queries) - 1; i >= 0; i--) {
                place.first_query = i * queries;
                place.queries = least(queries, length - place.first_query);
                if (list->places)
                    list->places[list->count] = place;
                list->count++;
                place.leads = false;
            }
        }
    }
}

static bool run_tile(const tile_place *place, tile_pass *pass)
{
    const attention *job = place->job;
    int64_t rows = place->heads * place->queries;
    int64_t query_width = width_of(job->query) + width_of(job->query_rope);
    int64_t widths = 2 * (SCORE_COLUMNS + query_width) + width_of(job->value);
    int64_t bytes;
    if (__builtin_mul_overflow(widths, rows * (int64_t)sizeof(float), &bytes))
        return false;
    static _Thread_local scratch_buffer scratch;
    score_tile tile = {.job = job,
                       .loops = ISA_PICK(score_rows),
                       .key_head = place->key_head,
                       .first_head = place->first_head,
                       .first_query = place->first_query,
                       .queries = place->queries,
                       .rows = rows,
                       .end_key = key_length_of(job),
                       .scores = scratch_take(&scratch, bytes)};
    if (!tile.scores)
        return false;
    tile.spare = tile.scores + rows * SCORE_COLUMNS;
    tile.query = tile.spare + rows * SCORE_COLUMNS;
    tile.query_rope = tile.query + rows * width_of(job->query);
    tile.room = tile.query + rows * query_width;
    load_rows(&tile, tile.query, job->query);
    load_rows(&tile, tile.query_rope, job->query_rope);
    pass(&tile);
    return !tile.out_of_memory;
}

static void run_tiles(void *context, int64_t begin, int64_t end)
{
    tile_list *list = context;
    if (list->owns_keys) {
        while (begin < list->count && !list->places[begin].leads)
            begin++;
        while (end < list->count && !list->places[end].leads)
            end++;
    }
    for (int64_t i = begin; i < end; i++) {
        if (!run_tile(&list->places[i], list->pass))
            atomic_store(&list->out_of_memory, true);
    }
}

static int64_t grain_of(const tile_list *list)
{
    double products = 0;
    for (const tile_place *place = list->places; place < list->places + list->count; place++) {
        const attention *job = place->job;
        double rows = (double)(place->heads * place->queries + PRODUCT_FEW_ROWS);
        double widths = (double)width_of(job->query) + (double)width_of(job->value);
        products += rows * (double)key_length_of(job) * widths;
    }
    double cost = products / (double)list->count / PRODUCTS_PER_ELEMENT;
    return parallel_grain(cost < INT32_MAX ? (int64_t)cost + 1 : INT32_MAX);
}

void each_score_tile(plan *p, int64_t count, const attention *sequences, bool owns_keys,
                     tile_pass *pass)
{
    for (int64_t i = 0; i < count && !refused(p); i++)
        want_sequence(p, &sequences[i]);
    tile_list list = {.owns_keys = owns_keys, .pass = pass};
    for (int64_t i = 0; i < count && computing(p); i++)
        list_tiles(&list, &sequences[i], count == 1);
    if (list.count == 0)
        return;
    list.places = plan_allocate(p, list.count, sizeof(tile_place));
    if (!list.places)
        return;
    list.count = 0;
    for (int64_t i = 0; i < count; i++)
        list_tiles(&list, &sequences[i], count == 1);
    parallel_for(list.count, grain_of(&list), run_tiles, &list);
    if (atomic_load(&list.out_of_memory))
        plan_refuse(p, "the host has no memory for a tile of attention scores");
}
