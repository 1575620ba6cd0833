/* A run of bytes as a task's operand, for the runtime's own tasks. */
#ifndef ACLSHIM_RUNTIME_MEMORY_BYTE_RANGE_H
#define ACLSHIM_RUNTIME_MEMORY_BYTE_RANGE_H

#include <acl/acl.h>

#include "runtime/memory/resolve.h"
#include "runtime/task.h"

/* The operand keeps the pointer to its size. */
static inline operand byte_range(const char *name, unsigned use, const void *address,
                                 const int64_t *size)
{
    static const int64_t stride = 1;
    return (operand){.name = name,
                     .member = -1,
                     .use = use,
                     .base = address,
                     .element_bits = 8,
                     .rank = 1,
                     .shape = size,
                     .strides = &stride};
}

/* From inside `run`: where the range's bytes are; or NULL after faulting the task. */
static inline char *resolve_range(task *work, const operand *range)
{
    memory_span span = memory_resolve(range->base);
    if (span.bytes && span.after >= (size_t)*range->shape)
        return span.bytes;
    task_fault(work, ACL_ERROR_RT_SYS_DMA, "the %zu bytes at %s are not in one live allocation",
               (size_t)*range->shape, range->name);
    return NULL;
}

#endif
