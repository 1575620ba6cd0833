/* What happens between aclprofStart and aclprofStop, in a folder that `msprof --export=on` reads.
 * Hold the lock. */
#ifndef ACLSHIM_PROFILING_RECORDING_H
#define ACLSHIM_PROFILING_RECORDING_H

#include <acl/acl_prof.h>
#include <stdbool.h>

#include "base/call.h"

enum {
    MAX_PROFILED_DEVICES = 64
};

typedef struct profile_request {
    uint64_t wanted; /* ACL_PROF_* bits */
    uint32_t device_count;
    uint32_t devices[MAX_PROFILED_DEVICES];
} profile_request;

/* Makes the folder of results, if it is missing. False after refusing. */
bool recording_open(const api_call *call, const char *results, size_t length);

/* False after refusing. */
bool recording_start(const api_call *call, const profile_request *request);

/* False, after refusing, if some of it could not be written. */
bool recording_stop(const api_call *call);

void recording_close(void);

/* These do nothing unless marks are being recorded. `domain` may be NULL. */
void record_mark(const char *message, const char *domain);
void record_range_start(uint64_t range, const char *message, const char *domain);
void record_range_end(uint64_t range);

/* An id for a range, which is never 0. */
uint64_t new_range(void);

#endif
