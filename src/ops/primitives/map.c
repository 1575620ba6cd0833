#include "ops/primitives/map.h"

#include <stdalign.h>
#include <stdarg.h>

#include "formulas/arithmetic.h"
#include "kernels/isa.h"
#include "kernels/parallel.h"
#include "ops/primitives/simd/halves.h"
#include "tensor/want.h"

enum {
    BLOCK_BYTES = 2048,
    CACHE_LINE = 64,
};

/* Array 0 of the walk is the output. */
typedef struct map_job {
    formula_loop *loop;
    dtype promoted; /* what values are rounded to */
    dtype wide;     /* what the loop reads */
    dtype result;   /* what it writes */
    dtype types[WALK_MAX_ARRAYS];
    bool rounds[WALK_MAX_ARRAYS];
    bool direct[WALK_MAX_ARRAYS]; /* the loop can work on the array's own bytes */
    walk route;
} map_job;

static void load(const map_job *job, int array, char *buffer, const char *from, int64_t step,
                 int64_t count)
{
    dtype type = job->types[array];
    alignas(64) char rounded[BLOCK_BYTES];
    if (job->rounds[array]) {
        int size = dtype_size(job->promoted);
        convert(rounded, job->promoted, size, from, type, step, count);
        from = rounded;
        type = job->promoted;
        step = size;
    }
    convert(buffer, job->wide, dtype_size(job->wide), from, type, step, count);
}

static void store(const map_job *job, char *to, int64_t step, const char *buffer, int64_t count)
{
    dtype type = job->result;
    alignas(64) char wrapped[BLOCK_BYTES];
    if (job->rounds[0]) {
        convert_dense(wrapped, job->promoted, buffer, type, count);
        buffer = wrapped;
        type = job->promoted;
    }
    convert(to, job->types[0], step, buffer, type, dtype_size(type), count);
}

/* A block is widened, computed and narrowed in turn, so memory would be idle for much of the time
 * if the next were not asked for now. */
static inline void prefetch_next_block(const walk_cursor *run, int array)
{
    int64_t bytes = run->count * run->steps[array];
    if (run->left < run->count || bytes > BLOCK_BYTES)
        return;
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(run->at[array] + bytes + at);
}

static void map_range(void *context, int64_t begin, int64_t end)
{
    const map_job *job = context;
    int arrays = job->route.arrays;
    alignas(64) char buffers[WALK_MAX_ARRAYS][BLOCK_BYTES];
    const void *in[WALK_MAX_ARRAYS];
    /* What each buffer holds, so that a broadcast operand is widened once. */
    const char *held[WALK_MAX_ARRAYS] = {NULL};
    int64_t held_count[WALK_MAX_ARRAYS] = {0};
    const bool *direct = job->direct;
    walk_cursor run;
    walk_seek(&run, &job->route, begin, end);
    for (int64_t block = BLOCK_BYTES / dtype_size(job->wide); walk_next(&run, block);) {
        for (int array = 1; array < arrays; array++) {
            in[array - 1] = direct[array] ? run.at[array] : buffers[array];
            if (direct[array] || (held[array] == run.at[array] && held_count[array] >= run.count))
                continue;
            load(job, array, buffers[array], run.at[array], run.steps[array], run.count);
            prefetch_next_block(&run, array);
            held[array] = run.at[array];
            held_count[array] = run.count;
        }
        job->loop(direct[0] ? run.at[0] : buffers[0], in, run.count);
        if (!direct[0]) {
            store(job, run.at[0], run.steps[0], buffers[0], run.count);
            prefetch_next_block(&run, 0);
        }
    }
}

/* One axis, and nothing to convert. */
static void map_dense_range(void *context, int64_t begin, int64_t end)
{
    const map_job *job = context;
    const walk *route = &job->route;
    const void *in[WALK_MAX_ARRAYS];
    for (int array = 1; array < route->arrays; array++)
        in[array - 1] = route->data[array] + begin * route->steps[0][array];
    job->loop(route->data[0] + begin * route->steps[0][0], in, end - begin);
}

