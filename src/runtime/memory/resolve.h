/* From the addresses that users hold to bytes that tasks can touch. */
#ifndef ACLSHIM_RUNTIME_MEMORY_RESOLVE_H
#define ACLSHIM_RUNTIME_MEMORY_RESOLVE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum memory_kind {
    MEMORY_HOST,    /* none of ours: `bytes` is the address itself, and the extent is unknown */
    MEMORY_DEVICE,  /* an allocation, or a run of neighbouring mappings */
    MEMORY_PINNED,  /* from aclrtMallocHost, or registered */
    MEMORY_INVALID, /* null, freed, unmapped, or between allocations: `bytes` is NULL */
} memory_kind;

typedef struct memory_span {
    memory_kind kind;
    char *bytes;   /* where the address's byte really is */
    size_t before; /* bytes of the same allocation below it */
    size_t after;  /* bytes from it to the end of the allocation's padding; SIZE_MAX if unknown */
} memory_span;

/* Inside a task's `run`, the span stays valid until `run` returns, whatever is freed meanwhile. */
memory_span memory_resolve(const void *address);

/* The same for several addresses, taking the lock once. */
void memory_resolve_each(memory_span *spans, const void *const *addresses, int count);

#ifdef __cplusplus
}
#endif
#endif
