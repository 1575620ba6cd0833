#include "ops/sparse/ranking.h"

#include <string.h>

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

/* Falls as the score rises. */
static uint32_t key_of(float score)
{
    uint32_t bits = 0;
    if (score != 0)
        memcpy(&bits, &score, sizeof bits);
    return bits >> 31 ? bits : ~bits & INT32_MAX;
}

/* A radix sort, since a large part of the scores is often wanted. */
void rank_scores(const float *scores, int64_t count, uint64_t *room, int32_t *best, int64_t wanted)
{
    uint64_t *from = room;
    uint64_t *to = room + count;
    for (int64_t i = 0; i < count; i++)
        from[i] = (uint64_t)key_of(scores[i]) << 32 | (uint32_t)i;
    for (int shift = 32; shift < 64; shift += DIGIT_BITS) {
        uint32_t starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(from[i] >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (int64_t i = 0; i < count; i++)
            to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
        uint64_t *sorted = to;
        to = from;
        from = sorted;
    }
    for (int64_t i = 0; i < wanted; i++)
        best[i] = i < count ? (int32_t)(from[i] & INT32_MAX) : -1;
}
