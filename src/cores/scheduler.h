/* Running a launch's cores in turn. */
#ifndef ACLSHIM_CORES_SCHEDULER_H
#define ACLSHIM_CORES_SCHEDULER_H

#include "cores/core.h"

/* Returns when every core has finished or faulted. */
void run_cores(launch *self);

/* Outside any launch, a thread gets a lone core of its own, so a kernel can simply be called. */
core *current_core(void);
bool inside_kernel(void);

/* The cores of one block: first the vector cores, then the cube core if there is one. */
int block_vector_cores(const launch *self);
int block_cores(const launch *self);

/* How many cores can be running at once on the chip. */
int64_t resident_limit(const launch *self);

/* Lets the other cores run. False if none of them can ever release this one. */
bool core_wait(core *self);

/* Tells the scheduler of a read or a write of device memory. A core that keeps reading the same
 * addresses may be polling, so it gives way, and is stopped if nothing is written for long. */
void core_has_read(core *self, const char *bytes);
void core_has_written(core *self);

/* Ends the core at once. */
_Noreturn void core_stop(core *self);

#endif
