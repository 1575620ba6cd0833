/* From a launch's descriptions, buffers and attributes to a checked executor. Hold the lock. */
#ifndef ACLSHIM_LEGACY_BINDING_H
#define ACLSHIM_LEGACY_BINDING_H

#include "legacy/attributes.h"
#include "legacy/type.h"
#include "tensor/executor.h"

/* The inputs or the outputs of a launch. Every handle is live. */
typedef struct operand_handles {
    int count;
    const void *const *descs;
    const void *const *buffers;
} operand_handles;

typedef struct launch {
    const legacy_type *type;
    operand_handles inputs;
    operand_handles outputs;
    const attribute_set *attributes; /* may be NULL */
} launch;

/* Binds and checks; the status is the executor's plan's. Nothing of the launch is used afterwards,
 * the bytes of its host inputs included. */
void bind_launch(executor *work, const launch *given);

#endif
