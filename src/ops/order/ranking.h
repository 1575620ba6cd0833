/* Any number as an integer key with the same order, and a stable sort of those. */
#ifndef ACLSHIM_OPS_ORDER_RANKING_H
#define ACLSHIM_OPS_ORDER_RANKING_H

#include "tensor/view.h"

typedef struct ranked {
    uint64_t key;
    int64_t index;
} ranked;

/* The 8-byte type that holds every value of this one exactly. */
dtype ranking_dtype(dtype type);

/* `values` are of a ranking_dtype. NaN is above everything, and the two zeros are equal. */
uint64_t key_at(const void *values, dtype type, int64_t index);

static const uint64_t NAN_KEY = UINT64_MAX;

/* `spare` has room for as many. */
void sort_ranked(ranked *items, ranked *spare, int64_t count);

/* Sorts at least the first `wanted`. */
void sort_first(ranked *items, ranked *spare, int64_t count, int64_t wanted);

#endif
