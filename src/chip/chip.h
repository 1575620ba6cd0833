/* The chips that can be simulated. */
#ifndef ACLSHIM_CHIP_CHIP_H
#define ACLSHIM_CHIP_CHIP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct chip_model {
    const char *name;
    int32_t cube_cores;
    int32_t vector_cores;
    uint64_t memory_bytes;
    uint64_t l2_bytes;
} chip_model;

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
