/* The seeds of the random types. */
#ifndef ACLSHIM_LEGACY_TYPES_RANDOM_H
#define ACLSHIM_LEGACY_TYPES_RANDOM_H

#include "ops/random/generator.h"

/* A counter is two words, of which torch-npu advances the second. */
static inline generator keyed(plan *p, int64_t key, const int_list *counter)
{
    want_count(p, counter->name, counter->count, 2, 2);
    if (refused(p))
        return seeded(key, 0);
    return seeded(key, counter->items[1] ^ (int64_t)__builtin_bswap64((uint64_t)counter->items[0]));
}

#endif
