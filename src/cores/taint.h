/* Following unwritten on-chip memory to where it matters.
 *
 * Kernels compute on padding and throw it away, so reading unwritten bytes is not yet a mistake.
 * Each byte has a taint: clean, unwritten, or the number of the instruction that first
 * computed on unwritten bytes to make it. It is reported when it leaves the chip. Addresses are
 * flat. */
#ifndef ACLSHIM_CORES_TAINT_H
#define ACLSHIM_CORES_TAINT_H

#include "cores/core.h"

enum {
    TAINT_CLEAN,
    TAINT_UNWRITTEN
};

/* Fills the memories with NaNs, for want of another kernel's leftovers. */
void taint_reset(core *self);

void taint_set(core *self, uint32_t address, uint32_t bytes, uint8_t taint);
/* Makes admitted bytes as if they had never been written, since an instruction worked in them. */
void taint_spoil(core *self, uint32_t address, uint32_t bytes);
uint8_t taint_worst(const uint8_t *taints, size_t bytes);

/* Nearly always every byte is clean, so pages of UB are remembered to be. Noting a write calls
 * taint_may_change. An instruction that found its inputs and its output clean before it noted them
 * can leave the taints alone, and say so afterwards. The bytes asked about need not be admitted. */
bool taint_is_clean(core *self, uint32_t address, uint64_t bytes);
void taint_may_change(core *self, uint32_t address, uint32_t bytes);
void taint_stayed_clean(core *self, uint32_t address, uint32_t bytes);

/* The taint of what the current instruction computes from an input with this one, in UB or in
 * another memory. */
uint8_t taint_derived(core *self, uint8_t input);
uint8_t taint_derived_in(core *self, uint8_t input, chip_memory memory);

/* The scalar unit is reading these bytes. */
void taint_check_value(core *self, uint32_t address, uint32_t bytes);

/* These runs are going to device memory. `rounded` says that the copy can only move whole
 * blocks, so the end of each run may be filler. */
void taint_check_stored(core *self, uint32_t address, byte_runs runs, bool rounded);

#endif
