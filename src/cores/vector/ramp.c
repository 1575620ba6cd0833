/* CreateVecIndex and Arange. Only the first block is computed outright. Each later block is the
 * one before plus a constant, and then each repeat likewise, so rounding errors add up. */
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/vector/arithmetic.h"
#include "cores/vector/lanes.h"

/* A repeat whose every lane holds `value` times `factor`. */
static repeat_data multiple_of(const aclshimOperand *value, int64_t factor)
{
    const size_t size = value->bits / 8;
    _Alignas(uint64_t) char product[sizeof(uint64_t)];
    convert_dense(product, value->type, &factor, DT_I64, 1);
    const lane_input inputs[3] = {{&value->scalar, value->type, NULL},
                                  {product, value->type, NULL}};
    compute_lanes(ACLSHIM_OP_MUL, product, value->type, inputs, 1);
    repeat_data result;
    fill_lanes(result.bytes, product, size, (int64_t)(REPEAT_BYTES / size));
    return result;
}

static void combine(int opcode, dtype type, char *out, const char *a, const char *b, int64_t count)
{
    const lane_input inputs[3] = {{a, type, NULL}, {b, type, NULL}};
    compute_lanes(opcode, out, type, inputs, count);
}

static repeat_data first_repeat(const aclshimInstruction *work, int64_t per_block)
{
    const dtype type = work->dst.type;
    const repeat_data first = multiple_of(&work->src[0], 1);
    const repeat_data step = multiple_of(&work->src[1], 1);
    const repeat_data block_step = multiple_of(&work->src[1], per_block);
    repeat_data values = {0};
    combine(ACLSHIM_OP_RAMP, type, values.bytes, first.bytes, step.bytes, per_block);
    for (char *block = values.bytes + BLOCK_BYTES; block < values.bytes + REPEAT_BYTES;
         block += BLOCK_BYTES)
        combine(ACLSHIM_OP_ADD, type, block, block - BLOCK_BYTES, block_step.bytes, per_block);
    return values;
}

/* The mask stays as the last of those additions needed it. */
static bool plan_by_count(core *self, int64_t count, int64_t width, bool whole_blocks,
                          lane_plan *plan)
{
    const int64_t per_block = width / BLOCKS_PER_REPEAT;
    if (count > per_block) {
        if (whole_blocks)
            count = round_up(count, per_block);
        const int64_t unit = count > width ? width : per_block;
        enable_first_lanes(self, (count - 1) % unit + 1);
    }
    return plan_count(self, count, width, plan);
}

void aclshimCoreRamp(const aclshimInstruction *work, bool wholeBlocks)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->dst, REALS | ONLY(DT_I16) | ONLY(DT_I32));
    const int64_t width = (int64_t)REPEAT_BYTES * 8 / work->dst.bits;
    lane_plan plan;
    if (work->lanes.form == ACLSHIM_LANES_COUNT
            ? !plan_by_count(self, work->lanes.times, width, wholeBlocks, &plan)
            : !plan_lanes(self, &work->lanes, work->dst.bits, MAX_REPEATS, &plan))
        return;
    if (work->lanes.form != ACLSHIM_LANES_COUNT && plan.repeats == 1)
        abandon_mask(self);
    const lane_operand dst = strided_operand("dst", &work->dst);
    claim_lanes(self, &plan, &dst, true);

    const repeat_data step = multiple_of(&work->src[1], width);
    repeat_data values = first_repeat(work, width / BLOCKS_PER_REPEAT);
    for (int64_t repeat = 0; repeat < plan.repeats; repeat++) {
        store_repeat(self, &plan, &dst, repeat, &values);
        combine(ACLSHIM_OP_ADD, work->dst.type, values.bytes, values.bytes, step.bytes, width);
    }
}
