/* The on-chip memories. Every access to one passes through here: alignment, bounds, freed buffers
 * and races. A flat address indexes both a core's `memory` and its taints. */
#ifndef ACLSHIM_CORES_MEMORIES_H
#define ACLSHIM_CORES_MEMORIES_H

#include "cores/core.h"

const char *memory_name(chip_memory memory);
uint32_t memory_capacity(chip_memory memory);

/* The flat address of a memory's start, and the way back. CHIP_MEMORIES gives the total. */
uint32_t chip_offset(chip_memory memory);
chip_memory memory_at(uint32_t flat);

/* A kernel finds every memory full of NaNs. UB is filled at once, and the others as far as they
 * come to be used: chip_admit sees to that, and whoever goes round it calls chip_prepare. */
void reset_memories(core *self);
void chip_prepare(core *self, chip_memory memory, uint64_t end);

/* Stops the core if the tensor lies elsewhere. `name` is the parameter's. */
void require_memory(core *self, const char *name, const aclshimLocal *tensor, chip_memory memory);

/* Fails unless the tensor is aligned and its first `extent` bytes lie in `memory`. Warns if they
 * leave its buffer. Returns its flat address. */
uint32_t chip_admit(core *self, const char *name, const aclshimLocal *tensor, chip_memory memory,
                    uint64_t extent, uint32_t alignment);

/* Records an access to admitted bytes, and reports a race. An instruction must note its writes
 * before its reads, or it would hide the reads of the one before. */
void chip_note(core *self, const char *name, uint32_t flat, uint32_t bytes, bool writes);
void chip_note_runs(core *self, const char *name, uint32_t flat, byte_runs runs, bool writes);

/* Admits and notes. */
uint32_t chip_claim(core *self, const char *name, const aclshimLocal *tensor, chip_memory memory,
                    byte_runs runs, uint32_t alignment, bool writes);

/* Copies bytes with their taints. */
void chip_move(core *self, uint32_t to, uint32_t from, uint32_t bytes);

static inline uint64_t runs_extent(byte_runs runs)
{
    return runs.count == 0 ? 0 : (runs.count - 1) * runs.step + runs.length;
}

static inline byte_runs joined_runs(byte_runs runs)
{
    return runs.step == runs.length ? (byte_runs){1, runs.count * runs.length, 0} : runs;
}

#endif
