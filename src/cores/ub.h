/* The vector core's way into UB: the checks of memories.h, and those that only UB needs. */
#ifndef ACLSHIM_CORES_UB_H
#define ACLSHIM_CORES_UB_H

#include "cores/core.h"

/* Fails unless the tensor is aligned and its first `extent` bytes lie in UB. Warns if they
 * leave its buffer. `name` is the parameter's. */
void ub_admit(core *self, const char *name, const aclshimLocal *tensor, uint64_t extent,
              uint32_t alignment);

/* Records an access to admitted bytes, and reports a race. An instruction must note its writes
 * before its reads, or it would hide the reads of the one before. */
void ub_note(core *self, const char *name, uint32_t address, uint32_t bytes, bool writes);

/* Both, for a contiguous operand. Returns its bytes. */
char *ub_claim(core *self, const char *name, const aclshimLocal *tensor, uint64_t bytes,
               uint32_t alignment, bool writes);

/* Copies within UB, with the record of what is unwritten. */
void ub_move(core *self, uint32_t to, uint32_t from, uint32_t bytes);

/* DataCopyPad starts each run on a block. These two notice a kernel that then reads the runs as
 * if they were packed. */
void ub_remember_padded(core *self, uint32_t address, byte_runs runs);
void ub_check_packed_read(core *self, uint32_t address, uint64_t bytes);

#endif
