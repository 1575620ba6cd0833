/* Ranks that one thread drives, each on the device of its number, and buffers of any HCCL type. */
#ifndef WORLD_H
#define WORLD_H

#include "../../runtime/programs/scenario.h"

#include <hccl/hccl.h>

#define F32 HCCL_DATA_TYPE_FP32
#define SUM HCCL_REDUCE_SUM
#define EACH_RANK(r) for (int r = 0; (r) < ranks && use_rank(r); (r)++)

enum {
    MOST_RANKS = 16,
    TIMED_OUT = 507048
};

static int ranks;
static HcclComm comms[MOST_RANKS];
static aclrtStream streams[MOST_RANKS];

static inline bool use_rank(int rank)
{
    OK(aclrtSetDevice(rank));
    return true;
}

static inline void make_streams(int count)
{
    ranks = count;
    EACH_RANK (r)
        streams[r] = new_stream();
}

static inline void make_world(int count)
{
    int32_t devices[MOST_RANKS];
    make_streams(count);
    EACH_RANK (r)
        devices[r] = r;
    OK(HcclCommInitAll((uint32_t)count, devices, comms));
}

static inline void finish_all(void)
{
    EACH_RANK (r)
        OK(aclrtSynchronizeStream(streams[r]));
}

static inline size_t width_of(HcclDataType type)
{
    static const size_t widths[] = {1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2};
    return widths[type];
}

/* The value is a whole number that the type holds exactly, or wraps to. */
static inline void encode(char *to, HcclDataType type, int64_t value)
{
    const float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    const uint16_t half =
        value ? (bits >> 16 & 0x8000) | (((bits >> 13) - (112 << 10)) & 0x7fff) : 0;
    if (type == HCCL_DATA_TYPE_FP16)
        memcpy(to, &half, 2);
    else if (type == HCCL_DATA_TYPE_BFP16)
        memcpy(to, &(uint16_t){bits >> 16}, 2);
    else if (type == F32)
        memcpy(to, &single, 4);
    else if (type == HCCL_DATA_TYPE_FP64)
        memcpy(to, &(double){(double)value}, 8);
    else
        memcpy(to, &value, width_of(type));
}

/* What each rank starts with: from -4 to 5, but never 0, and with no short period. */
static inline int64_t sample(int rank, size_t index)
{
    const int64_t value =
        (int64_t)((index * 2654435761U + (size_t)rank * 40503 * 977) >> 7) % 9 - 4;
    return value + (value >= 0);
}

static inline char *samples_of(int rank, HcclDataType type, size_t count)
{
    const size_t bytes = count * width_of(type);
    char *host = malloc(bytes);
    char *device = device_bytes(bytes, -1);
    for (size_t i = 0; i < count; i++)
        encode(host + i * width_of(type), type, sample(rank, i));
    upload(device, host, bytes);
    free(host);
    return device;
}

/* Elements `first` to `first + count` of the device buffer are `formula`, which may use `i`. */
#define HOLDS(device, type, first, count, formula)                                                 \
    do {                                                                                           \
        const size_t width = width_of(type);                                                       \
        const size_t length = (count);                                                             \
        char *host = malloc(length * width + 1);                                                   \
        if (length > 0)                                                                            \
            download(host, (device) + (first)*width, length * width);                              \
        for (size_t i = 0; i < length; i++) {                                                      \
            char wanted[8];                                                                        \
            encode(wanted, type, formula);                                                         \
            CHECK(memcmp(host + i * width, wanted, width) == 0);                                   \
        }                                                                                          \
        free(host);                                                                                \
    } while (0)

static inline int64_t folded(HcclReduceOp op, size_t index)
{
    int64_t result = sample(0, index);
    for (int rank = 1; rank < ranks; rank++) {
        const int64_t next = sample(rank, index);
        if (op == SUM)
            result += next;
        else if (op == HCCL_REDUCE_PROD)
            result *= next;
        else if (op == HCCL_REDUCE_MAX ? next > result : next < result)
            result = next;
    }
    return result;
}

#endif
