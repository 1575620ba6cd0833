/* Tiles of scores, which the forward and the backward pass compute alike. */
#ifndef ACLSHIM_OPS_ATTENTION_TILES_H
#define ACLSHIM_OPS_ATTENTION_TILES_H

#include "kernels/product.h"
#include "ops/attention/attention.h"
#include "ops/attention/simd/score_rows.h"

enum {
    SCORE_ROWS = 96,
    SCORE_COLUMNS = 384, /* also the distance between rows */
};

/* The rows are the same few queries of several heads that share their keys, so that decoding reads
 * a key head once. The columns move along the keys. */
typedef struct score_tile {
    const attention *job;
    const score_loops *loops;
    int64_t key_head;
    int64_t first_head;
    int64_t first_query;
    int64_t queries; /* of each head */
    int64_t rows;
    int64_t first_key;
    int64_t keys;
    int64_t next_key;
    int64_t end_key;
    /* Dense rows of floats, widened once. */
    float *query;
    float *query_rope;
    float *scores;
    float *spare; /* as large as `scores`; next_scores overwrites it */
    float *room;  /* for the pass: rows as wide as a query, its rope part and a value together */
    bool out_of_memory;
} score_tile;

typedef void tile_pass(score_tile *tile);

/* Checks the sequences, and calls `pass` on each tile of queries. With `owns_keys`, all the tiles
 * of a key head run on one thread, in order. */
void each_score_tile(plan *p, int64_t count, const attention *sequences, bool owns_keys,
                     tile_pass *pass);

/* Moves on to the next keys that any row sees, and scores them. False when there are none. */
bool next_scores(score_tile *tile);

/* 0 for a null view. */
int64_t width_of(const view *v);

/* The element of `v`, which is [H, Lq] or [H, Lq, width], where a row of the tile starts. */
char *row_start(const score_tile *tile, const view *v, int64_t row);

/* Between [H, Lq] or [H, Lq, width] and dense rows of floats. A null view is passed over. */
void load_rows(const score_tile *tile, float *to, const view *v);
void store_rows(const score_tile *tile, const view *v, const float *from);

/* Zeroes the weights that dropout drops, and scales the rest. */
void drop_weights(const score_tile *tile, float *weights);

/* Products with the tile's part of `keys`, which is laid out as the key or the value is. `weights`
 * is laid out as the scores are, and `rows` is dense.
 *
 * weights = alpha * rows @ keys.T + beta * weights;
 * rows += alpha * weights @ keys;
 * keys += alpha * weights.T @ rows. */
void multiply_into_weights(score_tile *tile, float *weights, float alpha, const float *rows,
                           const view *keys, float beta);
void add_into_rows(score_tile *tile, float *rows, float alpha, const float *weights,
                   const view *keys);
void add_into_keys(score_tile *tile, const view *keys, float alpha, const float *weights,
                   const float *rows);

/* What to subtract from scores whose largest is this, so that a hidden row gives no NaN. */
static inline float softmax_base(float largest)
{
    return largest == -__builtin_inff() ? 0 : largest;
}

#endif
