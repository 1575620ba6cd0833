#include "ops/serving/paged_cache.h"

#include "chip/chip.h"
#include "ops/serving/compression.h"
#include "ops/serving/pages.h"

/* The first are in the order of `compression`. */
#define SCATTER_MODES "Alibi|Rope|Omni|None|Nct|NHSD"
enum {
    SCATTER_PLAIN = COMPRESSION_COUNT,
    SCATTER_STRIDED,
    SCATTER_HEADS_FIRST,
};

enum {
    MOST_HEADS_FIRST = 4095,
    RESERVED_UB_BYTES = 1024,
};

static bool is_in_panels(plan *p, const char *cache_mode)
{
    return cache_mode && *cache_mode && want_choice(p, "cacheMode", cache_mode, "Norm|PA_NZ") == 1;
}

/* A cache is [blocks, ..., block size, last] in panels or with its heads first. */
static const view *pages_of(plan *p, const view *cache, bool tokens_last)
{
    cache = as_it_lies(p, cache);
    return tokens_last ? view_move_axis(p, cache, cache->rank - 2, 1) : cache;
}

static void want_same_blocks(plan *p, const view *values, const view *keys)
{
    if (size_at(values, 0) != size_at(keys, 0) || size_at(values, 1) != size_at(keys, 1))
        plan_refuse(p,
                    "%s has %" PRId64 " blocks of %" PRId64 " tokens, but %s has %" PRId64
                    " of %" PRId64,
                    name_of(p, values), size_at(values, 0), size_at(values, 1), name_of(p, keys),
                    size_at(keys, 0), size_at(keys, 1));
}

/* The slot of each row of the outputs. */
static const view *gathered_slots(plan *p, const gather_cache_arguments *a, const view *pages)
{
    const view *slots = skipped_slots(p, a->key_ref->shape[0]);
    const view *tables = dense_input(p, a->block_tables, DT_I64);
    const view *lengths = dense_input(p, a->seq_lens, DT_I64);
    const view *offsets = dense_input(p, if_given(a->seq_offset), DT_I64);
    if (!computing(p))
        return slots;
    const int64_t *table = (const int64_t *)tables->data;
    const int64_t *length_of = (const int64_t *)lengths->data;
    int64_t block_size = pages->shape[1];
    int64_t columns = tables->shape[1];
    int64_t row = a->is_seq_lens_cumsum ? length_of[0] : 0;
    for (int64_t i = 0; computing(p) && i < tables->shape[0]; i++) {
        int64_t length = a->is_seq_lens_cumsum ? length_of[i + 1] - row : length_of[i];
        int64_t first = offsets ? ((const int64_t *)offsets->data)[i] / block_size : 0;
        int64_t end = first + (length + block_size - 1) / block_size;
        if (row < 0 || length < 0 || row + length > slots->shape[0])
            plan_refuse(p, "seqLens puts %" PRId64 " tokens at row %" PRId64 " of %s", length, row,
                        describe(p, a->key_ref));
        else if (length > 0 && (first < 0 || end > columns))
            plan_refuse(p, "sequence %" PRId64 " needs columns %" PRId64 " to %" PRId64 " of %s", i,
                        first, end - 1, describe(p, a->block_tables));
        for (int64_t at = i * columns + first; computing(p) && at < i * columns + end; at++) {
            if (table[at] < 0 || table[at] >= pages->shape[0])
                fault_on_index(p, a->block_tables, at, table[at], 0, pages->shape[0] - 1);
        }
        if (computing(p) && length > 0)
            fill_slots((int64_t *)slots->data + row, length, table + i * columns + first,
                       block_size);
        row += length;
    }
    return slots;
}

/* `out` with the last axes of the pages. */
static const view *gathered_tokens(plan *p, const view *out, const view *pages, int64_t rows,
                                   bool in_panels)
{
    if (!in_panels) {
        want_shape(p, out, 3, (int64_t[]){rows, size_at(pages, 2), size_at(pages, 3)});
        return out;
    }
    want_size(p, pages, -1, PANEL_BYTES / dtype_size(pages->dtype));
    want_shape(p, out, 2, (int64_t[]){rows, size_at(pages, 2) * size_at(pages, 3)});
    return view_split(p, out, 1, size_at(pages, 2));
}

void op_gather_cache(plan *p, const gather_cache_arguments *a)
{
    bool in_panels = is_in_panels(p, a->cache_mode);
    const view *key_pages = pages_of(p, a->key_cache, in_panels);
    const view *value_pages = pages_of(p, a->value_cache, in_panels);
    want_same_blocks(p, value_pages, key_pages);
    int64_t sequences = size_at(a->block_tables, 0);
    want_elements(p, a->seq_lens, sequences + a->is_seq_lens_cumsum);
    want_elements(p, if_given(a->seq_offset), sequences);
    int64_t rows = size_at(a->key_ref, 0);
    const view *keys = gathered_tokens(p, a->key_ref, key_pages, rows, in_panels);
    const view *values = gathered_tokens(p, a->value_ref, value_pages, rows, in_panels);
    if (refused(p))
        return;
    const view *slots = gathered_slots(p, a, key_pages);
    load_tokens(p, key_pages, slots, keys);
    load_tokens(p, value_pages, slots, values);
}

