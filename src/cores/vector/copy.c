/* DataCopy, DataCopyPad and fills. */
#include "cores/vector/copy.h"

#include <string.h>

#include "ascendc/kernel_operator/cube/abi.h"
#include "cores/buffers.h"
#include "cores/global_history.h"
#include "cores/global_memory.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"
#include "cores/taint.h"
#include "cores/ub.h"
#include "cores/vector/arithmetic.h"
#include "cores/vector/lanes.h"
#include "cores/vector/read_ahead.h"
#include "cores/vector/simd/shortcuts.h"

enum {
    MAX_RUNS = 4095,
    MAX_RUN_BYTES = (1 << 21) - 1,
    /* An allocation this large does not stay in the cache from one pass to the next. */
    STREAMED_ALLOCATION = 8 << 20,
    STREAMED_RUN = 4 << 10,
};

static const dtype_set atomic_types =
    HALVES | ONLY(DT_F32) | ONLY(DT_I8) | ONLY(DT_I16) | ONLY(DT_I32);

/* The bytes in each run. */
uint64_t run_length(core *self, aclshimRuns runs, int bits)
{
    if (runs.count > MAX_RUNS)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "blockCount is %u, but at most %d runs can be copied", runs.count, MAX_RUNS);
    if (runs.unit == ACLSHIM_COPY_BLOCKS)
        return (uint64_t)runs.length * BLOCK_BYTES;
    if (runs.unit == ACLSHIM_COPY_BYTES && runs.length > MAX_RUN_BYTES)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "blockLen is %u bytes, but it may be at most %d", runs.length, MAX_RUN_BYTES);
    if (runs.unit == ACLSHIM_COPY_BYTES)
        return runs.length;

    const uint64_t asked = (uint64_t)runs.length * bits / 8;
    const uint64_t moved = asked / BLOCK_BYTES * BLOCK_BYTES;
    if (moved != asked && self->checking)
        core_warn(self, FINDING_UB_MISALIGNED,
                  "count is %u elements, or %lu bytes, which is not a multiple of 32; only %lu "
                  "bytes are moved, and DataCopyPad would move them all",
                  runs.length, (unsigned long)asked, (unsigned long)moved);
    return moved;
}

static byte_runs local_runs(aclshimRuns runs, uint64_t length, uint64_t gap)
{
    return (byte_runs){runs.count, length, whole_blocks((int64_t)length) + gap * BLOCK_BYTES};
}

static byte_runs global_runs(aclshimRuns runs, uint64_t length, uint64_t gap)
{
    return (byte_runs){runs.count, length,
                       length + gap * (runs.unit == ACLSHIM_COPY_BYTES ? 1 : BLOCK_BYTES)};
}

static bool is_streamed(const core *self, const char *bytes, uint64_t length)
{
    const global_region *region =
        length >= STREAMED_RUN ? region_holding(self->launch, bytes) : NULL;
    return region && region->size >= STREAMED_ALLOCATION;
}

static bool is_in_ub(const aclshimOperand *local)
{
    return memory_of(local->tensor.position) == CHIP_UB;
}

static core *begin_copy(const aclshimSite *site, pipe_id pipe)
{
    core *self = begin_instruction(site, pipe);
    if (self && !self->checking && !inside_kernel())
        core_advise(self, FINDING_PIPE_RACE, "run it with ICPU_RUN_KF or <<<...>>>",
                    "the kernel was called as a plain function, so races and unwritten UB are not "
                    "looked for");
    return self;
}

static void claim_runs(core *self, const char *name, const aclshimLocal *tensor, byte_runs runs,
                       bool writes)
{
    ub_admit(self, name, tensor, runs_extent(runs), BLOCK_BYTES);
    for (uint64_t run = 0; self->checking && run < runs.count; run++)
        ub_note(self, name, tensor->address + run * runs.step, runs.length, writes);
}

/* `phase` is how many bytes of an element have gone before. */
static void repeat_element(char *to, uint64_t bytes, const void *element, uint32_t size,
                           uint64_t phase)
{
    for (uint64_t i = 0; i < bytes; i++)
        to[i] = ((const char *)element)[(phase + i) % size];
}

