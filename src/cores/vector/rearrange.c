/* The instructions that move elements between lanes: broadcasts and gathers. */
#include <string.h>

#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/ub.h"
#include "cores/vector/lanes.h"

static core *begin_moving(const aclshimInstruction *work)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (self)
        require_movable(self, &work->dst);
    return self;
}

/* Repeats the first `unit` bytes at `address` until there are `total`. */
static void replicate(core *self, uint32_t address, uint32_t unit, uint32_t total)
{
    for (uint32_t filled = unit; filled < total; filled *= 2)
        ub_move(self, address + filled, address, least(filled, total - filled));
}

void aclshimCoreBrcb(const aclshimInstruction *work)
{
    core *self = begin_moving(work);
    if (!self)
        return;
    reset_mask(self);
    const int64_t repeats = checked_repeats(self, work->lanes.times, MAX_REPEATS);
    if (repeats == 0)
        return;
    const int64_t size = work->dst.bits / 8;
    const int64_t per_block = BLOCK_BYTES / size;
    const lane_operand dst = strided_operand("dst", &work->dst);
    lane_plan plan;
    plan_whole(&plan, REPEAT_BYTES / size, repeats);
    claim_lanes(self, &plan, &dst, true);
    ub_claim(self, "src", &work->src[0].tensor, repeats * BLOCKS_PER_REPEAT * size, BLOCK_BYTES,
             false);
    /* Kernels do spread one repeat in place, since it is read whole before it is written. */
    const int64_t from = work->src[0].tensor.address;
    if (repeats > 1 && from + repeats * BLOCKS_PER_REPEAT * size > dst.tensor.address &&
        from < dst.tensor.address + REPEAT_BYTES)
        core_warn(self, FINDING_UB_OVERLAP,
                  "src lies where the first of %ld repeats writes; a 910B needs it apart from dst",
                  (long)repeats);

    /* Backwards, so that a source at the start of the destination is read before it is lost. */
    for (int64_t i = repeats * BLOCKS_PER_REPEAT - 1; i >= 0; i--) {
        const uint32_t block =
            lane_address(&dst, i / BLOCKS_PER_REPEAT, i % BLOCKS_PER_REPEAT * per_block);
        ub_move(self, block, work->src[0].tensor.address + i * size, size);
        replicate(self, block, size, BLOCK_BYTES);
    }
}

static aclshimLocal gathered_element(core *self, const aclshimInstruction *work, uint32_t base,
                                     int64_t lane)
{
    const uint32_t at = work->src[1].tensor.address + lane * sizeof(uint32_t);
    uint32_t offset;
    memcpy(&offset, self->memory + at, sizeof offset);
    taint_check_value(self, at, sizeof offset);
    aclshimLocal element = work->src[0].tensor;
    element.address += base + offset;
    return element;
}

static bool plan_gather(core *self, const aclshimInstruction *work, lane_plan *plan)
{
    if (work->lanes.form != ACLSHIM_LANES_COUNT)
        return plan_lanes(self, &work->lanes, work->dst.bits, MAX_REPEATS, plan);
    if (!plan_count(self, work->lanes.times, (int64_t)REPEAT_BYTES * 8 / work->dst.bits, plan))
        return false;
    /* The whole repeats are one instruction and the tail another, whose mask is left behind. */
    checked_repeats(self, plan->limit / plan->width, MAX_REPEATS);
    enable_first_lanes(self, (plan->limit - 1) % plan->width + 1);
    return true;
}

void aclshimCoreGather(const aclshimInstruction *work, uint32_t base)
{
    core *self = begin_moving(work);
    lane_plan plan;
    if (!self || !plan_gather(self, work, &plan))
        return;
    const int64_t size = work->dst.bits / 8;
    const lane_operand dst = strided_operand("dst", &work->dst);
    const lane_operand offsets = packed_operand("srcOffset", &work->src[1].tensor, 32, &plan);
    claim_lanes(self, &plan, &dst, true);
    claim_lanes(self, &plan, &offsets, false);
    ub_admit(self, "src", &work->src[0].tensor, 0, BLOCK_BYTES);

    for (int64_t repeat = 0; repeat < plan.repeats; repeat++) {
        repeat_data result;
        for (lane_walk walk = walk_lanes(&plan, &dst, repeat); next_piece(&walk);)
            for (int64_t at = walk.offset; at < walk.offset + walk.bytes; at += size) {
                const aclshimLocal element =
                    gathered_element(self, work, base, repeat * plan.width + at / size);
                memcpy(result.bytes + at,
                       ub_claim(self, "a gathered element", &element, size, size, false), size);
                memcpy(result.taint + at, self->history.taint + element.address, size);
            }
        store_repeat(self, &plan, &dst, repeat, &result);
    }
}

