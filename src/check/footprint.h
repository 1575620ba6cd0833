/* The bytes that a strided view touches. */
#ifndef ACLSHIM_CHECK_FOOTPRINT_H
#define ACLSHIM_CHECK_FOOTPRINT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "runtime/task.h"

enum {
    FOOTPRINT_AXES = 4
};

typedef struct footprint_axis {
    int64_t count;
    int64_t stride; /* in bytes, above 0 */
} footprint_axis;

/* Runs of `run` bytes, at `begin` plus any multiples of the strides. Axes that do not fit are left
 * out, so every run is really touched, and every byte touched lies between `begin` and `end`. */
typedef struct footprint {
    uintptr_t begin;
    uintptr_t end;
    int64_t run;
    int32_t rank;
    footprint_axis axes[FOOTPRINT_AXES]; /* by rising stride */
} footprint;

typedef enum footprint_status {
    FOOTPRINT_FOUND,
    FOOTPRINT_EMPTY,
    FOOTPRINT_OVERFLOWS, /* the view reaches past the ends of the address space */
} footprint_status;

footprint_status footprint_of(const operand *view, footprint *bytes);

static inline footprint footprint_of_range(uintptr_t begin, uintptr_t end)
{
    return (footprint){.begin = begin, .end = end, .run = (int64_t)(end - begin)};
}

static inline bool footprint_is_dense(const footprint *bytes)
{
    return bytes->run == (int64_t)(bytes->end - bytes->begin);
}

static inline bool footprints_equal(const footprint *left, const footprint *right)
{
    return left->begin == right->begin && left->end == right->end && left->run == right->run &&
           left->rank == right->rank &&
           (left->rank == 0 ||
            memcmp(left->axes, right->axes, (size_t)left->rank * sizeof *left->axes) == 0);
}

/* True only if they share a byte. May miss one between views that are hard to tell apart. */
bool footprints_overlap(const footprint *left, const footprint *right);

static inline uintptr_t lower_of(uintptr_t left, uintptr_t right)
{
    return left < right ? left : right;
}

static inline uintptr_t higher_of(uintptr_t left, uintptr_t right)
{
    return left > right ? left : right;
}

#endif
