/* unitFlag, which hands L0C from Mmad to Fixpipe and back, a unit at a time, with no M_FIX flag. */
#ifndef ACLSHIM_CORES_UNIT_FLAGS_H
#define ACLSHIM_CORES_UNIT_FLAGS_H

#include "cores/core.h"

/* The current instruction, on M or FIX, waits for its turn at these bytes of L0C. With a flag of
 * 3 it then gives the other pipe its turn. With 0 it does neither. */
void pass_units(core *self, uint8_t flag, uint32_t address, byte_runs runs);

/* At the end of a kernel: a unit that is left full would stop the next one. */
void check_units_drained(core *self);

#endif
