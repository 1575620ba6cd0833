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
bool is_cube_core(const launch *self, int64_t number);

/* How many cores can be running at once on the chip. */
int64_t resident_limit(const launch *self);

/* Lets the other cores run. False if none of them can ever release this one. */
bool core_wait(core *self);

/* Ends the core at once. */
_Noreturn void core_stop(core *self);

#endif
