/* What the environment asks for. */
#ifndef ACLSHIM_BASE_SETTINGS_H
#define ACLSHIM_BASE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MAX_DEVICES = 16,
    MAX_THREADS = 256,
};

typedef struct process_settings {
    bool checks;
    bool seeks_non_finite; /* never without `checks` */
    int32_t threads;       /* 0 for as many as there are processors */
    int32_t isa;           /* a position in isa_names, or -1 for the best */
    uint64_t memory_bytes; /* of each device; 0 for the chip's own */
    int32_t installed_devices;
    int32_t visible_devices;
    int32_t physical_ids[MAX_DEVICES]; /* of the visible devices */
    char complaint[256];               /* about the first bad variable; empty if there is none */
} process_settings;

/* Valid once settings_read has returned, and so wherever a context or an allocation exists. */
extern process_settings settings;
extern const char *const isa_names[];

/* Reads the environment, the first time. */
void settings_read(void);

/* False under ACLSHIM_CHECK=0. */
bool checks_enabled(void);

typedef struct setting {
    const char *name;
    bool (*read)(const char *value); /* false for a bad value, which leaves the default */
    const char *expected;
} setting;

/* Passes on the variable's value, if it has one, without the spaces around it. */
void setting_read(const setting *variable);

#ifdef __cplusplus
}
#endif
#endif
