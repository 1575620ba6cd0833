#include "cores/ub.h"

#include <stdio.h>
#include <string.h>

#include "cores/buffers.h"
#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"
#include "cores/taint.h"

static const pipe_id ub_pipes[UB_PIPES] = {PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3};

void ub_require_position(core *self, const char *name, const aclshimLocal *tensor)
{
    if (memory_of(tensor->position) != CHIP_UB)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "%s is at %s, in %s; the cube core is not implemented, so only UB can be "
                  "accessed",
                  name, position_name(tensor->position), memory_name(memory_of(tensor->position)));
}

void ub_admit(core *self, const char *name, const aclshimLocal *tensor, uint64_t extent,
              uint32_t alignment)
{
    const uint64_t end = tensor->address + extent;
    if (tensor->position == POSITION_GM)
        core_fail(
            self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
            "%s has no memory: the LocalTensor was never set, or its TBuf never had InitBuffer",
            name);
    ub_require_position(self, name, tensor);
    if (tensor->address % alignment != 0)
        core_fail(self, FINDING_UB_MISALIGNED, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "%s starts at UB byte %u, which is %u past a multiple of %u", name,
                  tensor->address, tensor->address % alignment, alignment);
    if (end > UB_BYTES)
        core_fail(self, FINDING_OUT_OF_BOUNDS, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "%s covers bytes [%u, %lu), but UB ends at %d", name, tensor->address,
                  (unsigned long)end, UB_BYTES);
    if (!self->checking)
        return;

    if (extent > 0 &&
        (tensor->address < tensor->bufferBegin || (int64_t)end > whole_blocks(tensor->bufferEnd)))
        core_warn(self, FINDING_OUT_OF_BOUNDS,
                  "%s covers UB bytes [%u, %lu), but its buffer is [%u, %u)", name, tensor->address,
                  (unsigned long)end, tensor->bufferBegin, tensor->bufferEnd);
    const chip_buffer *buffer = buffer_of(self, tensor);
    if (buffer && buffer->state == BUFFER_IDLE)
        core_error(self, FINDING_QUEUE_MISUSE,
                   "%s, in the %s buffer at UB byte %u, is used after %s", name,
                   position_name(tensor->position), tensor->bufferBegin,
                   site_text(&buffer->changed).text);
}

/* A mark's detail holds the site, and which bytes of the block were touched. */
static uint32_t detail_of(uint16_t site, uint32_t first, uint32_t end)
{
    return (uint32_t)site << 16 | first << 8 | end;
}

/* Whether a tick lies in (after, now): one comparison, so the loop vectorises. */
static bool any_unordered(const tick *ticks, uint32_t count, tick after, tick now)
{
    int found = 0;
    for (uint32_t i = 0; i < count; i++)
        found |= ticks[i] - after - 1 < now - after - 1;
    return found;
}

static void check_marks(core *self, const char *name, uint32_t begin, uint32_t end, bool writes,
                        int slot, bool other_writes)
{
    const pipe_id pipe = ub_pipes[slot];
    const block_marks *marks = &self->history.marks[slot][other_writes];
    const uint32_t first = begin / BLOCK_BYTES;
    const uint32_t count = pieces_of(end, BLOCK_BYTES) - first;
    if (comes_after(self, pipe, marks->latest) ||
        !any_unordered(marks->ticks + first, count, self->clocks[self->pipe].done[pipe],
                       self->now) ||
        compiler_orders(self, pipe))
        return;

    uint32_t shared_begin = 0;
    uint32_t shared_end = 0;
    uint16_t site = 0;
    for (uint32_t block = first; block < first + count; block++) {
        const uint32_t detail = marks->details[block];
        const uint32_t touched = block * BLOCK_BYTES + (detail >> 8 & UINT8_MAX);
        const uint32_t from = touched > begin ? touched : begin;
        const uint32_t to = least(block * BLOCK_BYTES + (detail & UINT8_MAX), end);
        if (from >= to || marks->ticks[block] == self->now ||
            comes_after(self, pipe, marks->ticks[block]))
            continue;
        if (shared_end == 0) {
            shared_begin = from;
            site = detail >> 16;
        }
        if (site == detail >> 16)
            shared_end = to;
    }
    if (shared_end == 0)
        return;
    short_text place;
    snprintf(place.text, sizeof place.text, "%s, UB bytes [%u, %u)", name, shared_begin,
             shared_end);
    report_race(self, place.text, writes, pipe, site, other_writes);
}

