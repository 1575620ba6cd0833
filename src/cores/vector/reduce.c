/* Reductions. Sums go pair by pair, and each pair is rounded to the elements' type. */
#include <math.h>
#include <string.h>

#include "base/settings.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/taint.h"
#include "cores/ub.h"
#include "cores/vector/cast.h"
#include "cores/vector/lanes.h"
#include "cores/vector/non_finite.h"
#include "cores/vector/precision.h"
#include "cores/vector/simd/formulas.h"

enum {
    ORDER_VALUE_INDEX,
    ORDER_INDEX_VALUE,
    ORDER_ONLY_VALUE,
    ORDER_ONLY_INDEX
};

typedef struct reduction {
    bool is_empty;
    float value;
    uint32_t index;
    uint8_t taint;
} reduction;

/* One repeat of the source. */
typedef struct reduced_lanes {
    float values[MAX_LANES];
    bool enabled[MAX_LANES];
    repeat_data data;
} reduced_lanes;

static void load_lanes(const core *self, const lane_plan *plan, const lane_operand *src, dtype type,
                       int64_t repeat, reduced_lanes *lanes)
{
    const int64_t size = src->bits / 8;
    load_repeat(self, plan, src, repeat, &lanes->data);
    convert_dense(lanes->values, DT_F32, lanes->data.bytes, type, plan->width);
    memset(lanes->enabled, false, sizeof lanes->enabled);
    for (lane_walk walk = walk_lanes(plan, src, repeat); next_piece(&walk);)
        memset(lanes->enabled + walk.offset / size, true, walk.bytes / size);
}

/* The first of equal values wins, and so does the first NaN. */
static bool displaces(int opcode, float value, const reduction *best)
{
    if (best->is_empty || isnan(best->value))
        return best->is_empty;
    return isnan(value) || (opcode == ACLSHIM_OP_MAX ? value > best->value : value < best->value);
}

static float add(float a, float b, int64_t size)
{
    return size == 2 ? as_half(a + b) : a + b;
}

/* For a sum, `lanes` has been through sum_pairwise. */
static reduction reduce_lanes(int opcode, const reduced_lanes *lanes, int64_t first, int64_t count,
                              int64_t size)
{
    const float *values = lanes->values + first;
    reduction result = {.is_empty = true,
                        .taint = taint_worst(lanes->data.taint + first * size, count * size)};
    if (opcode == ACLSHIM_OP_ADD) {
        result.is_empty = !memchr(lanes->enabled + first, true, count);
        result.value = lanes->values[first / count];
        return result;
    }
    for (int64_t i = 0; i < count; i++)
        if (lanes->enabled[first + i] && displaces(opcode, values[i], &result))
            result = (reduction){false, values[i], i, result.taint};
    return result;
}

/* Sums that await their other half: one for each bit of `count`, of that many repeats. */
typedef struct sum_tree {
    float waiting[32];
    uint32_t count;
} sum_tree;

static void grow_tree(sum_tree *tree, float value, int64_t size)
{
    int level = 0;
    for (; tree->count >> level & 1; level++)
        value = add(tree->waiting[level], value, size);
    tree->waiting[level] = value;
    tree->count++;
}

static float tree_total(const sum_tree *tree, int64_t size)
{
    float total = -0.0F;
    for (uint32_t left = tree->count; left != 0; left &= left - 1)
        total = add(tree->waiting[__builtin_ctz(left)], total, size);
    return total;
}

/* Call it before the sum is stored, which may be over the source. */
__attribute__((cold)) static void examine_sum(core *self, const aclshimInstruction *work,
                                              const lane_plan *plan, const lane_operand *src,
                                              float sum)
{
    float largest = 0;
    for (int64_t repeat = 0; repeat < plan->repeats; repeat++) {
        reduced_lanes lanes;
        load_lanes(self, plan, src, work->dst.type, repeat, &lanes);
        for (int64_t lane = 0; lane < plan->width; lane++)
            largest = wilder_of(largest, lanes.values[lane]);
    }
    if (is_made_from(sum, largest))
        report_made(self, "the sum", work->dst.type, sum, largest);
}