formula_loop *formula_loop_for(const formula *rule, dtype type)
{
    switch (dtype_lane(type)) {
    case LANE_F32:
        return rule->on_float[isa_current];
    case LANE_F64:
        return rule->on_double;
    case LANE_I64:
        return type == DT_U64 && rule->on_uint ? rule->on_uint : rule->on_int;
    default:
        return rule->on_complex;
    }
}

formula_loop *want_loop(plan *p, const formula *rule, dtype type)
{
    formula_loop *loop = formula_loop_for(rule, type);
    if (!loop)
        plan_refuse(p, "%s is not defined for %s", rule->name, dtype_name(type));
    return loop;
}

/* An int32 must compare as the float16 that it promotes to. A scalar is rounded only for a test:
 * in arithmetic it keeps the lane's precision, as in PyTorch. */
static bool input_rounds(const map_job *job, const formula *rule, const view *input)
{
    if (job->promoted == job->wide || job->promoted == input->dtype || job->wide == DT_I64)
        return false;
    return input->is_scalar ? rule->is_test : dtype_in(input->dtype, INTEGERS);
}

/* In what follows, `views` is the output and then the inputs. */
static formula_loop *half_loop_for(const formula *rule, const view *const *views)
{
    if (views[0]->dtype != DT_F16 || (rule != &formula_add && rule != &formula_multiply))
        return NULL;
    if (views[1]->dtype != DT_F16 || views[2]->dtype != DT_F16)
        return NULL;
    return rule == &formula_add ? ISA_PICK(add_halves) : ISA_PICK(multiply_halves);
}

static void compute_map(const formula *rule, formula_loop *loop, dtype type,
                        const view *const *views)
{
    map_job job;
    int64_t elements = walk_together(&job.route, rule->arity + 1, views);
    const int64_t *steps = job.route.steps[job.route.rank - 1];
    formula_loop *half_loop = half_loop_for(rule, views);
    job.loop = half_loop ? half_loop : loop;
    job.promoted = type;
    job.wide = half_loop ? DT_F16 : lane_dtype(dtype_lane(type));
    job.result = rule->is_test ? DT_BOOL : job.wide;
    job.types[0] = views[0]->dtype;
    /* An integer wraps in its own type before it goes into a wider output. */
    job.rounds[0] = job.result == DT_I64 && type != DT_I64 && type != job.types[0];
    job.direct[0] =
        job.types[0] == job.result && !job.rounds[0] && steps[0] == dtype_size(job.result);
    bool is_dense = job.route.rank == 1 && job.direct[0];
    int64_t size = dtype_size(job.wide);
    for (int array = 1; array <= rule->arity; array++) {
        job.types[array] = views[array]->dtype;
        job.rounds[array] = input_rounds(&job, rule, views[array]);
        job.direct[array] =
            job.types[array] == job.wide && !job.rounds[array] && steps[array] == size;
        is_dense &= job.direct[array];
    }
    parallel_for(elements, PARALLEL_PIECE_ELEMENTS, is_dense ? map_dense_range : map_range, &job);
}

static inline void run_map(plan *p, const formula *rule, dtype type, const view *const *views)
{
    formula_loop *loop = want_loop(p, rule, type);
    for (int array = 0; array <= rule->arity; array++) {
        if (!dtype_in(views[array]->dtype, NUMBERS))
            want_dtype(p, views[array], NUMBERS);
    }
    if (computing(p))
        compute_map(rule, loop, type, views);
}

static inline bool collect(plan *p, const formula *rule, va_list arguments, const view **inputs)
{
    for (int i = 0; i < rule->arity; i++) {
        inputs[i] = va_arg(arguments, const view *);
        if (!inputs[i])
            return want_given(p, NULL, "an input");
    }
    return !refused(p);
}

static inline dtype type_for(plan *p, const formula *rule, const view *const *inputs,
                             dtype out_type)
{
    dtype type = want_promotion(p, rule->arity, inputs, out_type);
    if (dtype_in(type, INTEGRAL) && !rule->on_int)
        return out_type == DT_F64 ? DT_F64 : DT_F32;
    return type;
}

/* Whether the first input has the shape of `out`, and each other has too or is a scalar. */
static bool plainly_fill(const view *out, int count, const view *const *inputs)
{
    for (int i = 0; i < count; i++) {
        if ((i == 0 || inputs[i]->rank > 0) && !has_shape(inputs[i], out->rank, out->shape))
            return false;
    }
    return true;
}

