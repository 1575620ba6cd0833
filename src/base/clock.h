/* Time, in nanoseconds. */
#ifndef ACLSHIM_BASE_CLOCK_H
#define ACLSHIM_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

enum {
    MILLISECOND = 1000000,
    SECOND = 1000000000,
};

/* Monotonic. */
static inline int64_t clock_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

#endif
