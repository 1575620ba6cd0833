/* The instructions that do several things to each lane: a sum and a Relu, a product and a cast,
 * a scale and an offset, a gather and a weighted sum. */
#include <math.h>
#include <string.h>

#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/ub.h"
#include "cores/vector/cast.h"
#include "cores/vector/lanes.h"
#include "cores/vector/precision.h"

enum {
    LANES_PER_BLOCK = 16 /* of 16 bits */
};

static void require_dequant_form(core *self, int32_t form)
{
    static const char *const arguments[] = {"", "a half", "a scale, an offset and a sign",
                                            "a tensor and a VdeqInfo"};
    if (self->registers.dequantForm != form)
        core_advise(self, FINDING_UNINIT_READ, "call SetDeqScale first",
                    "it needs SetDeqScale to have been given %s", arguments[form]);
}

static void require_compound(core *self, const aclshimInstruction *work)
{
    const aclshimOperand *src = &work->src[0];
    switch (work->mode) {
    case ACLSHIM_FINISH_RELU:
        require_type(self, src,
                     work->opcode == ACLSHIM_OP_FUSED_MUL_ADD ? REALS : REALS | ONLY(DT_I16));
        break;
    case ACLSHIM_FINISH_RELU_CAST:
        require_type(self, src, REALS | ONLY(DT_I16));
        require_type(self, &work->dst, ONLY(src->type == DT_F32 ? DT_F16 : DT_I8));
        break;
    case ACLSHIM_FINISH_DEQUANT_RELU:
        require_type(self, src, ONLY(DT_I32));
        require_type(self, &work->dst, ONLY(DT_F16));
        require_dequant_form(self, ACLSHIM_DEQUANT_HALF);
        break;
    case ACLSHIM_FINISH_CAST:
        require_type(self, src, ONLY(DT_F16));
        require_type(self, &work->dst, ONLY(DT_I8) | ONLY(DT_U8));
        break;
    default:
        require_type(self, src, ONLY(DT_I16) | ONLY(DT_I32));
    }
}

static lane_operand laid_out(const char *name, const aclshimInstruction *work,
                             const aclshimOperand *operand, const lane_plan *plan)
{
    return work->lanes.form == ACLSHIM_LANES_COUNT
               ? packed_operand(name, &operand->tensor, operand->bits, plan)
               : strided_operand(name, operand);
}

static void shift_rounding(void *out, dtype type, const void *in, int64_t count, uint64_t distance)
{
    int64_t values[MAX_LANES];
    convert_dense(values, DT_I64, in, type, count);
    const int64_t but_one = distance > 32 ? 31 : (int64_t)distance - 1;
    for (int64_t i = 0; i < count; i++)
        values[i] = ((values[i] >> but_one) + 1) >> 1;
    convert_dense(out, type, values, DT_I64, count);
}

static void compute_compound(const core *self, const aclshimInstruction *work, repeat_data *out,
                             const repeat_data in[3], int64_t count)
{
    static const repeat_data zeros;
    const dtype from = work->src[0].type;
    const dtype to = work->dst.type;
    if (work->mode == ACLSHIM_FINISH_ROUND) {
        shift_rounding(out->bytes, to, in[0].bytes, count, work->src[1].scalar);
        return;
    }
    repeat_data step;
    const lane_input inputs[3] = {
        {in[0].bytes, from, NULL},
        {in[1].bytes, from, NULL},
        {work->opcode == ACLSHIM_OP_FUSED_MUL_ADD ? in[2].bytes : NULL, from, NULL}};
    compute_lanes(work->opcode, from == to ? out->bytes : step.bytes, from, inputs, count);
    if (from != to)
        cast_lanes(out->bytes, to, (lane_input){step.bytes, from, NULL}, count, ROUND_EVEN,
                   self->registers.dequantScale);
    if (work->mode != ACLSHIM_FINISH_CAST)
        compute_lanes(ACLSHIM_OP_MAX, out->bytes, to,
                      (lane_input[3]){{out->bytes, to, NULL}, {zeros.bytes, to, NULL}}, count);
    if (self->registers.saturatesHalves)
        saturate_halves(out->bytes, to, count);
}