/* The sums of the repeats are added one after another if `in_order`, and else pairwise too. */
static reduction reduce_everything(core *self, const aclshimInstruction *work,
                                   const lane_plan *plan, const lane_operand *src, bool in_order)
{
    const int64_t size = src->bits / 8;
    const bool sums = work->opcode == ACLSHIM_OP_ADD;
    reduction total = {.is_empty = true, .value = -0.0F};
    sum_tree tree = {0};
    for (int64_t repeat = 0; repeat < plan->repeats; repeat++) {
        reduced_lanes lanes;
        load_lanes(self, plan, src, work->dst.type, repeat, &lanes);
        if (sums)
            (*ISA_PICK(sum_pairwise))(lanes.values, (int)plan->width, (int)plan->width, size == 2);
        const reduction part = reduce_lanes(work->opcode, &lanes, 0, plan->width, size);
        const uint8_t taint = part.taint > total.taint ? part.taint : total.taint;
        if (sums && in_order)
            total.value = add(total.value, part.value, size);
        else if (sums)
            grow_tree(&tree, part.value, size);
        else if (displaces(work->opcode, part.value, &total))
            /* The index is a place in src, so it counts the gaps between repeats. */
            total =
                (reduction){false, part.value, repeat * src->repeat_step / size + part.index, 0};
        total.taint = taint;
    }
    if (sums && !in_order)
        total.value = tree_total(&tree, size);
    if (settings.seeks_non_finite && sums && !isfinite(total.value) && total.taint == TAINT_CLEAN)
        examine_sum(self, work, plan, src, total.value);
    return total;
}

static uint32_t result_size(const aclshimInstruction *work)
{
    const uint32_t size = work->dst.bits / 8;
    return work->mode == ORDER_ONLY_VALUE   ? size
           : work->mode == ORDER_ONLY_INDEX ? sizeof(uint32_t)
                                            : 2 * size;
}

/* An index is stored as the bits of an unsigned integer. */
static void store_result(core *self, const aclshimInstruction *work, uint32_t address,
                         reduction result)
{
    const uint32_t size = work->dst.bits / 8;
    char *bytes = self->memory + address;
    if (work->mode != ORDER_ONLY_INDEX)
        convert_dense(bytes + (work->mode == ORDER_INDEX_VALUE ? size : 0), work->dst.type,
                      &result.value, DT_F32, 1);
    if (work->opcode == ACLSHIM_OP_ADD && self->registers.saturatesHalves)
        saturate_halves(bytes, work->dst.type, 1);
    if (work->mode == ORDER_ONLY_INDEX)
        memcpy(bytes, &result.index, sizeof result.index);
    else if (work->mode != ORDER_ONLY_VALUE)
        memcpy(bytes + (work->mode == ORDER_VALUE_INDEX ? size : 0), &result.index, size);
    taint_set(self, address, result_size(work), taint_derived(self, result.taint));
}

/* How many elements of `work` take the results of the repeats. */
static int64_t partial_results(const aclshimInstruction *work, const lane_plan *plan)
{
    if (work->opcode == ACLSHIM_OP_ADD)
        return work->lanes.form == ACLSHIM_LANES_COUNT ? 0 : plan->repeats;
    if (plan->repeats == 1)
        return work->mode == ORDER_ONLY_VALUE ? 2 : 0;
    return 2 * (plan->limit / plan->width);
}

static void remember_extreme(core *self, reduction best)
{
    self->registers.lastExtreme = best.value;
    self->registers.lastExtremeIndex = best.index;
}

static void reduce_to_one(core *self, const aclshimInstruction *work, const lane_plan *plan,
                          const lane_operand *src)
{
    const bool by_count = work->lanes.form == ACLSHIM_LANES_COUNT;
    if (by_count)
        ub_check_packed_read(self, src->tensor.address, plan->limit * src->bits / 8);
    ub_claim(self, "dst", &work->dst.tensor, result_size(work), result_size(work), true);
    claim_lanes(self, plan, src, false);
    const reduction result = reduce_everything(self, work, plan, src, by_count);
    const uint32_t scratch = work->src[1].tensor.address;
    const int64_t spoiled = partial_results(work, plan) * src->bits / 8;
    ub_admit(self, "work", &work->src[1].tensor, spoiled, BLOCK_BYTES);
    taint_spoil(self, scratch, spoiled);
    if (spoiled > 0 && plan->repeats > 1)
        abandon_mask(self);
    store_result(self, work, work->dst.tensor.address, result);
    if (work->opcode != ACLSHIM_OP_ADD)
        remember_extreme(self, result);

    if (work->opcode == ACLSHIM_OP_ADD && by_count) {
        /* The vendor's version fetches the sum with the scalar unit, and stores it from there. */
        self->registers.lastSum = result.value;
        self->registers.lastSumIsHalf = work->dst.bits == 16;
        order_pipes(self, PIPE_V, PIPE_S);
    }
}

