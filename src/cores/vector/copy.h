/* What the cube core's copies share with the vector core's. */
#ifndef ACLSHIM_CORES_VECTOR_COPY_H
#define ACLSHIM_CORES_VECTOR_COPY_H

#include "cores/core.h"

/* The bytes in each run of a DataCopy, whose limits are checked. */
uint64_t run_length(core *self, aclshimRuns runs, int bits);

/* Whether SetAtomicAdd or its kin is in force. If so, combine_run takes the place of memcpy. */
bool stores_atomically(core *self);
void combine_run(const aclshimRegisters *registers, char *to, const char *from, uint64_t bytes);

#endif
