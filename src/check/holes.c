#include "check/holes.h"

#include <stdlib.h>
#include <string.h>

#include "base/heap.h"

enum {
    MAX_HOLES = 2048
};

uint32_t holes_search(const hole_list *list, uintptr_t address)
{
    uint32_t low = 0;
    uint32_t high = list->count;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (list->holes[middle].end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool insert_hole(hole_list *list, uint32_t position, hole added)
{
    if (list->count == list->capacity) {
        const uint32_t capacity = list->capacity == 0 ? 1 : 2 * list->capacity;
        hole *holes =
            capacity <= MAX_HOLES ? heap_resize(list->holes, capacity * sizeof *holes) : NULL;
        if (holes == NULL) {
            return false;
        }
        list->holes = holes;
        list->capacity = capacity;
    }
    hole *there = &list->holes[position];
    memmove(there + 1, there, (list->count++ - position) * sizeof *there);
    *there = added;
    return true;
}

static void split_hole(hole_list *list, uint32_t position, uintptr_t begin, uintptr_t end)
{
    hole lower = list->holes[position];
    hole upper = lower;
    lower.end = begin;
    upper.begin = end;
    const bool keeps_both = insert_hole(list, position + 1, upper);
    const bool lower_is_larger = lower.end - lower.begin > upper.end - upper.begin;
    list->holes[position] = keeps_both || lower_is_larger ? lower : upper;
}

void holes_fill(hole_list *list, uintptr_t begin, uintptr_t end)
{
    uint32_t first = holes_search(list, begin);
    if (first == list->count || list->holes[first].begin >= end) {
        return;
    }
    if (list->holes[first].begin < begin) {
        if (list->holes[first].end > end) {
            split_hole(list, first, begin, end);
            return;
        }
        list->holes[first++].end = begin;
    }
    const uint32_t last = holes_search(list, end);
    if (last < list->count && list->holes[last].begin < end) {
        list->holes[last].begin = end;
    }
    if (last > first) {
        memmove(list->holes + first, list->holes + last, (list->count - last) * sizeof(hole));
        list->count -= last - first;
    }
}

void holes_dig(hole_list *list, hole dug)
{
    if (dug.begin < dug.end) {
        holes_fill(list, dug.begin, dug.end);
        insert_hole(list, holes_search(list, dug.begin), dug);
    }
}

void holes_release(hole_list *list)
{
    free(list->holes);
    *list = (hole_list){0};
}
