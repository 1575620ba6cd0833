#include "cores/unit_flags.h"

#include "cores/report.h"

enum {
    KEEPS = 2,
    FLIPS = 3
};

static _Noreturn void hang(core *self, const unit_flag *unit, int64_t index)
{
    const long byte = index * UNIT_BYTES;
    const short_text other = site_text(site_by_id(self, unit->site));
    if (unit->is_full)
        core_hang(self,
                  "its unitFlag waits for L0C byte %ld, which %s filled, and which no Fixpipe with "
                  "unitFlag 3 has read since",
                  byte, other.text);
    if (unit->awaits_last)
        core_hang(self,
                  "its unitFlag waits for L0C byte %ld, but the last sum there, %s, has unitFlag 2 "
                  "and not 3",
                  byte, other.text);
    core_hang(self, "its unitFlag waits for L0C byte %ld, which no Mmad with unitFlag 3 has filled",
              byte);
}

void pass_units(core *self, uint8_t flag, uint32_t address, byte_runs runs)
{
    if (flag == 0)
        return;
    if (flag != KEEPS && flag != FLIPS)
        core_fail(self, FINDING_FLAG_MISMATCH, fault_code(self),
                  "unitFlag is %d, but it must be 0, 2 or 3", flag);
    const bool fills = self->pipe == PIPE_M;
    const uint16_t site = self->checking ? current_site_id(self) : 0;
    tick *known = &self->clocks[self->pipe].done[fills ? PIPE_FIX : PIPE_M];
    for (uint64_t run = 0; run < runs.count; run++) {
        const int64_t begin = (int64_t)(address + run * runs.step);
        const int64_t end = least(pieces_of(begin + (int64_t)runs.length, UNIT_BYTES), L0C_UNITS);
        for (int64_t index = begin / UNIT_BYTES; index < end; index++) {
            unit_flag *unit = &self->cube.units[index];
            if (unit->flipped == self->now)
                continue;
            if (unit->is_full == fills)
                hang(self, unit, index);
            /* Each pipe works in order, so what came before the flip is done too. */
            *known = unit->flipped > *known ? unit->flipped : *known;
            if (flag == FLIPS)
                *unit = (unit_flag){.is_full = fills, .site = site, .flipped = self->now};
            else if (fills)
                *unit = (unit_flag){.awaits_last = true, .site = site, .flipped = unit->flipped};
        }
    }
}

void check_units_drained(core *self)
{
    for (int index = 0; self->checking && self->cube.is_started && index < L0C_UNITS; index++) {
        if (!self->cube.units[index].is_full)
            continue;
        self->site = site_by_id(self, self->cube.units[index].site);
        core_error(self, FINDING_FLAG_MISMATCH,
                   "its unitFlag marks L0C byte %d as full, and no Fixpipe with unitFlag 3 reads "
                   "it, so the next kernel's Mmad would wait for ever",
                   index * UNIT_BYTES);
        return;
    }
}
