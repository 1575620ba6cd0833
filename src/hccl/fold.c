#include "hccl/fold.h"

#include <stdalign.h>
#include <string.h>

#include "base/rounding.h"

enum {
    BLOCK = 1024
};

/* Defines a fold of one block into another. Integers wrap, and a NaN wins a max or a min. */
#define DEFINE_COMBINE(name, number, wrapping)                                                     \
    static void name(void *restrict so_far, const void *restrict next, int64_t count,              \
                     reduction op)                                                                 \
    {                                                                                              \
        typedef number element;                                                                    \
        element *a = so_far;                                                                       \
        const element *b = next;                                                                   \
        for (int64_t i = 0; op == REDUCE_SUM && i < count; i++)                                    \
            a[i] = (element)((wrapping)a[i] + (wrapping)b[i]);                                     \
        for (int64_t i = 0; op == REDUCE_PRODUCT && i < count; i++)                                \
            a[i] = (element)((wrapping)a[i] * (wrapping)b[i]);                                     \
        for (int64_t i = 0; op == REDUCE_MAX && i < count; i++)                                    \
            a[i] = b[i] > a[i] || b[i] != b[i] ? b[i] : a[i];                                      \
        for (int64_t i = 0; op == REDUCE_MIN && i < count; i++)                                    \
            a[i] = b[i] < a[i] || b[i] != b[i] ? b[i] : a[i];                                      \
    }

DEFINE_COMBINE(combine_floats, float, float)
DEFINE_COMBINE(combine_doubles, double, double)
DEFINE_COMBINE(combine_integers, int64_t, uint64_t)

void fold_parts(char *to, const char *const *parts, int part_count, int64_t count, dtype type,
                reduction op)
{
    const dtype wide = lane_dtype(dtype_lane(type));
    void (*combine)(void *, const void *, int64_t, reduction) = wide == DT_F32   ? combine_floats
                                                                : wide == DT_F64 ? combine_doubles
                                                                                 : combine_integers;
    alignas(64) char so_far[BLOCK * sizeof(int64_t)];
    alignas(64) char widened[BLOCK * sizeof(int64_t)];
    for (int64_t done = 0; done < count; done += BLOCK) {
        const int64_t length = least(BLOCK, count - done);
        const int64_t offset = done * dtype_size(type);
        convert_dense(so_far, wide, parts[0] + offset, type, length);
        for (int part = 1; part < part_count; part++) {
            if (type != wide)
                convert_dense(widened, wide, parts[part] + offset, type, length);
            combine(so_far, type == wide ? parts[part] + offset : widened, length, op);
        }
        convert_dense(to + offset, type, so_far, wide, length);
    }
}
