/* Device memory as a kernel sees it: readable addresses, and the bounds of their allocations. */
#ifndef ACLSHIM_CORES_GLOBAL_MEMORY_H
#define ACLSHIM_CORES_GLOBAL_MEMORY_H

#include "cores/core.h"

typedef enum pointer_kind {
    POINTER_ALLOCATED, /* now one of the launch's regions */
    POINTER_UNKNOWN,   /* ordinary host memory, or wild */
    POINTER_DEAD,      /* null, freed, or between allocations */
} pointer_kind;

/* Replaces a device address by the address of its bytes. Others are left alone. */
pointer_kind make_readable(launch *self, void **pointer);

const global_region *region_holding(const launch *self, const char *bytes);

/* Fails unless `extent` bytes of the tensor lie in its allocation. Returns them. */
char *gm_admit(core *self, const char *name, const aclshimGlobal *tensor, uint64_t extent);

#endif
