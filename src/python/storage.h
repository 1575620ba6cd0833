/* The memory of Python's tensors. Findings name the functions that a C program would have used. */
#ifndef ACLSHIM_PYTHON_STORAGE_H
#define ACLSHIM_PYTHON_STORAGE_H

#include "python/calls.h"
#include "tensor/descriptor.h"

/* That of the thread's context, or -1. Says nothing. Hold the lock. */
int32_t current_device(void);

/* Gives memory and a handle to a described tensor. Hold the lock, and have a context. */
int32_t storage_for_tensor(call_site site, const tensor_descriptor *tensor, aclshimStorage *made,
                           const aclshimAttempt *attempt);

void storage_release(call_site site, const aclshimStorage *storage);

#endif
