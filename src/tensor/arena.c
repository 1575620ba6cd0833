#include "tensor/arena.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    ALIGNMENT = 16,
    CACHE_LINE = 64,
    SHARED_BLOCK_BYTES = 16384,
    LARGE_BYTES = 4096,
};

struct arena_block {
    arena_block *previous;
};

arena arena_over(void *room, size_t bytes)
{
    return (arena){.next = room, .end = (char *)room + bytes};
}

static char *add_block(arena *memory, size_t bytes)
{
    size_t total;
    if (__builtin_add_overflow(bytes, sizeof(arena_block) + CACHE_LINE, &total))
        return NULL;
    arena_block *block = malloc(total);
    if (!block)
        return NULL;
    block->previous = memory->blocks;
    memory->blocks = block;
    char *start = (char *)(block + 1);
    return start + (0 - (uintptr_t)start) % CACHE_LINE;
}

void *arena_take(arena *memory, size_t bytes)
{
    if (bytes >= LARGE_BYTES)
        return add_block(memory, bytes);
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > (size_t)(memory->end - memory->next)) {
        char *room = add_block(memory, SHARED_BLOCK_BYTES);
        if (!room)
            return NULL;
        memory->next = room;
        memory->end = room + SHARED_BLOCK_BYTES;
    }
    memory->next += bytes;
    return memory->next - bytes;
}

void arena_rewind(arena *memory, arena mark)
{
    while (memory->blocks != mark.blocks) {
        arena_block *block = memory->blocks;
        memory->blocks = block->previous;
        free(block);
    }
    *memory = mark;
}

void arena_free(arena *memory)
{
    arena_rewind(memory, (arena){0});
}
