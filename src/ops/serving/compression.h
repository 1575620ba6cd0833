/* Caches in which each head of a sequence keeps only some of its tokens. */
#ifndef ACLSHIM_OPS_SERVING_COMPRESSION_H
#define ACLSHIM_OPS_SERVING_COMPRESSION_H

#include "ops/operator.h"

typedef enum compression {
    KEEP_LAST_WINDOW,
    AVERAGE_WINDOW,
    DROP_WINDOW,
    COMPRESSION_COUNT,
} compression;

/* All but the lengths have an element for each head of each sequence. */
typedef struct head_windows {
    compression kind;
    const view *first_slots;
    const view *sizes;
    const view *starts; /* -1 keeps every token. KEEP_LAST_WINDOW has none */
    const view *lengths;
} head_windows;

/* Keys and values, each [tokens, heads, size], into pages of one head. */
void store_compressed(plan *p, const head_windows *windows, const view *const tokens[2],
                      const view *const pages[2]);

#endif
