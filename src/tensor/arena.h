/* Memory that is handed out in order and freed all at once. */
#ifndef ACLSHIM_TENSOR_ARENA_H
#define ACLSHIM_TENSOR_ARENA_H

#include <stddef.h>

typedef struct arena_block arena_block;

/* A copy of an arena is a mark that it can be rewound to. */
typedef struct arena {
    char *next;
    char *end;
    arena_block *blocks;
} arena;

/* Starts with the owner's own `room`, which is aligned to 16 bytes. */
arena arena_over(void *room, size_t bytes);

/* Not zeroed. Aligned to 16 bytes, or to a cache line if large. NULL when out of memory. */
void *arena_take(arena *memory, size_t bytes);

void arena_rewind(arena *memory, arena mark);
void arena_free(arena *memory);

#endif
