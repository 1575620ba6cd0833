/* Stepping through several strided arrays of one shape together. */
#ifndef ACLSHIM_KERNELS_WALK_H
#define ACLSHIM_KERNELS_WALK_H

#include "kernels/dtype.h"

enum {
    WALK_MAX_RANK = 16,
    WALK_MAX_ARRAYS = 10
};

typedef struct walk {
    int rank;
    int arrays;
    int64_t shape[WALK_MAX_RANK];
    char *data[WALK_MAX_ARRAYS];
    int64_t steps[WALK_MAX_RANK][WALK_MAX_ARRAYS]; /* in bytes; 0 broadcasts */
} walk;

/* Drops axes of size 1 and merges neighbours that every array allows, keeping the order of the
 * elements. The rank is then at least 1. Returns the number of elements. */
int64_t walk_merge(walk *route);

/* The same, after putting the axes in the first array's memory order. */
int64_t walk_sort_and_merge(walk *route);

/* A position in a merged walk: `count` elements along its last axis, starting at `at`. */
typedef struct walk_cursor {
    const walk *route;
    const int64_t *steps; /* of the last axis */
    char *at[WALK_MAX_ARRAYS];
    int64_t count;
    int64_t left;
    int64_t index[WALK_MAX_RANK];
} walk_cursor;

/* Covers the elements [begin, end). Call walk_next before the first use. */
void walk_seek(walk_cursor *cursor, const walk *route, int64_t begin, int64_t end);

/* Moves to the next run, of at most `limit` elements. False at the end. */
bool walk_next(walk_cursor *cursor, int64_t limit);

/* Converts array 1 into array 0, on the thread pool. The two must not partly overlap. */
void walk_copy(walk *route, dtype to_type, dtype from_type);

#endif
