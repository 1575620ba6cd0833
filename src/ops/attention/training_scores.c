#include "ops/attention/training_scores.h"

#include "ops/primitives/ignored.h"

enum {
    COMPRESSED_SHIFT_ROWS = 1024,
    TRIANGLE_ROWS = 2048,
    PREFIX_MASK_ROWS = 3072,
};

typedef struct lengths {
    int64_t queries;
    int64_t keys;
} lengths;

static lengths lengths_of(const training_attention_arguments *call, const arranged_training *all,
                          int64_t index)
{
    return (lengths){extent_of(call->actual_seq_qlen, index, all->scores[2]).length,
                     extent_of(call->actual_seq_kv_len, index, all->scores[3]).length};
}

/* How many sequences may differ in their lengths. */
static int64_t distinct_of(const training_attention_arguments *call, const arranged_training *all)
{
    return is_packed(call) ? all->scores[0] : 1;
}

static void want_square(plan *p, const training_attention_arguments *call,
                        const arranged_training *all, int64_t first, const char *when)
{
    for (int64_t i = first; i < distinct_of(call, all) && !refused(p); i++) {
        lengths of = lengths_of(call, all, i);
        if (of.queries != of.keys)
            plan_refuse(p,
                        "sequence %" PRId64 " has %" PRId64 " queries and %" PRId64
                        " keys, but with %s a 910B takes as many of each",
                        i, of.queries, of.keys, when);
    }
}

/* ---- Shifts ---- */

static int64_t start_in(plan *p, const int_list *starts)
{
    if (!if_listed(starts))
        return 0;
    want_range(p, starts->name, starts->items[0], INT32_MIN, INT32_MAX);
    return refused(p) ? 0 : starts->items[0];
}

static void arrange_slopes(plan *p, const training_attention_arguments *call,
                           arranged_training *all)
{
    const view *slopes = call->pse_shift;
    int rank = slopes->rank == 1 ? 1 : 2;
    want_shape(p, slopes, rank, all->scores + 2 - rank);
    all->whole.slopes = view_expand(p, slopes, 2, all->scores);
    all->whole.slopes_root = call->pse_type == SLOPE_TIMES_ROOT;
    all->whole.slope_origin = start_in(p, call->kv_start_idx) - start_in(p, call->q_start_idx);
    if (!is_packed(call)) {
        want_square(p, call, all, 0, "pseType 2 or 3");
    } else if (all->sparse.mode == SPARSE_LAST_IS_BAND) {
        plan_refuse(p, "a 910B takes no pseType 2 or 3 with sparseMode 7");
    } else if (all->sparse.mode == SPARSE_FIRST_IS_BAND) {
        lengths first = lengths_of(call, all, 0);
        want_range(p, "with sparseMode 8, kvStartIdx less qStartIdx", all->whole.slope_origin,
                   first.queries - first.keys, first.queries - first.keys);
        want_square(p, call, all, 1, "slopes and sparseMode 8");
    }
}

/* The last rows of a causal shift that depends on the distance alone, so that the very last one
 * holds every value. */
static void expand_shift(plan *p, const training_attention_arguments *call, arranged_training *all)
{
    const sparsity *sparse = &all->sparse;
    int64_t keys = all->scores[3];
    want_square(p, call, all, 0, "a shift compressed to 1024 rows");
    bool has_band = sparse->mode == SPARSE_BAND_AND_MASK || sparse->mode == SPARSE_BAND_FROM_END;
    if (sparse->mode != SPARSE_CAUSAL_FROM_START && sparse->mode != SPARSE_CAUSAL_FROM_END &&
        !(has_band && sparse->before >= keys && sparse->after == 0))
        plan_refuse(p, "a 910B takes a shift compressed to 1024 rows only with a causal mask");
    const view *last = view_select(p, call->pse_shift, 2, COMPRESSED_SHIFT_ROWS - 1);
    const view *line =
        temporary(p, DT_F32, 3, (int64_t[]){last->shape[0], last->shape[1], 2 * keys});
    op_fill(p, 0, line);
    op_copy(p, last, view_narrow(p, line, 2, 0, keys));
    view *square = view_edit(p, view_unsqueeze(p, view_narrow(p, line, 2, keys - 1, keys), 2));
    if (square) {
        square->shape[2] = keys;
        square->strides[2] = -1;
    }
    all->whole.bias = square;
}

