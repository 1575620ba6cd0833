/* The compare mask: a register of 128 bits that Compare can fill and Select can read. */
#include <string.h>

#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/ub.h"
#include "cores/vector/arithmetic.h"
#include "cores/vector/lanes.h"

enum {
    MASK_BYTES = MAX_LANES / 8,
    COMPARE_EQUAL = 2,
    HOLDS_BITS = 0,
    HOLDS_SCALAR = 1,
};

void aclshimCoreCompareToRegister(const aclshimInstruction *work)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->src[0], work->mode == COMPARE_EQUAL ? REALS | ONLY(DT_I32) : REALS);
    lane_plan plan;
    if (!plan_lanes(self, &work->lanes, work->src[0].bits, MAX_REPEATS, &plan))
        return;
    plan.repeats = 1;
    plan.limit = least(plan.limit, plan.width);
    repeat_data in[2];
    lane_input inputs[2];
    for (int i = 0; i < 2; i++) {
        const lane_operand src = strided_operand(i ? "src1" : "src0", &work->src[i]);
        claim_lanes(self, &plan, &src, false);
        load_repeat(self, &plan, &src, 0, &in[i]);
        inputs[i] = (lane_input){in[i].bytes, work->src[i].type, NULL};
    }
    uint8_t bits[MASK_BYTES];
    compare_lanes(work->mode, bits, inputs, plan.width);
    uint8_t *mask = self->registers.compareMask;
    memset(mask, 0, MASK_BYTES);
    for (const lane_run *run = plan.runs; run < plan.runs + plan.run_count; run++)
        for (int64_t lane = run->first; lane < least(run->first + run->count, plan.limit); lane++)
            mask[lane / 8] |= bits[lane / 8] & 1 << lane % 8;
}

void aclshimCoreMoveCompareMask(const aclshimLocal *tensor, bool toTensor, const aclshimSite *site)
{
    core *self = begin_instruction(site, PIPE_V);
    if (!self)
        return;
    char *bytes =
        ub_claim(self, toTensor ? "dst" : "src", tensor, MASK_BYTES, MASK_BYTES, toTensor);
    if (toTensor) {
        memcpy(bytes, self->registers.compareMask, MASK_BYTES);
        taint_set(self, tensor->address, MASK_BYTES, TAINT_CLEAN);
    } else {
        memcpy(self->registers.compareMask, bytes, MASK_BYTES);
    }
}

void aclshimCoreSelectByRegister(const aclshimInstruction *work)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->dst, REALS);
    lane_plan plan;
    if (!plan_lanes(self, &work->lanes, work->dst.bits, MAX_REPEATS, &plan))
        return;
    const uint8_t *held = self->registers.compareMask;
    const int64_t size = work->dst.bits / 8;
    const lane_operand dst = strided_operand("dst", &work->dst);
    const lane_operand src[2] = {strided_operand("src0", &work->src[0]),
                                 strided_operand("src1", &work->src[1])};
    const int sources = work->mode == HOLDS_SCALAR ? 1 : 2;
    claim_lanes(self, &plan, &dst, true);
    for (int i = 0; i < sources; i++)
        claim_lanes(self, &plan, &src[i], false);

    lane_operand bits = packed_operand("selMask", &work->src[1].tensor, 1, &plan);
    if (work->mode > HOLDS_SCALAR) {
        uint32_t address;
        memcpy(&address, held, sizeof address);
        bits.tensor = aclshimCoreLocalAt(address, &work->site);
    }
    if (work->mode != HOLDS_BITS)
        claim_lanes(self, &plan, &bits, false);

    repeat_data in[2] = {0};
    repeat_data chosen = {0};
    fill_lanes(in[1].bytes, held, size, plan.width);
    memcpy(chosen.bytes, held, MASK_BYTES);
    for (int64_t repeat = 0; repeat < plan.repeats; repeat++) {
        for (int i = 0; i < sources; i++)
            load_repeat(self, &plan, &src[i], repeat, &in[i]);
        if (work->mode != HOLDS_BITS)
            load_repeat(self, &plan, &bits, repeat, &chosen);
        for (int64_t lane = 0; lane < plan.width; lane++) {
            if (!(chosen.bytes[lane / 8] >> lane % 8 & 1)) {
                memcpy(in[0].bytes + lane * size, in[1].bytes + lane * size, size);
                memcpy(in[0].taint + lane * size, in[1].taint + lane * size, size);
            }
            if (chosen.taint[lane / 8] != TAINT_CLEAN)
                memset(in[0].taint + lane * size, taint_derived(self, chosen.taint[lane / 8]),
                       size);
        }
        store_repeat(self, &plan, &dst, repeat, &in[0]);
    }
}
