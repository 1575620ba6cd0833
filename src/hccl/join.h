/* For ATB, which makes communicators on a program's behalf. Each waits for the other ranks, and
 * so refuses while a group is open. */
#ifndef ACLSHIM_HCCL_JOIN_H
#define ACLSHIM_HCCL_JOIN_H

#include <hccl/hccl.h>

#include "report/site.h"

#ifdef __cplusplus
extern "C" {
#endif

/* As HcclCommInitClusterInfo. */
HcclResult join_by_table(const api_call *call, const char *path, uint32_t rank, HcclComm *comm);

/* Among one user's processes on this machine. `root` introduces the others. */
HcclResult join_by_name(const api_call *call, const char *name, uint32_t ranks, uint32_t rank,
                        int32_t root, HcclComm *comm);

#ifdef __cplusplus
}
#endif
#endif
