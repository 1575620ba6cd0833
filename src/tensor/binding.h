/* From a caller's arguments to a checked executor. Hold the lock. */
#ifndef ACLSHIM_TENSOR_BINDING_H
#define ACLSHIM_TENSOR_BINDING_H

#include "tensor/executor_state.h"

typedef enum binding_mode {
    BIND_HANDLES,     /* as the vendor's interface takes them */
    BIND_DESCRIPTORS, /* either */
    BIND_OPEN,        /* either, and outputs may be open */
} binding_mode;

/* Returns the status. The caller releases `*made`, which may be NULL after a refusal. */
int32_t bind_arguments(const api_call *call, const operator_info *info, const argument *given,
                       binding_mode mode, executor **made);

/* Holds the arguments to the contract, and calls the function to check. Returns the status. */
int32_t check_arguments(executor *work);

/* The view that stands at `member` of an argument, which may be a single one. */
const view *view_at(const executor *work, int position, int64_t member);

#endif
