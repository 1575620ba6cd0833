/* What the cube's basic instructions share: their start, their registers and their limits. */
#ifndef ACLSHIM_CORES_CUBE_INSTRUCTION_H
#define ACLSHIM_CORES_CUBE_INSTRUCTION_H

#include "ascendc/kernel_operator/cube/abi.h"
#include "cores/core.h"
#include "kernels/scratch.h"

/* Gives the next instruction to `pipe`. NULL on a vector core, which skips it. */
core *begin_cube_instruction(const aclshimSite *site, pipe_id pipe);

/* `bits` of a register, from bit `first`. */
static inline uint32_t register_field(const core *self, enum aclshimCubeRegister which, int first,
                                      int bits)
{
    return self->cube.registers[which] >> first & ((UINT64_C(1) << bits) - 1);
}

/* Fails unless a field, by the vendor's name, is within its limits. */
void require_range(core *self, const char *name, uint64_t value, uint64_t low, uint64_t high);

/* For a field that is narrower on a card: reports one past `high`, and gives what is left of it. */
uint32_t wrapped_field(core *self, const char *name, uint32_t value, uint32_t high);

/* Reports a grid of places, with these counts and steps along its two axes, if two coincide. */
void check_distinct(core *self, const char *fields, uint64_t count, uint64_t step,
                    uint64_t other_count, uint64_t other_step);

/* Shortens floats in place, with the tie rule that is in force. */
void round_to_hf32(const core *self, void *values, int64_t count);

/* Stops the core if the host has no memory. */
void *cube_scratch(core *self, scratch_buffer *buffer, int64_t bytes);

/* Writes runs of admitted device memory, atomically if that is in force. */
void store_runs(core *self, char *to, byte_runs runs, const char *from, uint64_t from_step);

#endif
