/* The JSON file that aclInit takes. */
#ifndef ACLSHIM_RUNTIME_LIFETIME_CONFIG_H
#define ACLSHIM_RUNTIME_LIFETIME_CONFIG_H

#include "runtime/entry.h"

typedef struct init_config {
    char *text;             /* the whole file, for the caller to free; empty if there is none */
    int32_t default_device; /* -1 if it names none */
    bool shares_error_text;
    bool asks_for_data; /* a dump or a profile */
} init_config;

/* A null or empty path is an empty file. Nothing needs freeing after a refusal. */
aclError config_read(const api_call *call, const char *path, init_config *config);

#endif
