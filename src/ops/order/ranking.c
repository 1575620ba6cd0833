#include "ops/order/ranking.h"

#include "base/rounding.h"

enum {
    FEW = 16,
    MAX_SPARE = 1 << 17,
};

dtype ranking_dtype(dtype type)
{
    return dtype_in(type, FLOATS) ? DT_F64 : type == DT_U64 ? DT_U64 : DT_I64;
}

static void reverse(ranked *begin, ranked *end)
{
    for (; end - begin > 1; begin++) {
        ranked first = *begin;
        *begin = *--end;
        *end = first;
    }
}

static int64_t count_below(const ranked *items, int64_t count, uint64_t key)
{
    int64_t low = 0;
    while (low < count) {
        int64_t middle = (low + count) / 2;
        if (items[middle].key < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static inline void merge_through_spare(ranked *items, int64_t middle, int64_t count, ranked *spare)
{
    memcpy(spare, items, (size_t)middle * sizeof *items);
    int64_t left = 0;
    int64_t right = middle;
    while (left < middle && right < count) {
        bool takes_right = items[right].key < spare[left].key;
        items[left + right - middle] = *(takes_right ? &items[right] : &spare[left]);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(items + left + right - middle, spare + left, (size_t)(middle - left) * sizeof *items);
}

/* Merges the sorted runs on each side of `middle`. */
static void merge(ranked *items, int64_t middle, int64_t count, ranked *spare)
{
    if (middle <= MAX_SPARE) {
        merge_through_spare(items, middle, count, spare);
        return;
    }
    /* The left run's upper half changes places with the right run's items below it. */
    int64_t kept = middle / 2;
    int64_t moved = count_below(items + middle, count - middle, items[kept].key);
    reverse(items + kept, items + middle);
    reverse(items + middle, items + middle + moved);
    reverse(items + kept, items + middle + moved);
    merge(items, kept, kept + moved, spare);
    merge(items + kept + moved, middle - kept, count - kept - moved, spare);
}

/* The first `sorted` are in order already. */
static void sort_rest(ranked *items, int64_t sorted, int64_t count, ranked *spare)
{
    if (count <= FEW || sorted == count) {
        for (int64_t i = sorted; i < count; i++)
            insert_ranked(items, i, items[i]);
        return;
    }
    if (sorted == 0) {
        sorted = count / 2;
        sort_rest(items, 0, sorted, spare);
    }
    sort_rest(items + sorted, 0, count - sorted, spare);
    merge(items, sorted, count, spare);
}

int64_t sort_room(int64_t count)
{
    return count + least(count, MAX_SPARE);
}

void sort_ranked(ranked *items, int64_t count)
{
    sort_rest(items, 0, count, items + count);
}

/* A long list gathers enough items to pay for a merge. */
static int64_t capacity_for(int64_t wanted, int64_t total)
{
    int64_t gathered = wanted <= FEW_WANTED ? 0 : least(wanted, MAX_SPARE) + wanted / 16;
    return least(wanted + gathered, total);
}

int64_t shortlist_room(int64_t wanted, int64_t total)
{
    return sort_room(capacity_for(wanted, total));
}

shortlist shortlist_start(ranked *room, int64_t wanted, int64_t total)
{
    return (shortlist){.items = room, .wanted = wanted, .capacity = capacity_for(wanted, total)};
}

void shortlist_settle(shortlist *list)
{
    sort_rest(list->items, list->sorted, list->count, list->items + list->capacity);
    list->count = least(list->count, list->wanted);
    list->sorted = list->count;
}
