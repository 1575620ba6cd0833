#include "cores/vector/lanes.h"

#include <string.h>

#include "cores/report.h"
#include "cores/ub.h"

int64_t lane_address(const lane_operand *operand, int64_t repeat, int64_t lane)
{
    const int64_t byte = lane * operand->bits / 8;
    return operand->tensor.address + repeat * operand->repeat_step +
           byte / BLOCK_BYTES * operand->block_step + byte % BLOCK_BYTES;
}

/* ---- Masks ---- */

void plan_whole(lane_plan *plan, int64_t width, int64_t repeats)
{
    plan->width = width;
    plan->repeats = repeats;
    plan->limit = width * repeats;
    plan->run_count = 1;
    plan->runs[0] = (lane_run){0, width};
}

bool plan_count(core *self, int64_t count, int64_t width, lane_plan *plan)
{
    if (count < 0)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "count is %ld, which is negative", (long)count);
    plan_whole(plan, width, pieces_of(count, width));
    plan->limit = count;
    return count > 0;
}

static uint64_t low_bits(int64_t count)
{
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

static void set_mask(core *self, uint64_t low, uint64_t high)
{
    self->registers.mask[0] = low;
    self->registers.mask[1] = high;
    self->registers.maskLeftBy = NULL;
}

void enable_first_lanes(core *self, int64_t count)
{
    if (self->registers.maskCounts && count > 1)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "it sets the mask to %ld bits, which counter mode would read as a count; call "
                  "SetMaskNorm() first, or give the count to SetVectorMask",
                  (long)count);
    set_mask(self, low_bits(count), low_bits(count - 64));
}

void reset_mask(core *self)
{
    set_mask(self, UINT64_MAX, UINT64_MAX);
}

void abandon_mask(core *self)
{
    self->registers.maskLeftBy = self->site->function;
}

static void plan_mask(lane_plan *plan, const uint64_t mask[2])
{
    plan->run_count = 0;
    for (int64_t lane = 0; lane < plan->width;) {
        const uint64_t ahead = mask[lane / 64] >> lane % 64;
        const uint64_t differing = ahead & 1 ? ~ahead : ahead;
        const int64_t word_end = least((lane / 64 + 1) * 64, plan->width);
        const int64_t count = least(differing ? __builtin_ctzll(differing) : 64, word_end - lane);
        lane_run *end = plan->runs + plan->run_count;
        if (ahead & 1 && plan->run_count > 0 && end[-1].first + end[-1].count == lane)
            end[-1].count += count;
        else if (ahead & 1)
            plan->runs[plan->run_count++] = (lane_run){lane, count};
        lane += count;
    }
}

int64_t checked_repeats(core *self, int64_t repeats, int64_t limit)
{
    if (repeats >= 0 && repeats <= limit)
        return repeats;
    const int64_t seen = repeats & limit;
    core_error(self, FINDING_OUT_OF_BOUNDS,
               "repeat is %ld, but it may be 0 to %ld; it wraps to %ld", (long)repeats, (long)limit,
               (long)seen);
    return seen;
}

bool plan_lanes(core *self, const aclshimLanes *lanes, int64_t bits, int64_t repeat_limit,
                lane_plan *plan)
{
    aclshimRegisters *registers = &self->registers;
    const int64_t width = (int64_t)REPEAT_BYTES * 8 / bits;
    const bool by_count = lanes->form == ACLSHIM_LANES_COUNT;
    if (!lanes->setsMask) {
        if (registers->maskLeftBy)
            core_advise(self, FINDING_UNINIT_READ, "call SetVectorMask or ResetMask in between",
                        "isSetMask is false, but %s has changed the mask and does not restore it",
                        registers->maskLeftBy);
    } else if (by_count) {
        registers->maskCounts = false;
        reset_mask(self);
        return plan_count(self, lanes->times, width, plan);
    } else if (lanes->form == ACLSHIM_LANES_FIRST) {
        enable_first_lanes(self, lanes->mask[0] < MAX_LANES ? (int64_t)lanes->mask[0] : MAX_LANES);
    } else {
        set_mask(self, lanes->mask[0], lanes->mask[1]);
    }

    if (registers->maskCounts)
        return plan_count(self, (uint32_t)registers->mask[0], width, plan);
    /* A count that does not set the mask is not looked at, and one repeat runs. */
    plan_whole(plan, width, by_count ? 1 : checked_repeats(self, lanes->times, repeat_limit));
    plan_mask(plan, registers->mask);
    return plan->limit > 0 && plan->run_count > 0;
}

/* ---- Walking ---- */

lane_walk walk_lanes(const lane_plan *plan, const lane_operand *operand, int64_t repeat)
{
    return (lane_walk){.plan = plan, .operand = operand, .repeat = repeat};
}

bool next_piece(lane_walk *walk)
{
    const lane_plan *plan = walk->plan;
    const lane_operand *operand = walk->operand;
    for (; walk->run < plan->run_count; walk->run++) {
        const lane_run run = plan->runs[walk->run];
        const int64_t first = walk->next > run.first ? walk->next : run.first;
        int64_t end = least(run.first + run.count, plan->limit - walk->repeat * plan->width);
        if (first >= end)
            continue;
        if (operand->block_step != BLOCK_BYTES) {
            const int64_t per_block = (int64_t)BLOCK_BYTES * 8 / operand->bits;
            end = least(end, (first / per_block + 1) * per_block);
        }
        walk->next = end;
        walk->address = lane_address(operand, walk->repeat, first);
        walk->offset = first * operand->bits / 8;
        walk->bytes = pieces_of(end * operand->bits, 8) - walk->offset;
        return true;
    }
    return false;
}