/* Each result covers `group` lanes. */
static void reduce_groups(core *self, const aclshimInstruction *work, const lane_plan *plan,
                          const lane_operand *src, int64_t group)
{
    const int64_t size = result_size(work);
    const int64_t results = plan->width / group;
    const int64_t step = work->dst.repeatStride * results * size;

    /* The results are lanes too: those whose group has a lane enabled. */
    lane_plan outputs;
    plan_whole(&outputs, results, plan->repeats);
    outputs.limit = pieces_of(plan->limit, group);
    outputs.run_count = 0;
    for (int i = 0; i < plan->run_count; i++) {
        const int64_t first = plan->runs[i].first / group;
        const int64_t end = pieces_of(plan->runs[i].first + plan->runs[i].count, group);
        outputs.runs[outputs.run_count++] = (lane_run){first, end - first};
    }
    const lane_operand dst = {"dst", work->dst.tensor, 8 * size, BLOCK_BYTES, step};
    ub_admit(self, "dst", &dst.tensor, lanes_extent(&outputs, &dst),
             least(results * size, BLOCK_BYTES));
    for (int64_t repeat = 0; repeat < plan->repeats; repeat++)
        for (lane_walk walk = walk_lanes(&outputs, &dst, repeat); next_piece(&walk);)
            ub_note(self, "dst", walk.address, walk.bytes, true);
    claim_lanes(self, plan, src, false);

    reduction best = {.is_empty = true};
    for (int64_t repeat = 0; repeat < plan->repeats; repeat++) {
        reduced_lanes lanes;
        load_lanes(self, plan, src, work->dst.type, repeat, &lanes);
        if (work->opcode == ACLSHIM_OP_ADD)
            (*ISA_PICK(sum_pairwise))(lanes.values, (int)plan->width, (int)group, src->bits == 16);
        for (int64_t i = 0; i < results; i++) {
            const reduction result =
                reduce_lanes(work->opcode, &lanes, i * group, group, src->bits / 8);
            if (!result.is_empty)
                store_result(self, work, lane_address(&dst, repeat, i), result);
            if (results == 1 && displaces(work->opcode, result.value, &best))
                best = (reduction){false, result.value, repeat * group + result.index, 0};
        }
    }
    if (results == 1 && work->opcode != ACLSHIM_OP_ADD)
        remember_extreme(self, best);
}

static bool plan_reduction(core *self, const aclshimInstruction *work, int32_t span,
                           lane_plan *plan)
{
    const aclshimLanes *lanes = &work->lanes;
    if (lanes->form != ACLSHIM_LANES_COUNT || work->opcode == ACLSHIM_OP_ADD)
        return (lanes->form != ACLSHIM_LANES_COUNT || lanes->times != 0) &&
               plan_lanes(self, lanes, work->dst.bits,
                          span == ACLSHIM_REDUCE_ALL ? UINT16_MAX : MAX_REPEATS, plan);
    /* By count, ReduceMax and ReduceMin still work through masks of bits. */
    if (!plan_count(self, lanes->times, (int64_t)REPEAT_BYTES * 8 / work->dst.bits, plan))
        return false;
    enable_first_lanes(self, least(plan->limit, plan->width));
    return true;
}

void aclshimCoreReduce(const aclshimInstruction *work, int32_t span)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->dst, REALS);
    lane_plan plan;
    if (!plan_reduction(self, work, span, &plan))
        return;
    const lane_operand src = strided_operand("src", &work->src[0]);
    if (span == ACLSHIM_REDUCE_ALL)
        reduce_to_one(self, work, &plan, &src);
    else
        reduce_groups(self, work, &plan, &src,
                      span == ACLSHIM_REDUCE_PAIR    ? 2
                      : span == ACLSHIM_REDUCE_BLOCK ? plan.width / 8
                                                     : plan.width);
}

void aclshimCoreSumRows(const aclshimInstruction *work, uint32_t rows, uint32_t pitch,
                        uint32_t count)
{
    core *self = begin_instruction(&work->site, PIPE_V);
    if (!self)
        return;
    require_type(self, &work->dst, REALS);
    const uint64_t size = work->dst.bits / 8;
    const aclshimLanes lanes = {.form = ACLSHIM_LANES_COUNT, .setsMask = true, .times = count};
    lane_plan plan;
    if (!plan_lanes(self, &lanes, work->dst.bits, MAX_REPEATS, &plan) || rows == 0)
        return;
    if (rows > 1 && pitch * size % BLOCK_BYTES != 0)
        core_fail(self, FINDING_UB_MISALIGNED, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "inner is %u elements, or %lu bytes, but each row must start on a 32-byte block",
                  pitch, (unsigned long)(pitch * size));
    ub_claim(self, "dst", &work->dst.tensor, rows * size, BLOCK_BYTES, true);
    ub_admit(self, "src", &work->src[0].tensor, ((rows - 1) * (uint64_t)pitch + count) * size,
             BLOCK_BYTES);

    if (plan.repeats > 1)
        abandon_mask(self);
    aclshimInstruction sums = *work;
    sums.mode = ORDER_ONLY_VALUE;
    lane_operand src = packed_operand("src", &work->src[0].tensor, work->dst.bits, &plan);
    for (uint32_t row = 0; row < rows; row++) {
        ub_note(self, "src", src.tensor.address, count * size, false);
        store_result(self, &sums, work->dst.tensor.address + row * size,
                     reduce_everything(self, &sums, &plan, &src, false));
        src.tensor.address += pitch * size;
    }
}