void aclshimCoreCompound(const aclshimInstruction *work)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_compound(self, work);
    lane_plan plan;
    if (!plan_lanes(self, &work->lanes, work->src[0].bits, MAX_REPEATS, &plan))
        return;
    const lane_operand dst = laid_out("dst", work, &work->dst, &plan);
    const lane_operand src[3] = {laid_out("src0", work, &work->src[0], &plan),
                                 laid_out("src1", work, &work->src[1], &plan), dst};
    const int sources = work->src[1].isScalar ? 1 : 2;
    const int inputs = work->opcode == ACLSHIM_OP_FUSED_MUL_ADD ? 3 : sources;
    claim_lanes(self, &plan, &dst, true);
    for (int i = 0; i < sources; i++) {
        claim_lanes(self, &plan, &src[i], false);
        if (self->checking)
            check_overlap(self, &plan, &dst, &src[i], i == 1 && dst.repeat_step == 0);
    }

    const int64_t from_size = src[0].bits / 8;
    const int64_t to_size = dst.bits / 8;
    for (int64_t repeat = 0; repeat < plan.repeats; repeat++) {
        repeat_data in[3];
        repeat_data out;
        for (int i = 0; i < inputs; i++)
            load_repeat(self, &plan, &src[i], repeat, &in[i]);
        compute_compound(self, work, &out, in, plan.width);
        for (int64_t lane = 0; self->checking && lane < plan.width; lane++) {
            uint8_t taints[3];
            for (int i = 0; i < inputs; i++)
                taints[i] = taint_worst(in[i].taint + lane * from_size, from_size);
            memset(out.taint + lane * to_size, taint_derived(self, taint_worst(taints, inputs)),
                   to_size);
        }
        /* The vendor's AddDeqRelu keeps its intermediate floats in src0. */
        if (work->mode == ACLSHIM_FINISH_DEQUANT_RELU)
            for (lane_walk walk = walk_lanes(&plan, &src[0], repeat); next_piece(&walk);)
                taint_spoil(self, walk.address, walk.bytes);
        store_repeat(self, &plan, &dst, repeat, &out);
    }
}

/* A setting holds a float of which 19 bits count, an offset of 9 bits, and a bit for the sign. */
static uint8_t quantised(int16_t value, uint64_t setting)
{
    const uint32_t scale_bits = setting & 0xFFFFE000;
    float scale;
    memcpy(&scale, &scale_bits, sizeof scale);
    const int offset = ((int)(setting >> 37 & 0x1FF) ^ 0x100) - 0x100;
    const float lowest = setting >> 46 & 1 ? INT8_MIN : 0;
    return (int)fminf(fmaxf(rintf((float)value * scale + (float)offset), lowest),
                      lowest + UINT8_MAX);
}

void aclshimCoreQuantise(const aclshimInstruction *work, bool byTable, bool highHalf)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->src[0], ONLY(DT_I16));
    require_type(self, &work->dst, ONLY(DT_I8) | ONLY(DT_U8));
    require_dequant_form(self, byTable ? ACLSHIM_DEQUANT_TABLE : ACLSHIM_DEQUANT_ONE);
    lane_plan plan;
    if (!plan_lanes(self, &work->lanes, work->src[0].bits, MAX_REPEATS, &plan))
        return;
    const lane_operand src = strided_operand("src", &work->src[0]);
    lane_operand dst = strided_operand("dst", &work->dst);
    dst.bits = src.bits;
    claim_lanes(self, &plan, &dst, true);
    claim_lanes(self, &plan, &src, false);

    uint64_t settings[LANES_PER_BLOCK];
    fill_lanes(settings, &self->registers.quantisation, sizeof *settings, LANES_PER_BLOCK);
    if (byTable && self->registers.dequantForm == ACLSHIM_DEQUANT_TABLE) {
        const aclshimLocal table = aclshimCoreLocalAt(settings[0], &work->site);
        memcpy(settings, ub_claim(self, "vdeq", &table, sizeof settings, BLOCK_BYTES, false),
               sizeof settings);
    }
    for (int64_t repeat = 0; repeat < plan.repeats; repeat++) {
        repeat_data in;
        int16_t values[MAX_LANES];
        load_repeat(self, &plan, &src, repeat, &in);
        memcpy(values, in.bytes, sizeof values);
        for (lane_walk walk = walk_lanes(&plan, &src, repeat); next_piece(&walk);)
            for (int64_t lane = walk.offset / 2; lane < (walk.offset + walk.bytes) / 2; lane++) {
                const int64_t within = lane % LANES_PER_BLOCK;
                const int64_t at = lane_address(&dst, repeat, lane - within) + within +
                                   (highHalf ? LANES_PER_BLOCK : 0);
                self->memory[at] = (char)quantised(values[lane], settings[within]);
                taint_set(self, at, 1, taint_derived(self, taint_worst(in.taint + 2 * lane, 2)));
            }
    }
}