bool lanes_are_packed(const lane_plan *plan, const lane_operand *operand)
{
    return plan->runs[0].count == plan->width && operand->block_step == BLOCK_BYTES &&
           (plan->repeats == 1 || operand->repeat_step * 8 == plan->width * operand->bits);
}

int64_t lanes_extent(const lane_plan *plan, const lane_operand *operand)
{
    if (lanes_are_packed(plan, operand))
        return pieces_of(plan->limit * operand->bits, 8);
    /* Steps are never negative, but the last repeat may be the shorter. */
    int64_t end = operand->tensor.address;
    for (int64_t repeat = plan->repeats > 1 ? plan->repeats - 2 : 0; repeat < plan->repeats;
         repeat++)
        for (lane_walk walk = walk_lanes(plan, operand, repeat); next_piece(&walk);)
            end = walk.address + walk.bytes > end ? walk.address + walk.bytes : end;
    return end - operand->tensor.address;
}

void claim_lanes(core *self, const lane_plan *plan, const lane_operand *operand, bool writes)
{
    const int64_t extent = lanes_extent(plan, operand);
    ub_admit(self, operand->name, &operand->tensor, extent, BLOCK_BYTES);
    if (!self->checking)
        return;
    if (lanes_are_packed(plan, operand)) {
        ub_note(self, operand->name, operand->tensor.address, extent, writes);
        return;
    }
    for (int64_t repeat = 0; repeat < (operand->repeat_step ? plan->repeats : 1); repeat++)
        for (lane_walk walk = walk_lanes(plan, operand, repeat); next_piece(&walk);)
            ub_note(self, operand->name, walk.address, walk.bytes, writes);
}

void load_repeat(const core *self, const lane_plan *plan, const lane_operand *operand,
                 int64_t repeat, repeat_data *data)
{
    memset(data, 0, sizeof *data);
    for (lane_walk walk = walk_lanes(plan, operand, repeat); next_piece(&walk);) {
        memcpy(data->bytes + walk.offset, self->memory + walk.address, walk.bytes);
        if (self->checking)
            memcpy(data->taint + walk.offset, self->history.taint + walk.address, walk.bytes);
    }
}

void store_repeat(core *self, const lane_plan *plan, const lane_operand *operand, int64_t repeat,
                  const repeat_data *data)
{
    for (lane_walk walk = walk_lanes(plan, operand, repeat); next_piece(&walk);) {
        memcpy(self->memory + walk.address, data->bytes + walk.offset, walk.bytes);
        if (self->checking)
            memcpy(self->history.taint + walk.address, data->taint + walk.offset, walk.bytes);
    }
}

/* ---- Overlap ---- */

enum {
    UNTOUCHED,
    BEING_WRITTEN,
    WRITTEN_EARLIER
};

static void stamp(core *self, lane_walk walk, uint8_t state)
{
    while (next_piece(&walk))
        memset(self->history.overlap_scratch + walk.address, state, walk.bytes);
}

/* The first byte of the walk that has this stamp, or -1. */
static int64_t find_stamp(const core *self, lane_walk walk, uint8_t state)
{
    const uint8_t *stamps = self->history.overlap_scratch;
    while (next_piece(&walk)) {
        const uint8_t *found = memchr(stamps + walk.address, state, walk.bytes);
        if (found)
            return found - stamps;
    }
    return -1;
}

void check_overlap(core *self, const lane_plan *plan, const lane_operand *dst,
                   const lane_operand *src, bool may_accumulate)
{
    const int64_t to = dst->tensor.address;
    const int64_t from = src->tensor.address;
    const int64_t from_extent = lanes_extent(plan, src);
    const bool in_place = to == from && dst->bits == src->bits && lanes_are_packed(plan, dst) &&
                          lanes_are_packed(plan, src);
    if (in_place || to >= from + from_extent || from >= to + lanes_extent(plan, dst))
        return;

    memset(self->history.overlap_scratch + from, UNTOUCHED, from_extent);
    for (int64_t repeat = 0; repeat < plan->repeats; repeat++) {
        const lane_walk writes = walk_lanes(plan, dst, repeat);
        const lane_walk reads = walk_lanes(plan, src, repeat);
        const int64_t stale = may_accumulate ? -1 : find_stamp(self, reads, WRITTEN_EARLIER);
        if (stale >= 0) {
            core_warn(self, FINDING_UB_OVERLAP,
                      "repeat %ld of %s (from UB byte %ld) reads byte %ld, which an earlier repeat "
                      "wrote to dst (from byte %ld)",
                      (long)repeat, src->name, (long)from, (long)stale, (long)to);
            return;
        }
        /* Elements of two widths cannot coincide, and kernels do convert within one buffer. */
        const bool coincide = lane_address(dst, repeat, 0) == lane_address(src, repeat, 0) &&
                              dst->block_step == src->block_step;
        stamp(self, writes, BEING_WRITTEN);
        const int64_t shared =
            coincide || dst->bits != src->bits ? -1 : find_stamp(self, reads, BEING_WRITTEN);
        if (shared >= 0) {
            core_warn(self, FINDING_UB_OVERLAP,
                      "in repeat %ld, dst (from UB byte %ld) and %s (from byte %ld) share byte "
                      "%ld; they must coincide or be disjoint",
                      (long)repeat, (long)to, src->name, (long)from, (long)shared);
            return;
        }
        stamp(self, writes, WRITTEN_EARLIER);
    }
}
