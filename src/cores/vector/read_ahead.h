/* Kernels walk large allocations a tile at a time. Memory would stand idle while each tile is
 * computed on, so the tile that will take its place is fetched into the host's cache meanwhile. */
#ifndef ACLSHIM_CORES_VECTOR_READ_AHEAD_H
#define ACLSHIM_CORES_VECTOR_READ_AHEAD_H

#include "cores/core.h"

/* Copies a tile of such an allocation into UB, and guesses which will be next. */
void load_tile(core *self, uint32_t address, const char *source, uint32_t length);

/* What to fetch while computing on the tile at `address`. NULL if there is nothing, or if an
 * earlier instruction has done it. The guess may be wild, so it is only ever prefetched. */
const char *take_upcoming(core *self, uint32_t address);

#endif
