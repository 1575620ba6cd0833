/* The two halves of every aclnn operator. The generated entry points call these. */
#ifndef ACLSHIM_TENSOR_TWO_PHASE_H
#define ACLSHIM_TENSOR_TWO_PHASE_H

#include "tensor/executor.h"

/* `given` holds the caller's handles and values. */
int32_t operator_plan(const api_call *call, const operator_info *info, const argument *given,
                      uint64_t *workspace_size, void **handle);

int32_t operator_launch(const api_call *call, void *workspace, uint64_t workspace_size,
                        void *handle, void *stream);

#endif
