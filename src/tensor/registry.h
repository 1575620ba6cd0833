/* Operators by name, bound from plain descriptors: the way in for every front door.
 *
 * `given` has an entry for each parameter. A pointer among them, or among the items of a list, is a
 * handle or points to a descriptor of tensor/descriptor.h. Nothing of it is used after the call.
 * Each function returns a status, and takes the lock. */
#ifndef ACLSHIM_TENSOR_REGISTRY_H
#define ACLSHIM_TENSOR_REGISTRY_H

#include "tensor/executor.h"

/* Such as "aclnnAdd". NULL unless it is implemented. */
const operator_info *operator_named(const char *name);

/* Checks the arguments, and makes an executor of them for the caller to release. */
int32_t operator_bind(const api_call *call, const operator_info *info, const argument *given,
                      executor **made);

/* Binds, and queues one run. The status is phase one's, or else the stream's. */
int32_t operator_queue(const api_call *call, const operator_info *info, const argument *given,
                       void *stream);

/* Gives a shape, a dtype and a label to each output whose dtype is undefined, and a value to an
 * undefined aclDataType that names the result's. If a list of outputs is empty but should not be,
 * returns NEEDS_MEMBERS and sets `*members`: call again with that many. */
int32_t operator_infer(const api_call *call, const operator_info *info, argument *given,
                       int64_t *members);

/* Generated from the rows, in the order of their names. */
extern const operator_info *const registered_operators[];
extern const int registered_operator_count;

#endif
