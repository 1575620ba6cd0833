/* What one core knows of the others' work, and so which device memory it may take over.
 *
 * Between a block's cube and vector cores that is tracked pipe by pipe. Between other cores, a
 * wait is taken to follow all that any core had done when the flag was set. */
#ifndef ACLSHIM_CORES_HANDOVER_H
#define ACLSHIM_CORES_HANDOVER_H

#include "cores/core.h"

/* An instruction of any core that touched device memory. */
typedef struct global_access {
    uint64_t time;
    int64_t core;
    tick when;
    uint16_t site;
    uint8_t pipe;
} global_access;

/* What a flag that is set on `pipe` will tell its receivers, and their side of that. */
core_news tell_news(core *self, int pipe);
void hear_news(core *self, int64_t sender, const core_news *news);

bool is_other_kind(const core *self, int64_t other);

/* Whether another core's access is known to be over. */
bool has_heard_of(const core *self, const global_access *access);

/* The current instruction depends on that access by the other kind of core. */
void report_handover(core *self, const char *place, bool writes, const global_access *other,
                     bool other_writes);

/* The last reads by a block's cores are kept, for a write by the other kind to look through. */
void remember_block_read(core *self, const char *bytes, byte_runs runs);
/* An unordered one that the write overlaps, or NULL. `shared` gets where they first do. */
const global_access *overtaken_read(core *self, const char *bytes, byte_runs runs,
                                    uintptr_t shared[2]);

#endif