void aclshimCoreGatherBlocks(const aclshimInstruction *work)
{
    core *self = begin_moving(work);
    const int64_t repeats = self ? checked_repeats(self, work->lanes.times, MAX_REPEATS) : 0;
    if (repeats == 0)
        return;
    reset_mask(self);
    lane_operand dst = strided_operand("dst", &work->dst);
    dst.bits = (int64_t)BLOCK_BYTES * 8;
    lane_plan plan;
    plan_whole(&plan, BLOCKS_PER_REPEAT, repeats);
    claim_lanes(self, &plan, &dst, true);
    ub_claim(self, "offset", &work->src[1].tensor, plan.limit * sizeof(uint32_t), BLOCK_BYTES,
             false);
    for (int64_t i = 0; i < plan.limit; i++) {
        const aclshimLocal block = gathered_element(self, work, 0, i);
        ub_claim(self, "a gathered block", &block, BLOCK_BYTES, BLOCK_BYTES, false);
        ub_move(self, lane_address(&dst, i / plan.width, i % plan.width), block.address,
                BLOCK_BYTES);
    }
}

static bool is_kept(const core *self, const aclshimOperand *pattern, const lane_operand *bits,
                    int64_t repeat, int64_t lane)
{
    static const uint8_t built_in[] = {0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF};
    const uint8_t eight = pattern->isScalar ? built_in[pattern->scalar]
                                            : self->memory[lane_address(bits, repeat, lane)];
    return eight >> lane % 8 & 1;
}

uint64_t aclshimCoreGatherMask(const aclshimInstruction *work, bool counts)
{
    core *self = begin_moving(work);
    if (!self)
        return 0;
    const aclshimOperand *pattern = &work->src[1];
    if (pattern->isScalar && (pattern->scalar < 1 || pattern->scalar > 7))
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "the pattern is %lu, but the built-in ones are 1 to 7",
                  (unsigned long)pattern->scalar);
    /* Its `mask` argument stays in the register, even when it was not used, as bits. */
    aclshimRegisters *registers = &self->registers;
    registers->maskCounts = false;
    registers->mask[0] = work->lanes.mask[0];
    registers->mask[1] = 0;
    abandon_mask(self);
    const int64_t size = work->dst.bits / 8;
    lane_plan plan;
    plan_whole(&plan, counts ? (int64_t)work->lanes.mask[0] : REPEAT_BYTES / size,
               work->lanes.times);
    if (plan.limit == 0)
        return 0;

    const lane_operand src = strided_operand("src0", &work->src[0]);
    lane_operand bits = strided_operand("src1Pattern", pattern);
    bits.bits = 1;
    ub_admit(self, src.name, &src.tensor, plan.width * size, BLOCK_BYTES);
    if (!pattern->isScalar)
        claim_lanes(self, &plan, &bits, false);
    uint64_t total = 0;
    for (int64_t repeat = 0; repeat < plan.repeats && total <= UB_BYTES; repeat++)
        for (int64_t lane = 0; lane < plan.width; lane++)
            total += is_kept(self, pattern, &bits, repeat, lane);
    ub_claim(self, "dst", &work->dst.tensor, total * size, BLOCK_BYTES, true);
    claim_lanes(self, &plan, &src, false);

    /* Bounded by `total`, since dst may overwrite the pattern. */
    uint64_t kept = 0;
    for (int64_t repeat = 0; repeat < plan.repeats; repeat++)
        for (int64_t lane = 0; lane < plan.width && kept < total; lane++)
            if (is_kept(self, pattern, &bits, repeat, lane))
                ub_move(self, work->dst.tensor.address + kept++ * size,
                        lane_address(&src, repeat, lane), size);
    return kept;
}

void aclshimCoreBroadcast(const aclshimInstruction *work, const uint32_t dstShape[2],
                          const uint32_t srcShape[2])
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    if (work->dst.bits != 8)
        require_movable(self, &work->dst);
    for (int axis = 0; axis < 2; axis++)
        if (dstShape[axis] > UB_BYTES || (srcShape[axis] != 1 && srcShape[axis] != dstShape[axis]))
            core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                      "[%u, %u] cannot be broadcast to [%u, %u] in UB", srcShape[0], srcShape[1],
                      dstShape[0], dstShape[1]);
    const int kept = 1 - work->mode;
    if (srcShape[kept] != dstShape[kept] && srcShape[work->mode] != 1)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "axis is %d, but [%u, %u] becomes [%u, %u] along axis %d", work->mode,
                  srcShape[0], srcShape[1], dstShape[0], dstShape[1], kept);
    abandon_mask(self);
    const uint64_t size = work->dst.bits / 8;
    const uint64_t to_row = dstShape[1] * size;
    const uint64_t from_row = srcShape[1] * size;
    if (to_row * dstShape[0] == 0)
        return;
    ub_claim(self, "dst", &work->dst.tensor, dstShape[0] * to_row, BLOCK_BYTES, true);
    ub_claim(self, "src", &work->src[0].tensor, srcShape[0] * from_row, BLOCK_BYTES, false);
    for (int64_t row = dstShape[0] - 1; row >= 0; row--) {
        const uint32_t to = work->dst.tensor.address + row * to_row;
        ub_move(self, to, work->src[0].tensor.address + row % srcShape[0] * from_row, from_row);
        replicate(self, to, from_row, to_row);
    }
}
