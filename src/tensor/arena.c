#include "tensor/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/lock.h"
#include "base/thread.h"
#include "runtime/memory/pages.h"

enum {
    CACHE_LINE = 64,
    SHARED_BLOCK_BYTES = 16384,
    /* malloc returns large blocks to the system, so every run would fault their pages in again.
     * The pool behind device memory keeps a bounded amount resident. */
    POOLED_FROM = 256 << 10,
    /* Past this the pool keeps nothing, and malloc refuses what the host could never provide. */
    POOLED_TO = 64 << 20,
};

struct arena_block {
    arena_block *previous;
    char *pooled; /* NULL if the bytes follow this struct */
    size_t bytes;
};

static char *aligned_up(char *start, size_t alignment)
{
    return start + (0 - (uintptr_t)start) % alignment;
}

static void prefer_huge_pages(char *start, size_t bytes)
{
    char *first = aligned_up(start, HUGE_PAGE_BYTES);
    size_t pages = (bytes - (size_t)(first - start)) / HUGE_PAGE_BYTES;
    madvise(first, pages * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

static char *add_block(arena *memory, size_t bytes)
{
    bool is_pooled = bytes >= POOLED_FROM && bytes <= POOLED_TO;
    size_t total;
    if (__builtin_add_overflow(is_pooled ? 0 : bytes, sizeof(arena_block) + CACHE_LINE, &total))
        return NULL;
    arena_block *block = malloc(total);
    if (!block)
        return NULL;
    *block = (arena_block){.previous = memory->blocks, .bytes = bytes};
    memory->blocks = block;
    if (is_pooled) {
        LOCK_SCOPE;
        block->pooled = bytes_take(bytes);
        return block->pooled;
    }
    char *start = aligned_up((char *)(block + 1), CACHE_LINE);
    if (bytes > POOLED_TO)
        prefer_huge_pages(start, bytes);
    return start;
}

void *arena_take_from_new_block(arena *memory, size_t bytes)
{
    if (bytes >= ARENA_LARGE_BYTES)
        return add_block(memory, bytes);
    char *room = add_block(memory, SHARED_BLOCK_BYTES);
    if (room) {
        memory->next = aligned_up(room + bytes, ARENA_ALIGNMENT);
        memory->end = room + SHARED_BLOCK_BYTES;
    }
    return room;
}

void arena_free_blocks(arena *memory, const arena_block *kept)
{
    while (memory->blocks != kept) {
        arena_block *block = memory->blocks;
        memory->blocks = block->previous;
        if (block->pooled) {
            LOCK_SCOPE;
            bytes_give(block->pooled, block->bytes);
        }
        free(block);
    }
}
