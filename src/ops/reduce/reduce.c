#include "ops/reduce/reduce.h"

#include <stdalign.h>

#include "base/rounding.h"
#include "formulas/arithmetic.h"
#include "ops/reduce/simd/sum.h"

enum {
    BLOCK_BYTES = 2048,
    /* How many terms a running total takes before it becomes a partial result. */
    CHUNK_ALONG = 32768,
    CHUNK_ACROSS = 128,
};

/* Each chunk of the reduced elements gives one partial result for each output. */
typedef struct reduce_job {
    formula_loop *loop;
    dtype type;
    dtype wide;
    int64_t block;
    walk kept;
    walk reduced;
    int64_t outputs;
    int64_t terms;
    int64_t chunk;
    char *partials; /* [chunks, outputs] */
} reduce_job;

static void combine(const reduce_job *job, char *totals, const char *values, int64_t count)
{
    job->loop(totals, (const void *[]){totals, values}, count);
}

/* Adds `count` elements to the totals, of which the first `*filled` hold something. */
static void take(const reduce_job *job, char *totals, int64_t *filled, const char *from,
                 int64_t step, int64_t count)
{
    int size = dtype_size(job->wide);
    int64_t old = least(*filled, count);
    if (old > 0 && job->type == job->wide && step == size) {
        combine(job, totals, from, old);
    } else if (old > 0) {
        alignas(64) char values[BLOCK_BYTES];
        convert(values, job->wide, size, from, job->type, step, old);
        combine(job, totals, values, old);
    }
    if (count > old) {
        convert(totals + old * size, job->wide, size, from + old * step, job->type, step,
                count - old);
        *filled = count;
    }
}

static void seek_chunk(const reduce_job *job, walk_cursor *terms, int64_t chunk, const char *first)
{
    int64_t begin = chunk * job->chunk;
    walk_seek(terms, &job->reduced, begin, least(begin + job->chunk, job->terms));
    terms->at[0] += first - job->reduced.data[0];
}

/* Starts the totals of a dense float32 sum with all its whole rows. Returns how many it filled. */
static int64_t start_sum(const reduce_job *job, char *totals, walk_cursor *terms)
{
    bool is_dense = job->reduced.rank == 1 && terms->steps[0] == sizeof(float);
    if (job->loop != formula_add.on_float[isa_current] || job->type != DT_F32 || !is_dense ||
        terms->left < SUM_TOTALS)
        return 0;
    walk_next(terms, terms->left - terms->left % SUM_TOTALS);
    ISA_PICK(sum_columns)((float *)totals, (const float *)terms->at[0], terms->count / SUM_TOTALS);
    return SUM_TOTALS;
}

/* The reduced elements are the near ones: a block of totals for one output, folded at the end. */
static void reduce_along(void *context, int64_t begin, int64_t end)
{
    const reduce_job *job = context;
    int size = dtype_size(job->wide);
    int64_t block = job->terms < 2 * job->block ? 64 : job->block;
    for (int64_t item = begin; item < end; item++) {
        alignas(64) char totals[BLOCK_BYTES];
        walk_cursor output;
        walk_cursor terms;
        walk_seek(&output, &job->kept, item % job->outputs, job->outputs);
        seek_chunk(job, &terms, item / job->outputs, output.at[0]);
        int64_t filled = start_sum(job, totals, &terms);
        while (walk_next(&terms, block))
            take(job, totals, &filled, terms.at[0], terms.steps[0], terms.count);
        for (; filled > 1; filled -= filled / 2)
            combine(job, totals, totals + (filled - filled / 2) * size, filled / 2);
        convert_dense(job->partials + item * size, job->wide, totals, job->wide, 1);
    }
}

/* The kept elements are the near ones: a block of neighbouring outputs at a time. */
static void reduce_across(void *context, int64_t begin, int64_t end)
{
    const reduce_job *job = context;
    while (begin < end) {
        int64_t first = begin % job->outputs;
        walk_cursor outputs;
        walk_seek(&outputs, &job->kept, first, least(first + end - begin, job->outputs));
        for (int64_t chunk = begin / job->outputs; walk_next(&outputs, job->block);) {
            char *totals = job->partials + begin * dtype_size(job->wide);
            int64_t filled = 0;
            walk_cursor term;
            for (seek_chunk(job, &term, chunk, outputs.at[0]); walk_next(&term, 1);)
                take(job, totals, &filled, term.at[0], outputs.steps[0], outputs.count);
            begin += outputs.count;
        }
    }
}

static int64_t walk_over(walk *route, const view *v, axis_set axes, bool in_any_order)
{
    walk_start(route, v);
    walk_add(route, v);
    for (int axis = 0; axis < v->rank; axis++)
        route->shape[axis] = axes & AXIS(axis) ? v->shape[axis] : 1;
    return in_any_order ? walk_sort_and_merge(route) : walk_merge(route);
}

