#include "chip/chip.h"

#include <pthread.h>
#include <strings.h>

#include "base/settings.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

static const chip_model chips[] = {
    {"Ascend910B1", 24, 48, 64 * GIB, 192 * MIB},
    {"Ascend910B2", 24, 48, 64 * GIB, 192 * MIB},
    {"Ascend910B3", 20, 40, 64 * GIB, 192 * MIB},
    {"Ascend910B4", 20, 40, 32 * GIB, 96 * MIB},
};

static const chip_model *current;

const chip_model *chip_named(const char *name)
{
    for (size_t i = 0; i < sizeof chips / sizeof *chips; i++) {
        if (strcasecmp(name, chips[i].name) == 0)
            return &chips[i];
    }
    return NULL;
}

static bool read_chip(const char *value)
{
    const chip_model *named = chip_named(value);
    if (named)
        current = named;
    return named;
}

static void choose_chip(void)
{
    settings_read();
    current = chip_named("Ascend910B3");
    setting_read(&(setting){"ACLSHIM_SOC", read_chip,
                            "Ascend910B1, Ascend910B2, Ascend910B3 or Ascend910B4"});
}

const chip_model *current_chip(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_chip);
    return current;
}

uint64_t device_capacity(void)
{
    const chip_model *chip = current_chip();
    return settings.memory_bytes ? settings.memory_bytes : chip->memory_bytes;
}
