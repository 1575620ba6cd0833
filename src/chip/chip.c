#include "chip/chip.h"

#include <pthread.h>
#include <strings.h>

#include "base/settings.h"

static const chip_model *current;

const chip_model *chip_named(const char *name)
{
    for (const chip_model *chip = chips; chip->name; chip++) {
        if (strcasecmp(name, chip->name) == 0)
            return chip;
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
    current = chip_named(default_chip_name);
    setting_read(&(setting){"ACLSHIM_SOC", read_chip, chip_names_in_words});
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
