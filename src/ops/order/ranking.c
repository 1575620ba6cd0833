#include "ops/order/ranking.h"

#include <math.h>
#include <string.h>

enum {
    FEW = 16,
    FEW_WANTED = 128
};

dtype ranking_dtype(dtype type)
{
    return dtype_in(type, FLOATS) ? DT_F64 : type == DT_U64 ? DT_U64 : DT_I64;
}

uint64_t key_at(const void *values, dtype type, int64_t index)
{
    const uint64_t sign = (uint64_t)1 << 63;
    uint64_t bits;
    memcpy(&bits, (const char *)values + index * (int64_t)sizeof bits, sizeof bits);
    if (type != DT_F64)
        return type == DT_U64 ? bits : bits ^ sign;
    if (isnan(((const double *)values)[index]))
        return NAN_KEY;
    return bits & sign ? 0 - bits : bits | sign;
}

/* Moves `item` into its place among the first `count`, which are sorted. */
static void insert(ranked *items, int64_t count, ranked item)
{
    for (; count > 0 && items[count - 1].key > item.key; count--)
        items[count] = items[count - 1];
    items[count] = item;
}

void sort_ranked(ranked *items, ranked *spare, int64_t count)
{
    if (count <= FEW) {
        for (int64_t i = 1; i < count; i++)
            insert(items, i, items[i]);
        return;
    }
    int64_t half = count / 2;
    sort_ranked(items, spare, half);
    sort_ranked(items + half, spare, count - half);
    memcpy(spare, items, (size_t)half * sizeof *items);
    int64_t left = 0;
    int64_t right = half;
    while (left < half && right < count) {
        bool takes_right = items[right].key < spare[left].key;
        items[left + right - half] = *(takes_right ? &items[right] : &spare[left]);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(items + left + right - half, spare + left, (size_t)(half - left) * sizeof *items);
}

void sort_first(ranked *items, ranked *spare, int64_t count, int64_t wanted)
{
    bool few = wanted > 0 && wanted <= FEW_WANTED && wanted < count;
    sort_ranked(items, spare, few ? wanted : count);
    for (int64_t i = wanted; few && i < count; i++) {
        if (items[i].key < items[wanted - 1].key)
            insert(items, wanted - 1, items[i]);
    }
}
