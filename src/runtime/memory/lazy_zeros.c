#include "runtime/memory/lazy_zeros.h"

#include <string.h>
#include <sys/mman.h>

#include "runtime/memory/blocks.h"
#include "runtime/memory/pages.h"
#include "runtime/memory/resolve.h"

enum {
    /* No size makes it quicker to give back pages that are written again. From 4 MiB to 1 GiB,
     * zeroing and refilling then took 1.4 to 2 times as long in huge pages, and 17 to 52 times in a
     * file. So a buffer in use, such as a gradient, keeps them, up to where memory matters more. */
    ALWAYS_LAZY_FROM = 1 << 30,
    SAMPLES = 16,
    SAMPLES_IN_USE = 4,
};

typedef enum backing {
    BACKING_HOST,
    BACKING_PRIVATE,
    BACKING_FILE, /* which other mappings and processes may show too */
} backing;

static backing backing_of(const task *work, const char *bytes, size_t size)
{
    LOCK_SCOPE;
    for (int32_t i = 0; i < work->operand_count; i++) {
        const void *address = work->operands[i].base;
        const memory_span span = memory_resolve(address);
        const size_t start = (uintptr_t)bytes - (uintptr_t)span.bytes;
        if (span.kind != MEMORY_DEVICE || start > span.after || size > span.after - start)
            continue;
        const struct block *block = block_at(address);
        if (block->maps_host_memory)
            return BACKING_HOST;
        return block->extent ? BACKING_FILE : BACKING_PRIVATE;
    }
    return BACKING_HOST;
}

/* A private page that was only read counts as resident too, though it takes no memory. */
static bool page_is_in_use(char *page, backing kind)
{
    unsigned char state = 0;
    if (mincore(page, page_bytes(), &state) != 0 || !(state & 1U))
        return false;
    return kind == BACKING_FILE || page[0] != 0 || memcmp(page, page + 1, page_bytes() - 1) != 0;
}

/* A guess, on which only the cost depends. */
static bool is_in_use(char *pages, size_t size, backing kind)
{
    const size_t scatter = 2654435761U; /* a prime, so that samples keep step with no stride */
    const size_t page = page_bytes();
    int used = 0;
    for (size_t i = 1; i <= SAMPLES && used < SAMPLES_IN_USE; i++)
        used += page_is_in_use(pages + i * scatter % (size / page) * page, kind);
    return used == SAMPLES_IN_USE;
}

bool zero_lazily(const task *work, char *bytes, size_t size)
{
    const backing kind = size < LAZY_ZEROS_FROM ? BACKING_HOST : backing_of(work, bytes, size);
    if (kind == BACKING_HOST)
        return false;
    const size_t head = round_up_bytes((uintptr_t)bytes, page_bytes()) - (uintptr_t)bytes;
    const size_t tail = (size - head) % page_bytes();
    const size_t whole = size - head - tail;
    char *pages = bytes + head;
    if (size < ALWAYS_LAZY_FROM && is_in_use(pages, whole, kind))
        return false;
    if (madvise(pages, whole, kind == BACKING_FILE ? MADV_REMOVE : MADV_DONTNEED) != 0)
        return false;
    /* Or scattered writes would take 2 MiB each. */
    if (size >= ALWAYS_LAZY_FROM)
        madvise(pages, whole, MADV_NOHUGEPAGE);
    memset(bytes, 0, head);
    memset(pages + whole, 0, tail);
    return true;
}