/* Temporaries are wider than what they stand for, so only arguments decide the dtype. */
__attribute__((noinline)) static void infer_output(plan *p, const formula *rule, const view *out,
                                                   const view *const *inputs)
{
    bool are_arguments = true;
    for (int i = 0; i < rule->arity; i++)
        are_arguments &= inputs[i]->source || inputs[i]->data;
    dtype type = are_arguments ? result_dtype(p, rule->arity, inputs) : out->dtype;
    if (are_arguments && dtype_in(type, INTEGRAL) && !rule->on_int)
        type = DT_F32;
    infer_dtype(p, out, rule->is_test ? DT_BOOL : type);
    infer_broadcast(p, out, rule->arity, inputs);
}

static void map_promoted(plan *p, const formula *rule, const view *out, va_list arguments,
                         bool casts_freely)
{
    const view *views[WALK_MAX_ARRAYS];
    const view **inputs = views + 1;
    views[0] = out;
    if (!collect(p, rule, arguments, inputs) || !out)
        return;
    if (p->is_inferring)
        infer_output(p, rule, out, inputs);
    dtype type = type_for(p, rule, inputs, out->dtype);
    if (!casts_freely && type != out->dtype)
        want_castable(p, type, out);
    if (!plainly_fill(out, rule->arity, inputs)) {
        int64_t shape[VIEW_MAX_RANK];
        int rank = want_broadcast(p, rule->arity, inputs, shape);
        want_shape(p, out, rank, shape);
    }
    run_map(p, rule, type, views);
}

void op_map(plan *p, const formula *rule, const view *out, ...)
{
    va_list arguments;
    va_start(arguments, out);
    map_promoted(p, rule, out, arguments, rule->is_test);
    va_end(arguments);
}

void map_truncating(plan *p, const formula *rule, const view *out, ...)
{
    va_list arguments;
    va_start(arguments, out);
    map_promoted(p, rule, out, arguments, true);
    va_end(arguments);
}

void map_as(plan *p, const formula *rule, dtype type, const view *out, ...)
{
    const view *views[WALK_MAX_ARRAYS] = {out};
    const view **inputs = views + 1;
    va_list arguments;
    va_start(arguments, out);
    bool ready = collect(p, rule, arguments, inputs);
    va_end(arguments);
    if (!ready || !out)
        return;
    if (p->is_inferring)
        infer_broadcast(p, out, rule->arity, inputs);
    for (int i = 0; i < rule->arity; i++)
        want_expandable(p, inputs[i], out);
    run_map(p, rule, type, views);
}

const view *mapped(plan *p, const formula *rule, ...)
{
    const view *views[WALK_MAX_ARRAYS];
    const view **inputs = views + 1;
    va_list arguments;
    va_start(arguments, rule);
    bool ready = collect(p, rule, arguments, inputs);
    va_end(arguments);
    if (!ready)
        return temporary(p, DT_F32, 0, NULL);
    dtype type = type_for(p, rule, inputs, DT_F32);
    int64_t shape[VIEW_MAX_RANK];
    int rank = want_broadcast(p, rule->arity, inputs, shape);
    dtype kept = dtype_in(type, HALVES) ? DT_F32 : type;
    views[0] = temporary(p, rule->is_test ? DT_BOOL : kept, rank, shape);
    run_map(p, rule, type, views);
    return views[0];
}

const view *scalar_for(plan *p, const view *scalar, const view *x)
{
    return dtype_in(x->dtype, INTEGERS) ? constant_integer(p, scalar_integer(scalar)) : scalar;
}

const view *scalar_in(plan *p, const view *tensor, int64_t position)
{
    if (position >= element_count(tensor))
        plan_refuse(p, "%s has no element %" PRId64, describe(p, tensor), position);
    view *element = view_edit(p, tensor);
    if (!element)
        return constant(p, 0);
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        view_advance(element, position % tensor->shape[axis] * tensor->strides[axis]);
        position /= tensor->shape[axis];
    }
    element->rank = 0;
    element->is_scalar = true;
    return element;
}

dtype wide_float(const view *v)
{
    return v->dtype == DT_F64 ? DT_F64 : DT_F32;
}
