/* The checks that HCCL's entry points share. Each refuses by itself, with the vendor's code. */
#ifndef ACLSHIM_HCCL_ARGUMENTS_H
#define ACLSHIM_HCCL_ARGUMENTS_H

#include "base/thread.h"
#include "hccl/communicator.h"

/* The status of this thread's latest refusal. One of the runtime's own is HCCL_E_RUNTIME. */
static inline HcclResult hccl_refusal(void)
{
    const int32_t status = this_thread.refusal;
    return status > 0 && status < HCCL_E_RESERVED ? (HcclResult)status : HCCL_E_RUNTIME;
}

void *zeroed(const api_call *call, size_t bytes);

bool require_present(const api_call *call, const void *pointer, const char *argument);
bool require_count(const api_call *call, uint64_t count, const char *argument);
bool require_size(const api_call *call, uint32_t ranks, const char *argument);
bool require_rank(const api_call *call, uint64_t rank, uint64_t size, const char *argument);

/* DT_UNDEFINED unless a 910B can move it. */
dtype require_dtype(const api_call *call, HcclDataType type, const char *argument);

/* It must be a live stream of the communicator's device. */
bool require_stream_for(const api_call *call, const communicator *group, aclrtStream stream);

#endif
