/* Rounding a size up, and cutting it into pieces. */
#ifndef ACLSHIM_BASE_ROUNDING_H
#define ACLSHIM_BASE_ROUNDING_H

#include <stddef.h>
#include <stdint.h>

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t pieces_of(int64_t size, int64_t piece)
{
    return (size + piece - 1) / piece;
}

static inline int64_t round_up(int64_t size, int64_t multiple)
{
    return pieces_of(size, multiple) * multiple;
}

static inline size_t round_up_bytes(size_t size, size_t multiple)
{
    return (size + multiple - 1) / multiple * multiple;
}

/* The size that cuts `size` evenly into pieces of at most `limit`, rounded up to a multiple of
 * `step`. All three must be positive. */
static inline int64_t even_piece(int64_t size, int64_t limit, int64_t step)
{
    return pieces_of(pieces_of(size, pieces_of(size, limit)), step) * step;
}

#endif
