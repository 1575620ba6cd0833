/* Devices. Hold the lock for everything here. */
#ifndef ACLSHIM_RUNTIME_DEVICE_DEVICE_H
#define ACLSHIM_RUNTIME_DEVICE_DEVICE_H

#include "runtime/entry.h"
#include "runtime/start.h"

enum {
    CORE_KINDS = 2, /* indexed by aclrtDevResLimitType */
    SYSTEM_OPTIONS = 4,
};

typedef struct system_options {
    bool is_set[SYSTEM_OPTIONS];
    int64_t values[SYSTEM_OPTIONS];
} system_options;

typedef struct core_limits {
    bool is_set[CORE_KINDS];
    uint32_t cores[CORE_KINDS];
} core_limits;

struct device {
    int32_t id;
    bool in_use;        /* since aclrtSetDevice or aclrtCreateContext, until a forced reset */
    uint64_t set_count; /* aclrtSetDevice less aclrtResetDevice */
    struct context *default_context;
    uint64_t used_bytes;
    uint64_t peak_bytes;
    uint32_t peers; /* a bit for each device that it may reach */
    int32_t stream_count;
    int32_t event_count;
    int32_t notify_count;
    core_limits limits;
};

/* NULL after refusing. */
struct device *require_device(const api_call *call, int64_t id, const char *argument);

/* For an id that is known to be valid. */
struct device *device_at(int32_t id);

/* Whether either of two different devices has enabled peer access to the other. */
bool devices_are_peers(int32_t first, int32_t second);

#endif
