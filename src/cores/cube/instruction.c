#include "cores/cube/instruction.h"

#include <string.h>

#include "cores/buffers.h"
#include "cores/global_history.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"
#include "cores/vector/copy.h"

_Static_assert((int)ACLSHIM_CUBE_REGISTERS <= (int)CUBE_REGISTERS, "core.h has room for them");

static void start_cube(core *self)
{
    cube_state *cube = &self->cube;
    if (cube->is_started)
        return;
    cube->is_started = true;
    memset(cube->units, 0, sizeof cube->units);
    memset(cube->registers, 0, sizeof cube->registers);
    cube->registers[ACLSHIM_CUBE_REPEAT] = 1 << 16;
    cube->registers[ACLSHIM_CUBE_MATRICES] = 1;
}

core *begin_cube_instruction(const aclshimSite *site, pipe_id pipe)
{
    core *self = core_at(site);
    if (self->is_cube) {
        start_cube(self);
        issue_on(self, pipe);
        return self;
    }
    if (self->number == 0 && block_cores(self->launch) == block_vector_cores(self->launch))
        core_advise(self, FINDING_UNINIT_READ,
                    "declare the kernel __cube__ or __mix__, or give it a type with a cube core",
                    "only a cube core executes it, and this launch has none, so it does nothing");
    return NULL;
}

void aclshimCubeSetRegister(int32_t which, uint64_t value)
{
    core *self = current_core();
    start_cube(self);
    self->cube.registers[which] = value;
    if (which == ACLSHIM_CUBE_SCALES_AT && value >> 63)
        memset(self->cube.units, 0, sizeof self->cube.units);
}

aclshimLocal aclshimCubeTensorAt(const void *pointer, uint8_t position)
{
    const chip_memory memory = memory_of(position);
    uintptr_t offset = (uintptr_t)pointer - (uintptr_t)current_core()->memory;
    offset = offset < CHIP_BYTES ? offset - chip_offset(memory) : (uintptr_t)pointer;
    /* Any other pointer is out of bounds, and is reported as such when it is used. */
    const uint32_t address = offset < CHIP_BYTES ? offset : memory_capacity(memory);
    return (aclshimLocal){
        .address = address, .bufferEnd = memory_capacity(memory), .position = position};
}

void require_range(core *self, const char *name, uint64_t value, uint64_t low, uint64_t high)
{
    if (value < low || value > high)
        core_fail(self, FINDING_OUT_OF_BOUNDS, fault_code(self),
                  "%s is %lu, but it must be from %lu to %lu", name, (unsigned long)value,
                  (unsigned long)low, (unsigned long)high);
}

uint32_t wrapped_field(core *self, const char *name, uint32_t value, uint32_t high)
{
    if (value > high)
        core_error(self, FINDING_OUT_OF_BOUNDS,
                   "%s is %u, but the field holds at most %u, so it wraps to %u", name, value, high,
                   value & high);
    return value & high;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b != 0) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

void check_distinct(core *self, const char *fields, uint64_t count, uint64_t step,
                    uint64_t other_count, uint64_t other_step)
{
    const uint64_t unit = common_divisor(step, other_step);
    const bool repeats = (count > 1 && step == 0) || (other_count > 1 && other_step == 0);
    if (repeats || (step && other_step && other_step / unit < count && step / unit < other_count))
        core_error(self, FINDING_OUT_OF_BOUNDS,
                   "with these values of %s, parts of dst overlap and overwrite each other",
                   fields);
}

void round_to_hf32(const core *self, void *values, int64_t count)
{
    enum {
        HF32_DROPPED_BITS = 12
    };
    const bool to_even = !self->cube.registers[ACLSHIM_CUBE_HF32_TIES_TO_ZERO];
    const uint32_t dropped = (1U << HF32_DROPPED_BITS) - 1;
    uint32_t *bits = values;
    for (int64_t i = 0; i < count; i++)
        if ((bits[i] & 0x7f800000) != 0x7f800000)
            bits[i] = (bits[i] + dropped / 2 + (to_even & bits[i] >> HF32_DROPPED_BITS)) & ~dropped;
}

void *cube_scratch(core *self, scratch_buffer *buffer, int64_t bytes)
{
    void *taken = scratch_take(buffer, bytes);
    if (!taken)
        core_fail(self, FINDING_KERNEL_TRAP, fault_code(self),
                  "the host has no memory left to simulate it");
    return taken;
}

void store_runs(core *self, char *to, byte_runs runs, const char *from, uint64_t from_step)
{
    const bool atomic = stores_atomically(self);
    gm_note_write(self, to, runs, atomic, &(copied_bytes){from, runs.length, from_step});
    for (uint64_t run = 0; run < runs.count; run++) {
        if (atomic)
            combine_run(&self->registers, to + run * runs.step, from + run * from_step,
                        runs.length);
        else
            memcpy(to + run * runs.step, from + run * from_step, runs.length);
    }
}
