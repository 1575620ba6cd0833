/* For the runtime's own tasks, whose operands are no tensors. */
#ifndef ACLSHIM_RUNTIME_BYTE_RANGE_H
#define ACLSHIM_RUNTIME_BYTE_RANGE_H

#include "runtime/task.h"

/* A run of bytes. The operand keeps the pointer to its size. */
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

#endif
