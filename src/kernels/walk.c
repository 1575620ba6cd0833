#include "kernels/walk.h"

#include <stdlib.h>
#include <string.h>

static void move_axis(walk *route, int to, int from)
{
    route->shape[to] = route->shape[from];
    for (int array = 0; array < route->arrays; array++)
        route->steps[to][array] = route->steps[from][array];
}

static bool can_merge(const walk *route, int outer, int inner)
{
    for (int array = 0; array < route->arrays; array++) {
        if (route->steps[outer][array] != route->steps[inner][array] * route->shape[inner])
            return false;
    }
    return true;
}

int64_t walk_merge(walk *route)
{
    int64_t elements = 1;
    int kept = 0;
    for (int axis = 0; axis < route->rank; axis++) {
        int64_t size = route->shape[axis];
        elements *= size;
        if (size == 1)
            continue;
        if (kept > 0 && can_merge(route, kept - 1, axis))
            size *= route->shape[--kept];
        move_axis(route, kept, axis);
        route->shape[kept++] = size;
    }
    if (kept == 0) {
        route->shape[kept++] = 1;
        memset(route->steps[0], 0, sizeof route->steps[0]);
    }
    route->rank = kept;
    return elements;
}

static void swap(int64_t *first, int64_t *second)
{
    int64_t saved = *first;
    *first = *second;
    *second = saved;
}

int64_t walk_sort_and_merge(walk *route)
{
    for (int next = 1; next < route->rank; next++) {
        for (int axis = next; axis > 0; axis--) {
            if (llabs(route->steps[axis - 1][0]) >= llabs(route->steps[axis][0]))
                break;
            swap(&route->shape[axis - 1], &route->shape[axis]);
            for (int array = 0; array < route->arrays; array++)
                swap(&route->steps[axis - 1][array], &route->steps[axis][array]);
        }
    }
    return walk_merge(route);
}

static void advance(walk_cursor *cursor, int axis, int64_t by)
{
    cursor->index[axis] += by;
    for (int array = 0; array < cursor->route->arrays; array++)
        cursor->at[array] += by * cursor->route->steps[axis][array];
}

void walk_seek(walk_cursor *cursor, const walk *route, int64_t begin, int64_t end)
{
    cursor->route = route;
    cursor->steps = route->steps[route->rank - 1];
    cursor->count = 0;
    cursor->left = end - begin;
    for (int array = 0; array < route->arrays; array++)
        cursor->at[array] = route->data[array];
    for (int axis = route->rank - 1; axis >= 0; axis--) {
        cursor->index[axis] = 0;
        if (begin > 0) {
            advance(cursor, axis, begin % route->shape[axis]);
            begin /= route->shape[axis];
        }
    }
}

bool walk_next(walk_cursor *cursor, int64_t limit)
{
    if (cursor->left == 0)
        return false;
    const int64_t *shape = cursor->route->shape;
    int last = cursor->route->rank - 1;
    int axis = last;
    int64_t by = cursor->count;
    for (; axis > 0 && cursor->index[axis] + by == shape[axis]; axis--, by = 1) {
        if (cursor->index[axis] > 0)
            advance(cursor, axis, -cursor->index[axis]);
    }
    advance(cursor, axis, by);
    int64_t count = shape[last] - cursor->index[last];
    count = count < limit ? count : limit;
    cursor->count = count < cursor->left ? count : cursor->left;
    cursor->left -= cursor->count;
    return true;
}