/* Adds one gathered block, times its weight, to `sums`. Returns the worse of their taints. */
static uint8_t add_weighted_block(core *self, const aclshimInstruction *work, int64_t block,
                                  int64_t weight, float sums[LANES_PER_BLOCK])
{
    uint32_t offset;
    const uint32_t listed = work->src[1].tensor.address + block * sizeof offset;
    memcpy(&offset, self->memory + listed, sizeof offset);
    taint_check_value(self, listed, sizeof offset);
    aclshimLocal gathered = work->src[0].tensor;
    gathered.address += offset;
    float values[LANES_PER_BLOCK];
    convert_dense(values, DT_F32,
                  ub_claim(self, "a gathered block", &gathered, BLOCK_BYTES, BLOCK_BYTES, false),
                  DT_F16, LANES_PER_BLOCK);
    const uint32_t weighed = work->src[2].tensor.address + weight * 2;
    float factor;
    convert_dense(&factor, DT_F32, self->memory + weighed, DT_F16, 1);
    for (int i = 0; i < LANES_PER_BLOCK; i++)
        sums[i] = as_half(sums[i] + as_half(values[i] * factor));
    const uint8_t taints[] = {taint_worst(self->history.taint + gathered.address, BLOCK_BYTES),
                              taint_worst(self->history.taint + weighed, 2)};
    return self->checking ? taint_worst(taints, 2) : TAINT_CLEAN;
}

void aclshimCoreInterpolate(const aclshimInstruction *work, uint32_t terms, bool weighsBlocks,
                            uint32_t rowStep)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->dst, ONLY(DT_F16));
    lane_plan plan;
    self->registers.maskCounts = false;
    if (!plan_lanes(self, &work->lanes, work->dst.bits, MAX_REPEATS, &plan) || terms == 0)
        return;
    lane_operand dst = strided_operand("dst", &work->dst);
    dst.repeat_step = (int64_t)rowStep / LANES_PER_BLOCK * BLOCK_BYTES;
    const int64_t blocks =
        checked_repeats(self, plan.repeats * terms, MAX_REPEATS) * BLOCKS_PER_REPEAT;
    if (blocks != plan.repeats * terms * BLOCKS_PER_REPEAT)
        return;
    const int64_t blocks_per_weight = weighsBlocks ? 1 : BLOCKS_PER_REPEAT;
    claim_lanes(self, &plan, &dst, true);
    ub_claim(self, "src0Offset", &work->src[1].tensor, blocks * sizeof(uint32_t), BLOCK_BYTES,
             false);
    ub_claim(self, "src1", &work->src[2].tensor, blocks / blocks_per_weight * 2, BLOCK_BYTES,
             false);

    for (int64_t row = 0; row < plan.repeats; row++) {
        float sums[MAX_LANES] = {0};
        repeat_data out = {0};
        for (int64_t i = 0; i < (int64_t)terms * BLOCKS_PER_REPEAT; i++) {
            const int64_t block = row * terms * BLOCKS_PER_REPEAT + i;
            const int64_t place = i % BLOCKS_PER_REPEAT;
            const uint8_t taint = add_weighted_block(self, work, block, block / blocks_per_weight,
                                                     sums + place * LANES_PER_BLOCK);
            if (taint != TAINT_CLEAN)
                memset(out.taint + place * BLOCK_BYTES, taint_derived(self, taint), BLOCK_BYTES);
        }
        convert_dense(out.bytes, DT_F16, sums, DT_F32, MAX_LANES);
        store_repeat(self, &plan, &dst, row, &out);
    }
}
