#include "hccl/fold.h"

#include <stdalign.h>
#include <string.h>

#include "base/rounding.h"

enum {
    BLOCK = 1024
};

typedef void combiner(void *to, const void *left, const void *right, int64_t count, reduction op);

/* Integers wrap, and a NaN wins a max or a min. */
#define DEFINE_COMBINER(name, number, wrapping)                                                    \
    static void name(void *to, const void *left, const void *right, int64_t count, reduction op)   \
    {                                                                                              \
        typedef number element;                                                                    \
        element *out = to;                                                                         \
        const element *a = left;                                                                   \
        const element *b = right;                                                                  \
        for (int64_t i = 0; op == REDUCE_SUM && i < count; i++)                                    \
            out[i] = (element)((wrapping)a[i] + (wrapping)b[i]);                                   \
        for (int64_t i = 0; op == REDUCE_PRODUCT && i < count; i++)                                \
            out[i] = (element)((wrapping)a[i] * (wrapping)b[i]);                                   \
        for (int64_t i = 0; op == REDUCE_MAX && i < count; i++)                                    \
            out[i] = b[i] > a[i] || b[i] != b[i] ? b[i] : a[i];                                    \
        for (int64_t i = 0; op == REDUCE_MIN && i < count; i++)                                    \
            out[i] = b[i] < a[i] || b[i] != b[i] ? b[i] : a[i];                                    \
    }

DEFINE_COMBINER(combine_floats, float, float)
DEFINE_COMBINER(combine_integers, int64_t, uint64_t)

/* The elements in their lane: where they lie, or else in `room`. */
static const void *widened(void *room, dtype wide, const void *from, dtype type, int64_t count)
{
    if (type == wide)
        return from;
    convert_dense(room, wide, from, type, count);
    return room;
}

void fold_parts(char *to, const char *const *parts, int part_count, int64_t count, dtype type,
                reduction op)
{
    const dtype wide = lane_dtype(dtype_lane(type));
    combiner *const combine = wide == DT_F32 ? combine_floats : combine_integers;
    alignas(64) char total[BLOCK * sizeof(int64_t)];
    alignas(64) char next[BLOCK * sizeof(int64_t)];
    for (int64_t done = 0; done < count; done += BLOCK) {
        const int64_t length = least(BLOCK, count - done);
        const int64_t offset = done * dtype_size(type);
        const void *so_far = widened(total, wide, parts[0] + offset, type, length);
        for (int part = 1; part < part_count; part++) {
            void *out = type == wide && part == part_count - 1 ? to + offset : total;
            combine(out, so_far, widened(next, wide, parts[part] + offset, type, length), length,
                    op);
            so_far = out;
        }
        if (so_far != to + offset)
            convert_dense(to + offset, type, so_far, wide, length);
    }
}
