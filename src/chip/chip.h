/* The chips that can be simulated. */
#ifndef ACLSHIM_CHIP_CHIP_H
#define ACLSHIM_CHIP_CHIP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A row of chips.tsv. docs/toolkit.md says where the numbers come from. */
typedef struct chip_model {
    const char *name;
    int32_t architecture;
    int32_t cube_cores, vector_cores, ai_cpus;
    uint64_t memory_bytes, l2_bytes;
    uint32_t l1_bytes, l0a_bytes, l0b_bytes, l0c_bytes, ub_bytes, bias_bytes, fixpipe_bytes;
    uint32_t workspace_bytes;          /* what Ascend C keeps of a kernel's workspace */
    int32_t streams, events, notifies; /* the most that a device has at once */
} chip_model;

/* Generated. The last chip has no name. */
extern const chip_model chips[];
extern const char default_chip_name[];
extern const char chip_names_in_words[];

/* The model of this name, in any letter case, or NULL. */
const chip_model *chip_named(const char *name);

/* The one that ACLSHIM_SOC names. */
const chip_model *current_chip(void);

/* Of each device: the chip's, unless ACLSHIM_MEMORY gives another. */
uint64_t device_capacity(void);

#ifdef __cplusplus
}
#endif
#endif
