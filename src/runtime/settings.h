/* The simulated machine, as the environment describes it. */
#ifndef ACLSHIM_RUNTIME_SETTINGS_H
#define ACLSHIM_RUNTIME_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#include "check/finding.h"
#include "runtime/call.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MAX_DEVICES = 16
};

typedef struct soc_model {
    const char *name;
    int32_t cube_cores;
    int32_t vector_cores;
    uint64_t memory_bytes;
    uint64_t l2_bytes;
} soc_model;

typedef struct runtime_settings {
    bool checks;
    bool injects_failures;
    const soc_model *soc;
    uint64_t memory_bytes; /* of each device */
    int32_t installed_devices;
    int32_t visible_devices;
    int32_t physical_ids[MAX_DEVICES]; /* of the visible devices */
    char complaint[256];               /* about the first bad variable; empty if there is none */
} runtime_settings;

/* Valid once runtime_start has returned, and so wherever a context or an allocation exists. */
extern runtime_settings settings;

/* Reads the environment, the first time. A bad variable keeps its default. */
void runtime_start(void);

/* As runtime_start; but false, after refusing, if a variable is bad. */
bool require_settings(const api_call *call);

/* The model of this name, in any letter case, or NULL. */
const soc_model *soc_named(const char *name);

#ifdef __cplusplus
}
#endif
#endif
