#include "cores/ub.h"

#include "cores/memories.h"
#include "cores/report.h"
#include "cores/scheduler.h"
#include "cores/taint.h"

void ub_admit(core *self, const char *name, const aclshimLocal *tensor, uint64_t extent,
              uint32_t alignment)
{
    chip_admit(self, name, tensor, CHIP_UB, extent, alignment);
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
    if (writes)
        forget_padded(self, address, address + bytes);
    chip_note(self, name, address, bytes, writes);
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
    chip_move(self, to, from, bytes);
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