static void arrange_packed_shifts(plan *p, const training_attention_arguments *call,
                                  arranged_training *all)
{
    double pairs = 0;
    for (int64_t i = 0; i < all->scores[0]; i++) {
        lengths of = lengths_of(call, all, i);
        pairs += (double)of.queries * (double)of.keys;
    }
    double by_pair = pairs * (double)call->head_num;
    double by_key = (double)last_of(call->actual_seq_kv_len) * (double)call->head_num;
    double given = (double)size_at(call->pse_shift, 0);
    if (given != by_pair && given != by_key)
        plan_refuse(p, "%s must be [%.0f], [%.0f] or [B or 1, N, 1024, Skv]",
                    describe(p, call->pse_shift), by_pair, by_key);
    all->shifts_each_query = given != by_key;
    all->packed_shifts = flattened(p, call->pse_shift);
}

static void arrange_shift(plan *p, const training_attention_arguments *call, arranged_training *all)
{
    const view *shift = call->pse_shift;
    const int64_t *scores = all->scores;
    int64_t batch = size_at(shift, 0) == 1 ? 1 : scores[0];
    int64_t rows = size_at(shift, 2) == 1 ? 1 : scores[2];
    all->whole.bias_factor = call->pse_type == SHIFT_THEN_SCALE ? call->scale_value : 1;
    if (has_shape(shift, 4, (int64_t[]){batch, scores[1], COMPRESSED_SHIFT_ROWS, scores[3]}) &&
        (is_packed(call) || scores[2] > COMPRESSED_SHIFT_ROWS))
        expand_shift(p, call, all);
    else if (is_packed(call))
        arrange_packed_shifts(p, call, all);
    else if (has_shape(shift, 4, (int64_t[]){batch, scores[1], rows, scores[3]}))
        all->whole.bias = shift;
    else
        plan_refuse(p, "%s must be [B or 1, N, Sq or 1, Skv], for scores of shape %s",
                    describe(p, shift), shape_text(p, 4, scores));
}

/* ---- Masks ---- */

static void drop_sparsity(plan *p, sparsity *sparse, const int64_t scores[4])
{
    bool is_narrow = sparse->before < scores[2] - 1 || sparse->after < scores[3] - 1;
    if (sparse->mode > SPARSE_MASK || (sparse->mode == SPARSE_BAND_AND_MASK && is_narrow))
        warn_ignored(p, "attenMaskOptional is null, so sparseMode, preTokens and nextTokens have "
                        "no effect, and each query sees every key");
    sparse->mode = SPARSE_MASK;
}

static void want_band(plan *p, const sparsity *sparse)
{
    bool has_band = sparse->mode == SPARSE_BAND_AND_MASK || sparse->mode == SPARSE_BAND_FROM_END;
    if (has_band && (__int128)sparse->before + sparse->after < 0)
        plan_refuse(p,
                    "preTokens is %" PRId64 " and nextTokens %" PRId64
                    ", which leave no key between them",
                    sparse->before, sparse->after);
}

static sparsity sparsity_of(const arranged_training *all, int64_t index)
{
    sparsity own = all->sparse;
    if (own.mode == SPARSE_PREFIX)
        own.mode = SPARSE_CAUSAL_FROM_END;
    else if (own.mode == SPARSE_LAST_IS_BAND)
        own.mode = index == all->banded ? SPARSE_BAND_FROM_END : SPARSE_CAUSAL_FROM_END;
    else if (own.mode == SPARSE_FIRST_IS_BAND)
        own.mode = index == all->banded ? SPARSE_BAND_FROM_END : SPARSE_CAUSAL_FROM_START;
    return own;
}

