/* The converting copy between two strided arrays. */
#include <stdalign.h>
#include <stdlib.h>

#include "kernels/parallel.h"
#include "kernels/walk.h"

enum {
    TILE = 64,
    CACHE_LINE = 64
};

typedef struct copy_job {
    walk *route;
    dtype to_type;
    dtype from_type;
    /* For a transposition: the axis that is dense in the source, and the one that is in the
     * target. `route` then has the other axes. */
    int64_t rows;
    int64_t row_steps[2];
    int64_t columns;
    int64_t column_steps[2];
} copy_job;

static void copy_runs(void *context, int64_t begin, int64_t end)
{
    const copy_job *job = context;
    walk_cursor run;
    for (walk_seek(&run, job->route, begin, end); walk_next(&run, INT64_MAX);) {
        convert(run.at[0], job->to_type, run.steps[0], run.at[1], job->from_type, run.steps[1],
                run.count);
    }
}

/* Going through a small buffer makes both sides touch whole cache lines, once. */
static void copy_tile(const copy_job *job, char *to, const char *from, int64_t rows,
                      int64_t columns)
{
    alignas(CACHE_LINE) char tile[TILE * TILE * 8];
    dtype type = job->to_type;
    int64_t size = dtype_size(type);
    for (int64_t column = 0; column < columns; column++) {
        convert(tile + column * TILE * size, type, size, from + column * job->column_steps[1],
                job->from_type, job->row_steps[1], rows);
    }
    for (int64_t row = 0; row < rows; row++) {
        convert(to + row * job->row_steps[0], type, job->column_steps[0], tile + row * size, type,
                TILE * size, columns);
    }
}

static int64_t strips_of(const copy_job *job)
{
    return (job->rows + TILE - 1) / TILE;
}

static void copy_strips(void *context, int64_t begin, int64_t end)
{
    const copy_job *job = context;
    for (int64_t strip = begin; strip < end; strip++) {
        int64_t matrix = strip / strips_of(job);
        int64_t row = strip % strips_of(job) * TILE;
        int64_t rows = job->rows - row < TILE ? job->rows - row : TILE;
        walk_cursor corner;
        walk_seek(&corner, job->route, matrix, matrix + 1);
        for (int64_t column = 0; column < job->columns; column += TILE) {
            char *to = corner.at[0] + row * job->row_steps[0] + column * job->column_steps[0];
            char *from = corner.at[1] + row * job->row_steps[1] + column * job->column_steps[1];
            int64_t left = job->columns - column;
            copy_tile(job, to, from, rows, left < TILE ? left : TILE);
        }
    }
}

/* The outer axis along which the source is dense, when the last one is far from it; or -1. */
static int transposed_axis(const walk *route, dtype to_type, dtype from_type)
{
    int last = route->rank - 1;
    if (llabs(route->steps[last][1]) < CACHE_LINE || route->shape[last] < 16 ||
        dtype_size(to_type) > 8)
        return -1;
    for (int axis = 0; axis < last; axis++) {
        if (route->steps[axis][1] == dtype_size(from_type) && route->shape[axis] >= 16)
            return axis;
    }
    return -1;
}

void walk_copy(walk *route, dtype to_type, dtype from_type)
{
    copy_job job = {.route = route, .to_type = to_type, .from_type = from_type};
    int64_t elements = walk_sort_and_merge(route);
    int across = transposed_axis(route, to_type, from_type);
    if (across < 0) {
        parallel_for(elements, 2 * parallel_grain(1), copy_runs, &job);
        return;
    }
    int last = route->rank - 1;
    job.rows = route->shape[across];
    job.columns = route->shape[last];
    for (int array = 0; array < 2; array++) {
        job.row_steps[array] = route->steps[across][array];
        job.column_steps[array] = route->steps[last][array];
    }
    route->shape[across] = 1;
    route->shape[last] = 1;
    int64_t strips = walk_merge(route) * strips_of(&job);
    parallel_for(strips, parallel_grain(TILE * job.columns), copy_strips, &job);
}
