/* Attention a tile of scores at a time, with a running softmax. Every attention operator uses it.
 */
#ifndef ACLSHIM_OPS_ATTENTION_ATTENTION_H
#define ACLSHIM_OPS_ATTENTION_ATTENTION_H

#include "ops/operator.h"

/* The statistics of a query that sees no key, which differ from one operator to another. */
typedef struct empty_row {
    float largest;
    float total;
    float lse;
} empty_row;

/* One sequence. Views have any strides; queries, keys and values are float32, float16, bfloat16
 * or int8. Only query, key, value, scale and out are required. With query i and key j,
 *
 *     score = clamp(scale * (query . key + query_rope . key_rope)) + bias_factor * bias
 *     out = dropout(softmax(score)) @ value
 *
 * A query that sees no key gives zeros. */
typedef struct attention {
    const view *query; /* [H, Lq, D] */
    const view *key;   /* [Hk, Lk, D]; consecutive query heads share a key head */
    const view *value; /* [Hk, Lk, Dv] */
    const view *query_rope;
    const view *key_rope;

    /* With this row of a block table, key, key_rope and value are [blocks, block size, Hk, width],
     * and Lk is `paged_length`. A bad entry faults before anything is written. */
    const view *pages;
    int64_t paged_length;

    double scale;
    bool clamps;
    double clamp_low;
    double clamp_high;

    const view *bias; /* broadcasts to [H, Lq, Lk] */
    double bias_factor;
    /* [H], float32: takes slope * |j - i + slope_origin| from a score, or slope times its root. */
    const view *slopes;
    int64_t slope_origin;
    bool slopes_root;
    const view *hidden; /* bytes, likewise; not 0 hides the key */

    bool banded; /* then only the keys with band_low <= j - i <= band_high are seen */
    int64_t band_low;
    int64_t band_high;
    int64_t prefix; /* band_high does not hide this many of the first keys */

    /* If not 0, exp(score - largest so far) times this is rounded to int8 before it meets the
     * values, and the result is not scaled back. */
    float weight_scale;

    const view *sinks; /* [H]: one more score in each softmax, which has no value */

    /* A bit for each of [H, Lq, Lk] from `first_kept` on, lowest first; 0 drops the weight. */
    const uint8_t *kept;
    int64_t first_kept;
    double keep_probability;

    const view *out; /* [H, Lq, Dv] */
    /* Each [H, Lq]: the largest score, the sum of exp(score - largest), and the log-sum-exp. */
    const view *largest;
    const view *total;
    const view *lse;
    const empty_row *empty; /* null for minus infinity, 0 and minus infinity */

    /* For op_attention_backward, which reads out, largest and total, and takes no pages or clamp.
     * Each is shaped as what it is the gradient of. Those of keys and values are float32, and are
     * added to. */
    const view *out_gradient;
    const view *query_gradient;
    const view *query_rope_gradient;
    const view *key_gradient;
    const view *key_rope_gradient;
    const view *value_gradient;
    const view *sink_gradient; /* [H, Lq]: each query's share */
} attention;

/* The sequences share the thread pool, so many short ones are best passed together. */
void op_attention(plan *p, int64_t count, const attention *sequences);
void op_attention_backward(plan *p, int64_t count, const attention *sequences);

#endif
