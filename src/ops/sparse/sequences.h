/* Where each sequence's queries and keys lie, whether they are padded, packed or paged. */
#ifndef ACLSHIM_OPS_SPARSE_SEQUENCES_H
#define ACLSHIM_OPS_SPARSE_SEQUENCES_H

#include "ops/attention/batch.h"

typedef enum length_form {
    PADDED,         /* each sequence has all the room; with no lengths, it fills it */
    PACKED,         /* the sequences share the room, end to end */
    RUNNING_TOTALS, /* likewise, and the lengths are summed already */
} length_form;

typedef struct sequence_layout {
    int64_t count;
    const int_list *query_lengths;
    length_form query_form;
    int64_t query_room;
    const int_list *key_lengths;
    length_form key_form;
    const view *cache; /* [sequences, blocks or 1, S, N, D] */
    const view *table; /* [sequences, blocks of one], or null */
    bool checks_own_pages;
} sequence_layout;

typedef struct sequence {
    int64_t first_query; /* among those of the whole batch, padding included */
    int64_t queries;
    extent keys;
    const int32_t *pages;
} sequence;

/* Null after a refusal. While computing, a bad entry of the table faults. */
const sequence *want_sequences(plan *p, const sequence_layout *layout);

/* Faults unless the table has good blocks for these keys of that sequence. */
void want_key_pages(plan *p, const sequence_layout *layout, int64_t index, int64_t begin,
                    int64_t end);

/* The layouts BSND, TND and PA_BSND, with lengths in tensors. */
typedef struct named_layout {
    const char *query_layout;
    const char *key_layout;
    const view *query;
    const view *key;
    const view *query_lengths;
    const view *key_lengths;
    const view *table;
} named_layout;

/* Its lengths are there only while computing. */
sequence_layout want_named_layout(plan *p, const named_layout *named);

/* An input or an output with its first two axes joined, unless it has `rank` already. Finish an
 * output with copy_reshaped. */
const view *tokens_in(plan *p, const view *v, int rank);
const view *tokens_out(plan *p, const view *v, int rank);

/* Reads one head of one key, from a view laid out as the cache is. */
void read_key(void *to, dtype type, const view *cache, const sequence *own, int64_t position,
              int64_t head);

/* All of a sequence's keys, as contiguous [N, length, D]. */
const view *gathered_keys(plan *p, const view *cache, const sequence *own, dtype type);

/* preTokens and nextTokens must leave every key in sight. */
void want_no_band(plan *p, int64_t before, int64_t after);

/* Whether `heads` query heads share `key_heads` evenly. Refuses if not. */
bool want_groups(plan *p, int64_t heads, int64_t key_heads);

#endif