/* The pages of a cache for `tokens`, [count, heads, size]. */
static const view *pages_for(plan *p, const view *tokens, const view *cache, bool in_panels,
                             int mode)
{
    want_rank(p, tokens, 3, 3);
    want_nonempty(p, tokens);
    want_same_dtype(p, cache, tokens);
    want_rank(p, cache, 4, in_panels ? 5 : 4);
    if (refused(p))
        return cache;
    int64_t heads = mode < COMPRESSION_COUNT ? 1 : tokens->shape[1];
    int64_t size = tokens->shape[2];
    int64_t panel = PANEL_BYTES / dtype_size(tokens->dtype);
    bool tokens_last = in_panels || mode == SCATTER_HEADS_FIRST;
    if (tokens_last && size % panel != 0)
        plan_refuse(p, "the last size of %s must be a multiple of %" PRId64, describe(p, tokens),
                    panel);
    want_size(p, cache, -1, in_panels ? panel : size);
    if (in_panels && cache->rank == 4)
        want_size(p, cache, 1, heads * size / panel);
    else
        want_size(p, cache, tokens_last ? 1 : 2, heads);
    if (cache->rank == 5)
        want_size(p, cache, 2, size / panel);
    const view *pages = pages_of(p, cache, tokens_last);
    want_range(p, "the number of tokens", tokens->shape[0], 1, slot_count(pages));
    return pages;
}

/* In the mode Nct, the arguments say where the tokens lie. */
static const view *strided_tokens(plan *p, const scatter_cache_arguments *a, const view *tokens,
                                  int which)
{
    if (!want_given(p, a->strides, "strides") || !want_given(p, a->offsets, "offsets"))
        return tokens;
    want_count(p, "strides", a->strides->count, 2, INT64_MAX);
    want_count(p, "offsets", a->offsets->count, 2, INT64_MAX);
    view *found = view_edit(p, tokens);
    if (!found)
        return tokens;
    int64_t most = (int64_t)1 << TENSOR_MAX_ELEMENTS_LOG2;
    int64_t offset = a->offsets->items[which];
    found->strides[0] = a->strides->items[which];
    found->strides[1] = found->shape[2];
    found->strides[2] = 1;
    want_range(p, "a stride", found->strides[0], 1, most / found->shape[0]);
    want_range(p, "an offset", offset, 0, most);
    if (refused(p))
        return tokens;
    view_advance(found, offset);
    int64_t last = offset + (found->shape[0] - 1) * found->strides[0];
    touch_packed(p, tokens, last + found->shape[1] * found->shape[2]);
    return found;
}

static void want_token_fits(plan *p, const view *key, const view *value)
{
    int64_t heads = size_at(key, 1);
    want_same_dtype(p, value, key);
    want_range(p, "the number of heads", heads, 1, MOST_HEADS_FIRST);
    if (!refused(p))
        want_range(p, "the size in bytes of a key and a value",
                   heads * (size_at(key, 2) + size_at(value, 2)) * dtype_size(key->dtype), 1,
                   current_chip()->ub_bytes - RESERVED_UB_BYTES);
}

void op_scatter_cache(plan *p, const scatter_cache_arguments *a)
{
    p->refusal_status = ACLNN_ERR_INNER_TILING_ERROR;
    bool in_panels = is_in_panels(p, a->cache_mode);
    int mode = SCATTER_PLAIN;
    if (!in_panels && a->scatter_mode && *a->scatter_mode)
        mode = want_choice(p, "scatterMode", a->scatter_mode, SCATTER_MODES);
    bool may_lack_values = !in_panels && (mode == SCATTER_PLAIN || mode == SCATTER_STRIDED);
    int parts = may_lack_values && a->value_cache_ref->rank == 0 ? 1 : 2;
    const view *tokens[] = {a->key, a->value};
    const view *pages[] = {a->key_cache_ref, a->value_cache_ref};
    for (int i = 0; i < parts; i++) {
        pages[i] = pages_for(p, tokens[i], pages[i], in_panels, mode);
        want_same_but_along(p, tokens[i], a->key, 2);
        want_same_blocks(p, pages[i], pages[0]);
        if (mode == SCATTER_STRIDED)
            tokens[i] = strided_tokens(p, a, tokens[i], i);
    }
    if (parts == 1) {
        leave_untouched(p, a->value);
        leave_untouched(p, a->value_cache_ref);
    } else if (!in_panels || a->value->dtype == DT_I8) {
        want_same_dtype(p, a->value, a->key);
    }
    if (mode == SCATTER_HEADS_FIRST)
        want_token_fits(p, a->key, a->value);
    if (mode < COMPRESSION_COUNT) {
        head_windows windows = {(compression)mode, a->slot_mapping, a->compress_lens,
                                a->compress_seq_offset, a->seq_lens};
        store_compressed(p, &windows, tokens, pages);
        return;
    }
    want_elements(p, a->slot_mapping, size_at(a->key, 0));
    const view *slots = checked_slots(p, a->slot_mapping, slot_count(pages[0]));
    for (int i = 0; i < parts; i++)
        store_tokens(p, tokens[i], pages[i], slots);
}
