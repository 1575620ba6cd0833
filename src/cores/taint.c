#include "cores/taint.h"

#include <string.h>

#include "cores/memories.h"
#include "cores/report.h"

enum {
    FIRST_ORIGIN = TAINT_UNWRITTEN + 1
};

void taint_reset(core *self)
{
    self->history.origin_count = FIRST_ORIGIN;
    reset_memories(self);
}

void taint_set(core *self, uint32_t address, uint32_t bytes, uint8_t taint)
{
    if (!self->checking || bytes == 0)
        return;
    memset(self->history.taint + address, taint, bytes);
    if (taint != TAINT_CLEAN)
        taint_may_change(self, address, bytes);
}

void taint_may_change(core *self, uint32_t address, uint32_t bytes)
{
    const uint32_t first = address / PAGE_BYTES;
    memset(self->history.known_clean + first, false,
           pieces_of(address + bytes, PAGE_BYTES) - first);
}

void taint_stayed_clean(core *self, uint32_t address, uint32_t bytes)
{
    const uint32_t first = pieces_of(address, PAGE_BYTES);
    const uint32_t end = (address + bytes) / PAGE_BYTES;
    if (first < end)
        memset(self->history.known_clean + first, true, end - first);
}

bool taint_is_clean(core *self, uint32_t address, uint64_t bytes)
{
    const core_history *history = &self->history;
    /* Past what is prepared, the taints are an earlier kernel's. */
    const chip_memory memory = address < UB_BYTES ? CHIP_UB : memory_at(address);
    if (!self->checking || address + bytes > chip_offset(memory) + history->prepared[memory])
        return false;
    const uint32_t end = address + bytes;
    for (uint32_t page = address / PAGE_BYTES; page * PAGE_BYTES < end; page++) {
        if (history->known_clean[page])
            continue;
        const uint32_t from = page * PAGE_BYTES > address ? page * PAGE_BYTES : address;
        const uint32_t length = least((int64_t)(page + 1) * PAGE_BYTES, end) - from;
        if (taint_worst(history->taint + from, length) != TAINT_CLEAN)
            return false;
        taint_stayed_clean(self, from, length);
    }
    return true;
}

uint8_t taint_worst(const uint8_t *taints, size_t bytes)
{
    /* Nearly always every byte is clean, which the C library finds fastest. */
    if (bytes == 0 || (taints[0] == TAINT_CLEAN && memcmp(taints, taints + 1, bytes - 1) == 0))
        return TAINT_CLEAN;
    uint8_t worst = TAINT_CLEAN;
    for (size_t i = 0; i < bytes; i++)
        worst = taints[i] > worst ? taints[i] : worst;
    return worst;
}

uint8_t taint_derived(core *self, uint8_t input)
{
    return taint_derived_in(self, input, CHIP_UB);
}

uint8_t taint_derived_in(core *self, uint8_t input, chip_memory memory)
{
    if (input != TAINT_UNWRITTEN)
        return input;
    core_history *history = &self->history;
    const uint16_t site = current_site_id(self);
    for (int origin = history->origin_count - 1; origin >= FIRST_ORIGIN; origin--)
        if (history->origins[origin].site == site && history->origins[origin].memory == memory)
            return origin;
    if (history->origin_count < TAINT_ORIGINS)
        history->origins[history->origin_count++] = (taint_origin){site, memory};
    return history->origin_count - 1;
}

/* Blames the instruction that read the unwritten bytes, since the fix is usually near it. */
static void report_derived(core *self, uint32_t address, const char *fate)
{
    const aclshimSite *consumer = self->site;
    const taint_origin origin = self->history.origins[self->history.taint[address]];
    const chip_memory memory = memory_at(address);
    self->site = site_by_id(self, origin.site);
    core_warn(self, FINDING_UNINIT_READ,
              "it reads %s that was never written, and the result, at %s byte %u, %s %s",
              memory_name(origin.memory), memory_name(memory), address - chip_offset(memory), fate,
              site_text(consumer).text);
    self->site = consumer;
}

void taint_check_value(core *self, uint32_t address, uint32_t bytes)
{
    const uint8_t *taint = self->history.taint;
    /* A cube core has no UB, and skips the copies that would have filled it. */
    for (uint32_t at = address; self->checking && !self->is_cube && at < address + bytes; at++) {
        if (taint[at] == TAINT_CLEAN)
            continue;
        if (taint[at] == TAINT_UNWRITTEN)
            core_warn(self, FINDING_UNINIT_READ, "it reads UB byte %u, which was never written",
                      at);
        else
            report_derived(self, at, "is read by");
        return;
    }
}

void taint_check_stored(core *self, uint32_t address, byte_runs runs, bool rounded)
{
    if (!self->checking || (runs.count == 1 && taint_is_clean(self, address, runs.length)))
        return;
    const uint8_t *taint = self->history.taint;
    bool any_written = false;
    for (uint64_t run = 0; run < runs.count; run++) {
        const uint32_t begin = address + run * runs.step;
        uint32_t end = begin + runs.length;
        if (rounded && taint[end - BLOCK_BYTES] == TAINT_CLEAN)
            while (taint[end - 1] != TAINT_CLEAN)
                end--;
        const uint8_t worst = taint_worst(taint + begin, end - begin);
        if (worst > TAINT_UNWRITTEN) {
            const uint8_t *first = memchr(taint + begin, worst, end - begin);
            report_derived(self, first - taint, "reaches device memory through");
            return;
        }
        any_written = any_written || memchr(taint + begin, TAINT_CLEAN, end - begin);
    }
    /* Moving unwritten bytes along with good ones is common, and harmless. */
    if (!any_written)
        core_warn(self, FINDING_UNINIT_READ,
                  "it stores %lu bytes from %s byte %u to device memory, and none of them was ever "
                  "written",
                  (unsigned long)(runs.count * runs.length), memory_name(memory_at(address)),
                  address - chip_offset(memory_at(address)));
}

void taint_spoil(core *self, uint32_t address, uint32_t bytes)
{
    memset(self->memory + address, UINT8_MAX, bytes);
    taint_set(self, address, bytes, TAINT_UNWRITTEN);
}
