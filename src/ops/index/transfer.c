/* The loops that read and write selections. */
#include <string.h>

#include "formulas/arithmetic.h"
#include "ops/index/selection.h"

/* The arrays of the walk. */
enum {
    VALUES,
    WINDOW,
    OFFSETS
};

typedef struct transfer {
    walk route;
    dtype table_type;
    dtype value_type;
    bool writes;
} transfer;

static void start_walk(walk *route, selection picked, const view *values)
{
    walk_start(route, picked.window);
    walk_add(route, values);
    walk_add(route, picked.window);
    walk_add(route, picked.offsets);
}

static inline char *element_at(const walk_cursor *run, int64_t i, int64_t size)
{
    int64_t offset = *(const int64_t *)(run->at[OFFSETS] + i * run->steps[OFFSETS]);
    return run->at[WINDOW] + i * run->steps[WINDOW] + offset * size;
}

/* Inlined with a constant size. It works on locals, which its stores cannot alias. */
static inline void move_elements(const walk_cursor *run, bool writes, int64_t size)
{
    const int64_t steps[] = {run->steps[VALUES], run->steps[WINDOW], run->steps[OFFSETS]};
    char *value = run->at[VALUES];
    char *window = run->at[WINDOW];
    const char *offset = run->at[OFFSETS];
    for (int64_t left = run->count; left > 0; left--) {
        char *element = window + *(const int64_t *)offset * size;
        memcpy(writes ? element : value, writes ? value : element, (size_t)size);
        value += steps[VALUES];
        window += steps[WINDOW];
        offset += steps[OFFSETS];
    }
}

static void convert_run(const transfer *job, const walk_cursor *run, int64_t first, int64_t count)
{
    char *element = element_at(run, first, dtype_size(job->table_type));
    char *value = run->at[VALUES] + first * run->steps[VALUES];
    if (job->writes) {
        convert(element, job->table_type, run->steps[WINDOW], value, job->value_type,
                run->steps[VALUES], count);
    } else {
        convert(value, job->value_type, run->steps[VALUES], element, job->table_type,
                run->steps[WINDOW], count);
    }
}

static void transfer_range(void *context, int64_t begin, int64_t end)
{
    const transfer *job = context;
    int size = job->table_type == job->value_type ? dtype_size(job->table_type) : 0;
    walk_cursor run;
    for (walk_seek(&run, &job->route, begin, end); walk_next(&run, INT64_MAX);) {
        if (run.steps[OFFSETS] == 0) {
            convert_run(job, &run, 0, run.count);
        } else if (size == 1) {
            move_elements(&run, job->writes, 1);
        } else if (size == 2) {
            move_elements(&run, job->writes, 2);
        } else if (size == 4) {
            move_elements(&run, job->writes, 4);
        } else if (size == 8) {
            move_elements(&run, job->writes, 8);
        } else {
            for (int64_t i = 0; i < run.count; i++)
                convert_run(job, &run, i, 1);
        }
    }
}

static bool start_transfer(plan *p, transfer *job, selection picked, const view *values)
{
    job->table_type = picked.window->dtype;
    job->value_type = values->dtype;
    if (job->table_type != job->value_type || dtype_bits(job->table_type) < 8) {
        want_dtype(p, picked.window, NUMBERS);
        want_dtype(p, values, NUMBERS);
    }
    want_expandable(p, values, picked.window);
    if (computing(p))
        start_walk(&job->route, picked, values);
    return computing(p);
}

void read_selection(plan *p, selection picked, const view *out)
{
    transfer job;
    job.writes = false;
    if (start_transfer(p, &job, picked, shaped_as_selection(p, out, picked)))
        parallel_for(walk_sort_and_merge(&job.route), parallel_grain(1), transfer_range, &job);
}

const view *selected(plan *p, selection picked, dtype type)
{
    const view *values = temporary_like(p, type, picked.window);
    read_selection(p, picked, values);
    return values;
}

void write_selection(plan *p, selection picked, const view *values)
{
    transfer job;
    job.writes = true;
    if (start_transfer(p, &job, picked, values))
        transfer_range(&job, 0, walk_merge(&job.route));
}

/* The usual case, without a call for each element. */
static void add_floats(const walk_cursor *run)
{
    for (int64_t i = 0; i < run->count; i++) {
        const float *value = (const float *)(run->at[VALUES] + i * run->steps[VALUES]);
        *(float *)element_at(run, i, sizeof(float)) += *value;
    }
}

void fold_into_selection(plan *p, selection picked, const formula *rule, const view *values)
{
    dtype type = picked.window->dtype;
    formula_loop *loop = formula_loop_for(rule, type);
    if (!loop)
        plan_refuse(p, "%s is not defined for %s", rule->name, dtype_name(type));
    want_expandable(p, values, picked.window);
    if (!computing(p))
        return;
    int64_t size = dtype_size(type);
    walk route;
    start_walk(&route, picked, values);
    walk_cursor run;
    for (walk_seek(&run, &route, 0, walk_merge(&route)); walk_next(&run, INT64_MAX);) {
        bool dense =
            run.steps[OFFSETS] == 0 && run.steps[WINDOW] == size && run.steps[VALUES] == size;
        if (!dense && type == DT_F32 && rule == &formula_add) {
            add_floats(&run);
            continue;
        }
        int64_t length = dense ? run.count : 1;
        for (int64_t i = 0; i < run.count; i += length) {
            char *element = element_at(&run, i, size);
            const void *operands[] = {element, run.at[VALUES] + i * run.steps[VALUES]};
            loop(element, operands, length);
        }
    }
}
