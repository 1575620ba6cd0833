#include "ops/attention/masks.h"

#include <float.h>
#include <string.h>

#include "base/rounding.h"
#include "ops/primitives/ignored.h"

enum {
    TRIANGLE_SIZE = 2048
};

/* The first of a row's bytes from `first` to `end` that does not hide its key; `end` if all do. */
static int64_t first_shown(const char *row, int64_t step, int64_t first, int64_t end)
{
    if (step == 1 && first < end) {
        const char *found = memchr(row + first, 0, (size_t)(end - first));
        return found ? found - row : end;
    }
    while (first < end && row[first * step])
        first++;
    return least(first, end);
}

/* Likewise, the first that does, from the start. */
static int64_t first_hidden(const char *row, int64_t step, int64_t end)
{
    static const char zeros[TRIANGLE_SIZE];
    if (step == 1 && memcmp(row, zeros, (size_t)end) == 0)
        return end;
    int64_t at = 0;
    while (at < end && !row[at * step])
        at++;
    return at;
}

bool is_triangle(const view *mask)
{
    return mask && size_at(mask, -1) == TRIANGLE_SIZE && size_at(mask, -2) == TRIANGLE_SIZE &&
           element_count(mask) == (int64_t)TRIANGLE_SIZE * TRIANGLE_SIZE;
}

static void want_triangle_row(plan *p, const view *mask, int64_t mode, int64_t row, int64_t size)
{
    const char *bytes = mask->data + row * mask->strides[mask->rank - 2];
    int64_t step = mask->strides[mask->rank - 1];
    int64_t wrong = first_hidden(bytes, step, row + 1);
    if (wrong > row)
        wrong = first_shown(bytes, step, row + 1, size);
    if (wrong == size)
        return;
    const char *sentence =
        plan_text(p,
                  "%s holds %d in row %" PRId64 ", column %" PRId64 ", but sparseMode %" PRId64
                  " needs ones above the diagonal, and zeros elsewhere",
                  name_of(p, mask), bytes[wrong * step], row, wrong, mode);
    warn_misread(p, sentence);
    plan_refuse(p, "%s", sentence);
}

/* A card applies a piece of the triangle to each tile of scores, so other values give results that
 * depend on its tiling. Only the rows that the queries stand for, from either corner, are read:
 * all 4 MiB would take longer than a step of decoding. */
static void want_triangle_values(plan *p, const view *mask, int64_t mode, const int64_t scores[4])
{
    int64_t queries = scores[2];
    int64_t size = least(TRIANGLE_SIZE, queries > scores[3] ? queries : scores[3]);
    for (int64_t row = 0; row < size && computing(p); row++) {
        if (row < queries || row >= size - queries)
            want_triangle_row(p, mask, mode, row, size);
    }
}

const view *want_sparsity(plan *p, sparsity *sparse, const view *mask, const int64_t scores[4])
{
    if (sparse->mode <= SPARSE_MASK) {
        sparse->mode = mask ? sparse->mode : SPARSE_MASK;
        return mask;
    }
    if (!is_triangle(mask))
        plan_refuse(p, "sparseMode %" PRId64 " takes a triangular mask of %d by %d, not %s",
                    sparse->mode, TRIANGLE_SIZE, TRIANGLE_SIZE, mask ? describe(p, mask) : "null");
    else
        want_triangle_values(p, mask, sparse->mode, scores);
    return NULL;
}

static const view *mask_of(plan *p, const view *mask, int64_t batch, int64_t queries, int64_t keys)
{
    if (!mask)
        return NULL;
    view *part = view_edit(p, view_select(p, mask, 0, mask->shape[0] == 1 ? 0 : batch));
    if (part) {
        part->shape[1] = part->shape[1] == 1 ? 1 : queries;
        part->shape[2] = keys;
    }
    return part;
}

/* Callers pass the largest number for "no limit", which must not overflow here. */
static int64_t tamed(int64_t tokens)
{
    const int64_t far = INT64_MAX / 4;
    return tokens > far ? far : tokens < -far ? -far : tokens;
}

/* A card uses the band only to skip whole tiles, and inside a tile obeys the mask alone. */
static void warn_of_keys_outside_band(plan *p, const attention *sequence)
{
    const view *mask = sequence->hidden;
    int64_t keys = mask->shape[2];
    int64_t heads = mask->strides[0] == 0 ? 1 : mask->shape[0];
    for (int64_t head = 0; head < heads; head++) {
        for (int64_t row = 0; row < mask->shape[1]; row++) {
            const char *bytes = mask->data + head * mask->strides[0] + row * mask->strides[1];
            int64_t first = least(row + sequence->band_low, keys);
            int64_t end = row + sequence->band_high + 1;
            int64_t shown = first_shown(bytes, mask->strides[2], 0, first);
            if (shown == first)
                shown = first_shown(bytes, mask->strides[2], end < 0 ? 0 : end, keys);
            if (shown == keys)
                continue;
            warn_misread(p, plan_text(p,
                                      "%s shows key %" PRId64 " to query %" PRId64
                                      ", outside preTokens and nextTokens; it is hidden here, and "
                                      "on a 910B that depends on the tiling",
                                      name_of(p, mask), shown, row));
            return;
        }
    }
}

void place_masks(plan *p, attention *sequence, sparsity sparse, int64_t batch, int64_t queries,
                 int64_t keys)
{
    sequence->bias = mask_of(p, sequence->bias, batch, queries, keys);
    sequence->hidden = mask_of(p, sequence->hidden, batch, queries, keys);
    bool is_causal =
        sparse.mode == SPARSE_CAUSAL_FROM_START || sparse.mode == SPARSE_CAUSAL_FROM_END;
    int64_t diagonal = sparse.mode >= SPARSE_CAUSAL_FROM_END ? keys - queries : 0;
    sequence->banded = sparse.mode != SPARSE_MASK;
    sequence->band_low = diagonal - tamed(is_causal ? INT64_MAX : sparse.before);
    sequence->band_high = diagonal + tamed(is_causal ? 0 : sparse.after);
    if (computing(p) && sequence->banded && sequence->hidden && queries > 0)
        warn_of_keys_outside_band(p, sequence);
}

/* A card makes the correction unasked where the band itself leaves a row empty. */
static bool corrects_itself(const attention *sequence)
{
    int64_t spare_keys = sequence->hidden->shape[2] - sequence->query->shape[1];
    return sequence->banded && (sequence->band_high < 0 || sequence->band_low > spare_keys);
}

/* A query that saw no key, or -1. */
static int64_t find_hidden_row(const view *largest)
{
    const float *scores = (const float *)largest->data;
    for (int64_t head = 0; head < largest->shape[0]; head++) {
        for (int64_t row = 0; row < largest->shape[1]; row++) {
            if (scores[head * largest->strides[0] + row * largest->strides[1]] <= -FLT_MAX)
                return row;
        }
    }
    return -1;
}

void warn_of_hidden_rows(plan *p, int64_t count, const attention *sequences)
{
    for (int64_t i = 0; i < count && computing(p); i++) {
        const attention *one = &sequences[i];
        if (!is_given(one->hidden) || corrects_itself(one))
            continue;
        int64_t row = find_hidden_row(one->largest);
        if (row < 0)
            continue;
        warn_misread(p,
                     plan_text(p,
                               "%s hides every key from query %" PRId64 " of sequence %" PRId64
                               ", which gives zeros here, but on a 910B only with innerPrecise 2",
                               name_of(p, one->hidden), row, i));
        return;
    }
}