static void find_banded(plan *p, const training_attention_arguments *call, arranged_training *all)
{
    bool is_last = all->sparse.mode == SPARSE_LAST_IS_BAND;
    for (int64_t i = 0; i < all->scores[0]; i++) {
        all->banded = is_last ? all->scores[0] - 1 - i : i;
        if (lengths_of(call, all, all->banded).queries > 0)
            break;
    }
    want_range(p, "with sparseMode 7 or 8, preTokens", call->pre_tokens,
               lengths_of(call, all, all->banded).keys, INT64_MAX);
    if (is_last)
        want_range(p, "with sparseMode 7, nextTokens", call->next_tokens, INT64_MIN, 0);
}

/* A card takes such packed sequences as a batch. */
static bool is_even(const training_attention_arguments *call, const arranged_training *all)
{
    for (int64_t i = 0; i < all->scores[0]; i++) {
        lengths of = lengths_of(call, all, i);
        if (of.queries != all->scores[2] || of.keys != all->scores[3])
            return false;
    }
    return all->whole.query->shape[3] == 128 && all->whole.value->shape[3] == 128;
}

/* The kernel for packed sequences cannot leave a sequence's first queries without keys. */
static void want_keys_for_all(plan *p, const training_attention_arguments *call,
                              const arranged_training *all)
{
    if (all->sparse.mode == SPARSE_BAND_FROM_END)
        want_range(p, "for packed sequences, preTokens", call->pre_tokens, 0, INT64_MAX);
    for (int64_t i = 0; i < all->scores[0] && !refused(p); i++) {
        lengths of = lengths_of(call, all, i);
        sparsity own = sparsity_of(all, i);
        int64_t after = own.mode == SPARSE_BAND_FROM_END ? own.after : 0;
        if (own.mode >= SPARSE_CAUSAL_FROM_END && of.keys > 0 && of.queries > 0 &&
            of.queries - of.keys > after)
            plan_refuse(p,
                        "packed sequence %" PRId64 " has %" PRId64 " queries and %" PRId64
                        " keys, so sparseMode %" PRId64 " leaves its first query without a key",
                        i, of.queries, of.keys, all->sparse.mode);
    }
}

/* Returns the triangle at the top of the mask. */
static const view *want_prefixes(plan *p, const training_attention_arguments *call,
                                 const arranged_training *all)
{
    want_shape(p, call->atten_mask, 2, (int64_t[]){PREFIX_MASK_ROWS, TRIANGLE_ROWS});
    want_count(p, "with sparseMode 6, prefixOptional", call->prefix ? call->prefix->count : 0,
               all->scores[0], all->scores[0]);
    for (int64_t i = 0; call->prefix && i < all->scores[0] && !refused(p); i++) {
        lengths of = lengths_of(call, all, i);
        want_range(p, "a prefix", call->prefix->items[i],
                   of.keys > of.queries ? of.keys - of.queries : 0, of.keys);
    }
    return view_narrow(p, call->atten_mask, 0, 0, TRIANGLE_ROWS);
}

/* Returns the mask, or the triangle in it. */
static const view *want_mode(plan *p, const training_attention_arguments *call,
                             arranged_training *all)
{
    int64_t mode = call->sparse_mode;
    want_band(p, &all->sparse);
    if (mode == SPARSE_PREFIX)
        return want_prefixes(p, call, all);
    /* The mask says all, and a card uses the prefixes only to skip tiles. */
    if (mode == SPARSE_PREFIX_IN_MASK)
        all->sparse.mode = SPARSE_MASK;
    if (mode >= SPARSE_LAST_IS_BAND)
        find_banded(p, call, all);
    if (is_packed(call) && !call->dy && !is_even(call, all))
        want_keys_for_all(p, call, all);
    return call->atten_mask;
}