/* One level of the tree. Returns [chunks, outputs]. */
static const view *partial_results(plan *p, formula_loop *loop, dtype wide, const view *self,
                                   axis_set axes)
{
    reduce_job job;
    job.loop = loop;
    job.type = self->dtype;
    job.wide = wide;
    job.block = BLOCK_BYTES / dtype_size(wide);
    job.outputs = walk_over(&job.kept, self, ~axes, false);
    job.terms = walk_over(&job.reduced, self, axes, true);
    int last_kept = job.kept.rank - 1;
    int last_reduced = job.reduced.rank - 1;
    bool kept_is_nearer = job.kept.steps[last_kept][0] < job.reduced.steps[last_reduced][0];
    bool across =
        job.kept.shape[last_kept] >= 8 && (kept_is_nearer || job.reduced.shape[last_reduced] < 16);
    job.chunk = across ? CHUNK_ACROSS : CHUNK_ALONG;
    int64_t shape[] = {pieces_of(job.terms, job.chunk), job.outputs};
    const view *partials = temporary(p, wide, 2, shape);
    job.partials = partials->data;
    int64_t grain = parallel_grain(least(job.terms, job.chunk)) * (across ? 4 : 1);
    if (computing(p))
        parallel_for(shape[0] * shape[1], grain, across ? reduce_across : reduce_along, &job);
    return partials;
}

void op_reduce(plan *p, const formula *rule, double identity, dtype type, const view *self,
               axis_set axes, const view *out)
{
    formula_loop *loop = want_loop(p, rule, type);
    want_dtype(p, self, NUMBERS);
    want_reduced(p, out, self, axes, true);
    if (!computing(p) || !is_given(out))
        return;
    if (element_count(self) == 0) {
        op_fill(p, identity, out);
        return;
    }
    dtype wide = lane_dtype(dtype_lane(type));
    const view *partials = partial_results(p, loop, wide, self, axes);
    while (computing(p) && partials->shape[0] > 1)
        partials = partial_results(p, loop, wide, partials, AXIS(0));
    copy_reshaped(p, partials, out);
}

void op_sum(plan *p, const view *self, axis_set axes, const view *out)
{
    bool widens = out && !dtype_can_cast(out->dtype, self->dtype);
    widens |= out && out->dtype == DT_F64 && dtype_in(self->dtype, FLOATS);
    op_reduce(p, &formula_add, 0, widens ? out->dtype : self->dtype, self, axes, out);
}

dtype mean_dtype(dtype type, dtype out_type)
{
    if (dtype_lane(type) == LANE_F32 && out_type != DT_F64)
        return DT_F32;
    return dtype_in(type, COMPLEXES) ? DT_C128 : DT_F64;
}

void op_mean(plan *p, const view *self, axis_set axes, const view *out)
{
    if (!out)
        return;
    dtype type = mean_dtype(self->dtype, out->dtype);
    const view *total = temporary_reduced(p, type, self, axes);
    op_sum(p, self, axes, total);
    want_same_shape(p, out, total);
    map_as(p, &formula_divide, type, out, total,
           constant_integer(p, element_count_over(self, axes)));
}

static void want_terms(plan *p, const view *self, axis_set axes, const view *out)
{
    if (element_count_over(self, axes) == 0 && is_given(out))
        plan_refuse(p, "%s is empty along a reduced axis, so it has no extreme", describe(p, self));
}

void op_max(plan *p, const view *self, axis_set axes, const view *out)
{
    want_terms(p, self, axes, out);
    op_reduce(p, &formula_maximum, 0, self->dtype, self, axes, out);
}

void op_min(plan *p, const view *self, axis_set axes, const view *out)
{
    want_terms(p, self, axes, out);
    op_reduce(p, &formula_minimum, 0, self->dtype, self, axes, out);
}

const view *summed(plan *p, const view *self, axis_set axes)
{
    const view *total = temporary_reduced(p, wide_float(self), self, axes);
    op_sum(p, self, axes, total);
    return total;
}

const view *averaged(plan *p, const view *self, axis_set axes)
{
    const view *mean = temporary_reduced(p, wide_float(self), self, axes);
    op_mean(p, self, axes, mean);
    return mean;
}

void op_sum_to(plan *p, const view *self, const view *out)
{
    want_expandable(p, out, self);
    const view *kept = view_with_rank(p, out, self->rank);
    if (!kept || refused(p))
        return;
    axis_set axes = 0;
    for (int axis = 0; axis < self->rank; axis++)
        axes |= kept->shape[axis] == 1 ? AXIS(axis) : 0;
    op_sum(p, self, axes, kept);
}
