/* Memory that is handed out in order and freed all at once. */
#ifndef ACLSHIM_TENSOR_ARENA_H
#define ACLSHIM_TENSOR_ARENA_H

#include <stddef.h>

#include "base/rounding.h"

typedef struct arena_block arena_block;

/* A copy of an arena is a mark that it can be rewound to. */
typedef struct arena {
    char *next;
    char *end;
    arena_block *blocks;
} arena;

enum {
    ARENA_ALIGNMENT = 16,
    ARENA_LARGE_BYTES = 4096,
};

/* Starts with the owner's own `room`, whose address and size are multiples of 16. */
static inline arena arena_over(void *room, size_t bytes)
{
    arena memory = {(char *)room, (char *)room + bytes, NULL};
    return memory;
}

void *arena_take_from_new_block(arena *memory, size_t bytes);
void arena_free_blocks(arena *memory, const arena_block *kept);

/* Not zeroed. Aligned to 16 bytes, or to a cache line if large. NULL when out of memory. */
static inline void *arena_take(arena *memory, size_t bytes)
{
    char *start = memory->next;
    if (bytes >= ARENA_LARGE_BYTES || bytes > (size_t)(memory->end - start))
        return arena_take_from_new_block(memory, bytes);
    memory->next += round_up_bytes(bytes, ARENA_ALIGNMENT);
    return start;
}

static inline void arena_rewind(arena *memory, arena mark)
{
    if (memory->blocks != mark.blocks)
        arena_free_blocks(memory, mark.blocks);
    *memory = mark;
}

/* The arena cannot be used afterwards. */
static inline void arena_free(arena *memory)
{
    if (memory->blocks)
        arena_free_blocks(memory, NULL);
}

#endif
