/* Any type to any other, as at most two of the loops in simd/converters.c. */
#include <stdalign.h>
#include <string.h>

#include "kernels/dtype.h"
#include "kernels/simd/converters.h"

enum {
    CHUNK = 256,
    WIDEST = 16
};

static inline void move_sized(char *to, int64_t to_step, const char *from, int64_t from_step,
                              int64_t count, size_t size)
{
    if (from_step == 0 && to_step == (int64_t)size) {
        char value[WIDEST];
        memcpy(value, from, size);
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * size, value, size);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

static void move(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                 int size)
{
    if (to_step == size && from_step == size)
        memmove(to, from, (size_t)(count * size));
    else if (size == 1)
        move_sized(to, to_step, from, from_step, count, 1);
    else if (size == 2)
        move_sized(to, to_step, from, from_step, count, 2);
    else if (size == 4)
        move_sized(to, to_step, from, from_step, count, 4);
    else if (size == 8)
        move_sized(to, to_step, from, from_step, count, 8);
    else
        move_sized(to, to_step, from, from_step, count, WIDEST);
}

static dtype part_of(dtype complex_type)
{
    return complex_type == DT_C64 ? DT_F32 : DT_F64;
}

static void convert_complex(char *to, dtype to_type, const char *from, dtype from_type,
                            int64_t count)
{
    int to_size = dtype_size(to_type);
    int from_size = dtype_size(from_type);
    if (!dtype_in(from_type, COMPLEXES)) {
        memset(to, 0, (size_t)(count * to_size));
        convert(to, part_of(to_type), to_size, from, from_type, from_size, count);
    } else if (dtype_in(to_type, COMPLEXES)) {
        convert_dense(to, part_of(to_type), from, part_of(from_type), 2 * count);
    } else if (to_type != DT_BOOL) {
        convert(to, to_type, to_size, from, part_of(from_type), from_size, count);
    } else {
        for (int64_t i = 0; i < count; i++) {
            char parts[2];
            convert_dense(parts, DT_BOOL, from + i * from_size, part_of(from_type), 2);
            to[i] = (char)(parts[0] | parts[1]);
        }
    }
}

void convert_dense(void *to, dtype to_type, const void *from, dtype from_type, int64_t count)
{
    const converter_table *table = ISA_PICK(converters);
    lane to_lane = dtype_lane(to_type);
    lane from_lane = dtype_lane(from_type);
    if (to_type == from_type) {
        memmove(to, from, (size_t)(count * dtype_size(to_type)));
        return;
    }
    if (to_lane == LANE_C128 || from_lane == LANE_C128) {
        convert_complex(to, to_type, from, from_type, count);
        return;
    }
    if (to_type == lane_dtype(to_lane)) {
        table->load[from_type][to_lane](to, from, count);
        return;
    }
    if (from_type == lane_dtype(from_lane)) {
        table->store[to_type][from_lane](to, from, count);
        return;
    }
    lane middle = to_lane == LANE_F32 ? LANE_F32 : from_lane;
    int to_size = dtype_size(to_type);
    int from_size = dtype_size(from_type);
    alignas(64) char wide[CHUNK * 8];
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t part = count - done < CHUNK ? count - done : CHUNK;
        table->load[from_type][middle](wide, (const char *)from + done * from_size, part);
        table->store[to_type][middle]((char *)to + done * to_size, wide, part);
    }
}

void convert(void *to, dtype to_type, int64_t to_step, const void *from, dtype from_type,
             int64_t from_step, int64_t count)
{
    int to_size = dtype_size(to_type);
    int from_size = dtype_size(from_type);
    if (to_type == from_type) {
        move(to, to_step, from, from_step, count, to_size);
        return;
    }
    if (count == 1 || (to_step == to_size && from_step == from_size)) {
        convert_dense(to, to_type, from, from_type, count);
        return;
    }
    alignas(64) char gathered[CHUNK * WIDEST];
    alignas(64) char converted[CHUNK * WIDEST];
    if (from_step == 0) {
        convert_dense(converted, to_type, from, from_type, 1);
        move(to, to_step, converted, 0, count, to_size);
        return;
    }
    for (int64_t done = 0; done < count; done += CHUNK) {
        int64_t part = count - done < CHUNK ? count - done : CHUNK;
        const char *source = (const char *)from + done * from_step;
        char *target = (char *)to + done * to_step;
        if (from_step != from_size) {
            move(gathered, from_size, source, from_step, part, from_size);
            source = gathered;
        }
        convert_dense(to_step == to_size ? target : converted, to_type, source, from_type, part);
        if (to_step != to_size)
            move(target, to_step, converted, to_size, part, to_size);
    }
}