/* Fills what lies around a run of `length` bytes that starts `left` bytes into `slot`. */
static void pad_run(core *self, uint32_t slot, uint64_t slot_bytes, uint64_t left, uint64_t length,
                    uint32_t size, aclshimPadding padding)
{
    const aclshimRegisters *registers = &self->registers;
    char *bytes = self->memory + slot;
    uint64_t value = registers->padValue;
    bool is_defined = padding.hasValue || registers->hasPadValue;
    if (padding.left == 0 && padding.right == 0) {
        memcpy(&value, bytes, size);
        is_defined = true;
    }
    if (!is_defined)
        value = UINT64_MAX;
    const uint64_t end = left + length;
    repeat_element(bytes, left, &value, size, 0);
    repeat_element(bytes + end, slot_bytes - end, &value, size, end);
    taint_set(self, slot, slot_bytes, is_defined ? TAINT_CLEAN : TAINT_UNWRITTEN);
}

void aclshimCoreLoad(const aclshimOperand *dst, const aclshimGlobal *src, aclshimRuns runs,
                     aclshimPadding padding, const aclshimSite *site)
{
    if (!is_in_ub(dst)) {
        aclshimCoreLoadL1(dst, src, runs, site);
        return;
    }
    core *self = begin_copy(site, PIPE_MTE2);
    if (self && padding.hasValue)
        self->registers.padValue = padding.value;
    /* Kernels that work on hardware load half a block of int4b_t, so that count rounds up. */
    if (dst->bits == 4 && runs.unit == ACLSHIM_COPY_ELEMENTS)
        runs.length = 2 * whole_blocks((runs.length + (int64_t)1) / 2);
    const uint64_t length = self ? run_length(self, runs, dst->bits) : 0;
    if (length == 0 || runs.count == 0)
        return;
    const uint32_t size = least(pieces_of(dst->bits, 8), sizeof padding.value);
    const uint64_t left = (uint64_t)padding.left * size;
    const uint64_t right = (uint64_t)padding.right * size;
    if (left > BLOCK_BYTES || right > BLOCK_BYTES)
        core_fail(
            self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
            "the padding is %lu bytes on the left and %lu on the right, but each may be at most 32",
            (unsigned long)left, (unsigned long)right);

    const byte_runs to =
        local_runs(runs, whole_blocks((int64_t)(left + length + right)), runs.dstGap);
    const byte_runs from = global_runs(runs, length, runs.srcGap);
    const char *source = gm_admit(self, "src", src, runs_extent(from));
    const bool stays_clean =
        runs.count == 1 && to.length == length && taint_is_clean(self, dst->tensor.address, length);
    claim_runs(self, "dst", &dst->tensor, to, true);
    gm_note_read(self, source, from);
    const bool streams = is_streamed(self, source, length);
    for (uint64_t run = 0; run < runs.count; run++) {
        const uint32_t slot = dst->tensor.address + run * to.step;
        if (streams)
            load_tile(self, slot + left, source + run * from.step, length);
        else
            memcpy(self->memory + slot + left, source + run * from.step, length);
        if (to.length != length)
            pad_run(self, slot, to.length, left, length, size, padding);
        if (stays_clean)
            taint_stayed_clean(self, slot, length);
        else
            taint_set(self, slot + left, length, TAINT_CLEAN);
    }
    if (left == 0)
        ub_remember_padded(self, dst->tensor.address, (byte_runs){runs.count, length, to.step});
}

void combine_run(const aclshimRegisters *registers, char *to, const char *from, uint64_t bytes)
{
    _Alignas(BLOCK_BYTES) char present[CHUNK_LANES];
    const dtype type = registers->atomicType;
    for (uint64_t done = 0; done < bytes; done += sizeof present) {
        const int64_t part = least((int64_t)(bytes - done), sizeof present);
        const lane_input inputs[3] = {{memcpy(present, to + done, part), type, NULL},
                                      {from + done, type, NULL}};
        compute_lanes(registers->atomicOpcode, present, type, inputs, part / dtype_size(type));
        memcpy(to + done, present, part);
    }
}