static void arrange_mask(plan *p, const training_attention_arguments *call, arranged_training *all)
{
    const int64_t *scores = all->scores;
    all->sparse = (sparsity){call->sparse_mode, call->pre_tokens, call->next_tokens};
    if (!call->atten_mask) {
        drop_sparsity(p, &all->sparse, scores);
        return;
    }
    const view *mask = want_mode(p, call, all);
    const view *hidden = want_sparsity(p, &all->sparse, mask, scores);
    if ((!hidden && mask->rank == 2) || refused(p))
        return;
    bool fits = has_shape(mask, 2, scores + 2) || has_shape(mask, 4, scores) ||
                has_shape(mask, 4, (int64_t[]){scores[0], 1, scores[2], scores[3]}) ||
                has_shape(mask, 4, (int64_t[]){1, 1, scores[2], scores[3]});
    all->has_joint_mask =
        !fits && is_packed(call) &&
        has_shape(mask, 2,
                  (int64_t[]){last_of(call->actual_seq_qlen), last_of(call->actual_seq_kv_len)});
    if (!fits && !all->has_joint_mask)
        plan_refuse(p,
                    "%s must be [B, N, Sq, Skv], [B, 1, Sq, Skv], [1, 1, Sq, Skv] or [Sq, Skv], "
                    "for scores of shape %s",
                    describe(p, mask), shape_text(p, 4, scores));
    all->whole.hidden = view_with_rank(p, hidden, 4);
}

void arrange_training_scores(plan *p, const training_attention_arguments *call,
                             arranged_training *all)
{
    const view *shift = call->pse_shift;
    bool has_slopes = call->pse_type >= SLOPE_TIMES_DISTANCE;
    int32_t status = p->refusal_status;
    p->refusal_status = ACLNN_ERR_PARAM_INVALID;
    want_dtype(p, shift, ONLY(has_slopes ? DT_F32 : call->query->dtype));
    if (has_slopes && !shift)
        plan_refuse(p, "pseType is %" PRId64 ", which needs slopes as the shift", call->pse_type);
    p->refusal_status = status;
    if (!shift && call->pse_type != SHIFT_THEN_SCALE)
        plan_refuse(p, "pseType is %" PRId64 ", but without a shift it must be 1", call->pse_type);
    if (!refused(p))
        arrange_mask(p, call, all);
    if (shift && !refused(p))
        (has_slopes ? arrange_slopes : arrange_shift)(p, call, all);
}

void place_training_scores(plan *p, const training_attention_arguments *call,
                           const arranged_training *all, int64_t index, int64_t *shifts_used,
                           attention *one)
{
    extent queries = extent_of(call->actual_seq_qlen, index, all->scores[2]);
    extent keys = extent_of(call->actual_seq_kv_len, index, all->scores[3]);
    if (all->has_joint_mask) {
        one->hidden = view_narrow(p, one->hidden, 2, queries.start, queries.length);
        one->hidden = view_narrow(p, one->hidden, 3, keys.start, keys.length);
    }
    if (all->packed_shifts) {
        int64_t rows = all->shifts_each_query ? queries.length : 1;
        int64_t count = call->head_num * rows * keys.length;
        one->bias = reshaped_input(p, view_narrow(p, all->packed_shifts, 0, *shifts_used, count), 4,
                                   (int64_t[]){1, call->head_num, rows, keys.length});
        *shifts_used += count;
    }
    one->slopes = view_select(p, one->slopes, 0, index);
    if (all->sparse.mode == SPARSE_FIRST_IS_BAND && index > 0)
        one->slope_origin = 0;
    if (all->sparse.mode == SPARSE_PREFIX)
        one->prefix = call->prefix->items[index];
    place_masks(p, one, sparsity_of(all, index), index, queries.length, keys.length);
}