static void leave_marks(core *self, block_marks *marks, uint32_t begin, uint32_t end)
{
    const uint32_t first = begin / BLOCK_BYTES;
    const uint32_t last = (end - 1) / BLOCK_BYTES;
    const uint16_t site = current_site_id(self);
    const tick now = self->now;
    tick *ticks = marks->ticks + first;
    uint32_t *details = marks->details + first;
    marks->latest = now;
    for (size_t i = 0; i <= last - first; i++) {
        ticks[i] = now;
        details[i] = detail_of(site, 0, BLOCK_BYTES);
    }
    marks->details[last] = detail_of(site, 0, end - last * BLOCK_BYTES);
    marks->details[first] |= detail_of(0, begin % BLOCK_BYTES, 0);
}

static void forget_padded(core *self, uint32_t begin, uint32_t end)
{
    core_history *history = &self->history;
    for (int i = 0; i < least(history->padded_count, PADDED_LOADS); i++)
        if (history->padded[i].address >= begin && history->padded[i].address < end)
            history->padded[i].runs = 0;
}

void ub_note(core *self, const char *name, uint32_t address, uint32_t bytes, bool writes)
{
    if (!self->checking || bytes == 0)
        return;
    const bool strict = self->site->strict;
    if (writes)
        forget_padded(self, address, address + bytes);

    for (int slot = 0; slot < UB_PIPES; slot++) {
        const pipe_id pipe = ub_pipes[slot];
        const bool always_ordered =
            pipe == self->pipe && (pipe == PIPE_S || (pipe == PIPE_V && !strict));
        if (always_ordered)
            continue;
        check_marks(self, name, address, address + bytes, writes, slot, true);
        if (writes)
            check_marks(self, name, address, address + bytes, writes, slot, false);
    }
    /* Unless the compiler's help is off, S precedes all later work, and need leave no trace. */
    for (int slot = strict ? 0 : 1; slot < UB_PIPES; slot++)
        if (ub_pipes[slot] == self->pipe)
            leave_marks(self, &self->history.marks[slot][writes], address, address + bytes);
}

char *ub_claim(core *self, const char *name, const aclshimLocal *tensor, uint64_t bytes,
               uint32_t alignment, bool writes)
{
    ub_admit(self, name, tensor, bytes, alignment);
    ub_note(self, name, tensor->address, bytes, writes);
    return self->memory + tensor->address;
}

void ub_move(core *self, uint32_t to, uint32_t from, uint32_t bytes)
{
    memmove(self->memory + to, self->memory + from, bytes);
    if (self->checking)
        memmove(self->history.taint + to, self->history.taint + from, bytes);
}

void ub_remember_padded(core *self, uint32_t address, byte_runs runs)
{
    core_history *history = &self->history;
    /* Runs that together fit in one pitch cannot be told from a read of the first alone. */
    if (self->checking && runs.length % BLOCK_BYTES != 0 && runs.count * runs.length > runs.step)
        history->padded[history->padded_count++ % PADDED_LOADS] =
            (padded_load){address, runs.count, runs.length, runs.step, *self->site};
}

void ub_check_packed_read(core *self, uint32_t address, uint64_t bytes)
{
    const core_history *history = &self->history;
    for (int i = 0; i < least(history->padded_count, PADDED_LOADS); i++) {
        const padded_load *load = &history->padded[i];
        if (load->runs != 0 && load->address == address &&
            (uint64_t)load->runs * load->length == bytes)
            core_warn(self, FINDING_UB_MISALIGNED,
                      "it reads %lu packed bytes, but %s placed the %u runs of %u bytes at a pitch "
                      "of %u, since each starts on a 32-byte block",
                      (unsigned long)bytes, site_text(&load->site).text, load->runs, load->length,
                      load->pitch);
    }
}

void aclshimCoreSpoil(const aclshimLocal *scratch, const aclshimLocal *results, uint64_t bytes)
{
    core *self = current_core();
    if (self->is_cube || scratch->length == 0)
        return;
    const uint64_t used = least((int64_t)bytes, scratch->length);
    ub_admit(self, "sharedTmpBuffer", scratch, used, BLOCK_BYTES);
    if (scratch->address >= results->address + bytes || results->address >= scratch->address + used)
        taint_spoil(self, scratch->address, used);
}