bool stores_atomically(core *self)
{
    const bool atomic = self->registers.atomicOpcode != ACLSHIM_OP_NONE;
    if (atomic)
        require_type(self, &(aclshimOperand){.type = self->registers.atomicType}, atomic_types);
    return atomic;
}

void aclshimCoreStore(const aclshimGlobal *dst, const aclshimOperand *src, aclshimRuns runs,
                      const aclshimSite *site)
{
    if (!is_in_ub(src)) {
        aclshimCoreStoreL1(dst, src, runs, site);
        return;
    }
    core *self = begin_copy(site, PIPE_MTE3);
    const uint64_t length = self ? run_length(self, runs, src->bits) : 0;
    if (length == 0 || runs.count == 0)
        return;
    const bool atomic = stores_atomically(self);
    const uint32_t address = src->tensor.address;
    const byte_runs from = local_runs(runs, length, runs.srcGap);
    const byte_runs to = global_runs(runs, length, runs.dstGap);
    char *target = gm_admit(self, "dst", dst, runs_extent(to));
    claim_runs(self, "src", &src->tensor, from, false);
    if (runs.count == 1)
        ub_check_packed_read(self, address, length);
    taint_check_stored(self, address, from, runs.unit != ACLSHIM_COPY_BYTES);
    const copied_bytes copied = {self->memory + address, length, from.step};
    gm_note_write(self, target, to, atomic, &copied);
    const bool streams = is_streamed(self, target, length);
    for (uint64_t run = 0; run < runs.count; run++) {
        const char *source = self->memory + address + run * from.step;
        if (atomic)
            combine_run(&self->registers, target + run * to.step, source, length);
        else if (!streams ||
                 !(*ISA_PICK(stream_out))(target + run * to.step, source, (int64_t)length))
            memcpy(target + run * to.step, source, length);
    }
}

void aclshimCoreMove(const aclshimOperand *dst, const aclshimOperand *src, aclshimRuns runs,
                     const aclshimSite *site)
{
    if (!is_in_ub(dst) || !is_in_ub(src)) {
        aclshimCoreMoveL1(dst, src, runs, site);
        return;
    }
    core *self = begin_copy(site, PIPE_V);
    const uint64_t length = self ? run_length(self, runs, src->bits) : 0;
    if (length == 0 || runs.count == 0)
        return;
    const byte_runs to = local_runs(runs, length, runs.dstGap);
    const byte_runs from = local_runs(runs, length, runs.srcGap);
    claim_runs(self, "dst", &dst->tensor, to, true);
    claim_runs(self, "src", &src->tensor, from, false);
    for (uint64_t run = 0; run < runs.count; run++)
        ub_move(self, dst->tensor.address + run * to.step, src->tensor.address + run * from.step,
                length);
}

void aclshimCoreFill(const aclshimGlobal *dst, uint64_t count, const aclshimOperand *value,
                     const aclshimSite *site)
{
    core *self = begin_instruction(site, PIPE_MTE3);
    if (!self || count == 0)
        return;
    require_type(self, value, NUMBERS & ~COMPLEXES);
    const uint32_t size = value->bits / 8;
    const uint64_t bytes = count < INT64_MAX / size ? count * size : INT64_MAX;
    char *target = gm_admit(self, "dst", dst, bytes);
    const bool atomic = stores_atomically(self);
    const copied_bytes copied = {(const char *)&value->scalar, size, 0};
    gm_note_write(self, target, (byte_runs){1, bytes, 0}, atomic, &copied);
    if (atomic) {
        _Alignas(BLOCK_BYTES) char filled[CHUNK_LANES];
        fill_lanes(filled, &value->scalar, size, (int64_t)(sizeof filled / size));
        for (uint64_t done = 0; done < bytes; done += sizeof filled)
            combine_run(&self->registers, target + done, filled,
                        least((int64_t)(bytes - done), sizeof filled));
    } else {
        fill_lanes(target, &value->scalar, size, (int64_t)count);
    }
    self->registers.maskCounts = false;
    reset_mask(self);
    /* The vendor's version fills UB by count, as above, and ends by waiting for its own copies. */
    order_pipes(self, PIPE_MTE3, PIPE_MTE3);
}
