/* Finding the operator that makes an infinity or NaN.
 *
 * Which inputs feed an element is known only to the operator's function. So when an output is not
 * finite, the function runs again on copies, with 1 in place of each input that is not finite or
 * was never written. What comes out the same in this trial is the operator's own doing. */
#include <math.h>
#include <string.h>

#include "base/lock.h"
#include "report/journal.h"
#include "runtime/hooks.h"
#include "runtime/stream/overflow.h"
#include "tensor/placed.h"

enum {
    BLOCK = 256
};

static const dtype_set INEXACT = FLOATS | COMPLEXES | ONLY(DT_C32);

/* ---- Reading the elements of a view, in the order of their indices ---- */

typedef struct reader {
    walk route;
    walk_cursor run;
    dtype type;
    int parts; /* 2 if complex */
    int64_t first;
    int64_t count; /* of values, which are `parts` to an element */
    double values[2 * BLOCK];
} reader;

/* A blocked tensor is read as its storage. */
static view elements_of(const view *v)
{
    view all = *v;
    if (v->source && v->source->is_packed) {
        all.rank = 1;
        all.shape[0] = v->source->reach;
        all.strides[0] = 1;
    }
    return all;
}

/* `twin` has the same shape, and is followed in `run.at[1]`. */
static void start_reading(reader *in, const view *v, const view *twin)
{
    const view own = elements_of(v);
    const view other = elements_of(twin);
    walk_start(&in->route, &own);
    walk_add(&in->route, &own);
    walk_add(&in->route, &other);
    walk_seek(&in->run, &in->route, 0, walk_merge(&in->route));
    in->type = real_part_of(v->dtype);
    in->parts = in->type == v->dtype ? 1 : 2;
    in->first = in->count = 0;
}

static int64_t position_of(const reader *in, int64_t i)
{
    return in->first + (in->parts == 1 ? i : i / 2);
}

static char *value_at(const reader *in, int array, int64_t i)
{
    if (in->parts == 1)
        return in->run.at[array] + i * in->run.steps[array];
    return in->run.at[array] + i / 2 * in->run.steps[array] + i % 2 * dtype_size(in->type);
}

static void load(const reader *in, int array, double *values)
{
    for (int part = 0; part < in->parts; part++)
        convert(values + part, DT_F64, in->parts * (int64_t)sizeof *values,
                value_at(in, array, part), in->type, in->run.steps[array], in->run.count);
}

static void store(const reader *in)
{
    for (int part = 0; part < in->parts; part++)
        convert(value_at(in, 0, part), in->type, in->run.steps[0], in->values + part, DT_F64,
                in->parts * (int64_t)sizeof *in->values, in->run.count);
}

static bool read_block(reader *in)
{
    in->first += in->count / in->parts;
    if (!walk_next(&in->run, BLOCK))
        return false;
    in->count = in->run.count * in->parts;
    load(in, 0, in->values);
    return true;
}

enum {
    HOLDS_INFINITY = 1,
    HOLDS_NAN = 2
};

static unsigned non_finite_in(const view *v)
{
    unsigned held = 0;
    reader in;
    for (start_reading(&in, v, v); read_block(&in);) {
        for (int64_t i = 0; i < in.count; i++) {
            if (!isfinite(in.values[i]))
                held |= isnan(in.values[i]) ? HOLDS_NAN : HOLDS_INFINITY;
        }
    }
    return held;
}

/* ---- The inputs ---- */

typedef struct element {
    const view *of; /* NULL if there is none */
    int64_t position;
    double value;
} element;

typedef struct inquiry {
    plan trial;
    const executor *work;
    const void *const *addresses;
    const placed_tensor *after;
    placed_tensor *before;
    element largest;
    element infinity;
    bool reads_nan;
    bool is_given_infinity; /* as a scalar, so it is meant */
    bool is_given_nan;
} inquiry;

static unsigned use_of(const placed_tensor *tensor)
{
    return tensor->bytes > 0 ? tensor->placed.source->use : 0;
}

/* Whether some of its elements may be neither read nor written. */
static bool is_partly_touched(const placed_tensor *tensor)
{
    return use_of(tensor) & USE_SPARSE || tensor->placed.source->is_packed;
}

static bool is_inexact_output(const placed_tensor *tensor)
{
    return use_of(tensor) & USE_WRITE && dtype_in(tensor->placed.dtype, INEXACT);
}

/* Integers are mostly indices, and are named only for want of anything else. */
static void note_size(inquiry *q, element seen)
{
    const bool is_inexact = dtype_in(seen.of->dtype, INEXACT);
    if (!q->largest.of || (is_inexact == dtype_in(q->largest.of->dtype, INEXACT)
                               ? fabs(seen.value) > fabs(q->largest.value)
                               : is_inexact))
        q->largest = seen;
}

static void note_given(inquiry *q, double value)
{
    q->is_given_infinity |= isinf(value) != 0;
    q->is_given_nan |= isnan(value) != 0;
}

/* A legacy operator's host input is a scalar too, whatever its rank. */
static void note_scalar(inquiry *q, const view *scalar)
{
    if (!scalar || scalar->source || !dtype_in(scalar->dtype, INEXACT))
        return;
    reader in;
    for (start_reading(&in, scalar, scalar); read_block(&in);) {
        for (int64_t i = 0; i < in.count; i++) {
            note_given(q, in.values[i]);
            if (isfinite(in.values[i]))
                note_size(q, (element){scalar, position_of(&in, i), in.values[i]});
        }
    }
}

static void note_scalars(inquiry *q)
{
    /* A plain value does not say whether it is an integer. No likely one has these bits. */
    const int64_t infinity = INT64_C(0x7ff) << 52;
    const int64_t quiet_nan = INT64_C(0xfff) << 51;
    for (int i = 0; i < q->work->argument_count; i++) {
        const argument given = q->work->arguments[i];
        const argument_kind kind = q->work->info->parameters[i].kind;
        const int64_t magnitude = given.integer & INT64_MAX;
        if (kind == ARGUMENT_VALUE && (magnitude == infinity || magnitude == quiet_nan))
            note_given(q, given.floating);
        if (kind == ARGUMENT_SCALAR || kind == ARGUMENT_TENSOR)
            note_scalar(q, given.tensor);
        const bool is_list = kind == ARGUMENT_SCALAR_LIST || kind == ARGUMENT_TENSOR_LIST;
        for (int64_t k = 0; is_list && given.list && k < given.list->count; k++)
            note_scalar(q, given.list->items[k]);
        for (int64_t k = 0; kind == ARGUMENT_FLOAT_LIST && given.floats && k < given.floats->count;
             k++)
            note_given(q, given.floats->items[k]);
    }
}

/* The checker's last answer, and the addresses that it holds for. */
typedef struct known_bytes {
    uintptr_t begin;
    uintptr_t end;
    bool are_unwritten;
} known_bytes;

static bool was_never_written(known_bytes *known, const char *address)
{
    if ((uintptr_t)address < known->begin || (uintptr_t)address >= known->end) {
        LOCK_SCOPE;
        known->begin = (uintptr_t)address;
        known->are_unwritten = is_unwritten(address, &known->end);
    }
    return known->are_unwritten;
}

static void note_input(inquiry *q, const placed_tensor *input, element seen)
{
    if (isfinite(seen.value))
        note_size(q, seen);
    else if (isnan(seen.value))
        q->reads_nan |= !is_partly_touched(input);
    else if (!q->infinity.of)
        q->infinity = seen;
}

/* Readies the copy of a tensor for a trial, and notes on the way what it held. */
static void tame(inquiry *q, int tensor, const view *copy, bool keeps_infinities)
{
    const placed_tensor *original = &q->before[tensor];
    const bound_tensor *bound = &q->work->tensors[tensor];
    const bool is_input = use_of(original) & USE_READ;
    view on_device = bound->described;
    on_device.data = (char *)q->addresses[tensor] + bound->offset * dtype_size(copy->dtype);
    known_bytes known = {0};
    reader in;
    for (start_reading(&in, copy, &on_device); read_block(&in);) {
        bool is_changed = false;
        for (int64_t i = 0; i < in.count; i++) {
            const double value = in.values[i];
            const bool counts = is_input && !was_never_written(&known, value_at(&in, 1, i));
            if (counts)
                note_input(q, original, (element){&original->placed, position_of(&in, i), value});
            const bool stays = counts && (keeps_infinities ? !isnan(value) : isfinite(value));
            if (!stays)
                in.values[i] = counts && value == -INFINITY ? -1 : 1;
            is_changed |= !stays;
        }
        if (is_changed && dtype_in(in.type, FLOATS))
            store(&in);
    }
}

/* Returns the trial's tensors, or NULL if it could not be made. */
static const placed_tensor *run_trial(inquiry *q, bool keeps_infinities)
{
    plan *p = &q->trial;
    const int count = q->work->tensor_count;
    placed_tensor *copies = plan_allocate(p, count, sizeof *copies);
    bound_tensor *sources = plan_allocate(p, count, sizeof *sources);
    for (int i = 0; i < count && computing(p); i++) {
        copies[i] = q->before[i];
        sources[i] = q->work->tensors[i];
        sources[i].handle = NULL; /* which the function might reshape */
        copies[i].placed.source = &sources[i];
        if (use_of(&copies[i]) == 0)
            continue;
        const bool is_number = dtype_in(copies[i].placed.dtype, NUMBERS | INEXACT);
        if (use_of(&copies[i]) & USE_WRITE || dtype_in(copies[i].placed.dtype, INEXACT))
            snapshot(p, &copies[i]);
        if (is_number && computing(p))
            tame(q, i, &copies[i].placed, keeps_infinities);
    }
    if (!computing(p))
        return NULL;
    const overflow_mode mode = running_overflow_mode;
    running_overflow_mode = OVERFLOW_TO_INFINITY;
    run_placed(p, q->work, copies);
    running_overflow_mode = mode;
    return computing(p) ? copies : NULL;
}

/* ---- The outputs ---- */

/* Outputs in which infinity stands for "nothing": a row with no keys, or a dropped token. */
static bool is_infinite_by_definition(const operator_info *info, const view *output)
{
    static const char *const outputs[] = {"lse", "softmaxMax", "logAlpha", "sparseValues"};
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        if (strcasestr(output->name, outputs[i]))
            return true;
    }
    return info->name && strstr(info->name, "TopKTopP");
}

/* How many elements are not finite, and came out the same in the trial. */
static int64_t count_made(const view *output, const view *tried, bool seeks_infinities,
                          element *first)
{
    int64_t made = 0;
    int64_t last = -1;
    double again[2 * BLOCK];
    reader in;
    for (start_reading(&in, output, tried); read_block(&in);) {
        load(&in, 1, again);
        for (int64_t i = 0; i < in.count; i++) {
            const double value = in.values[i];
            if (isnan(value) ? !isnan(again[i])
                             : !(seeks_infinities && isinf(value) && value == again[i]))
                continue;
            const int64_t position = position_of(&in, i);
            if (made == 0)
                *first = (element){output, position, value};
            made += position != last;
            last = position;
        }
    }
    return made;
}

/* "x[2, 0] = 3", or "tensors[1][5] = inf" */
static const char *element_text(plan *p, element at)
{
    const view all = elements_of(at.of);
    int64_t index[VIEW_MAX_RANK];
    for (int axis = all.rank - 1; axis >= 0; axis--) {
        index[axis] = at.position % all.shape[axis];
        at.position /= all.shape[axis];
    }
    return plan_text(p, "%s%s%s = %g", name_of(p, at.of),
                     at.of->source && at.of->source->is_packed ? "'s storage" : "",
                     all.rank > 0 ? shape_text(p, all.rank, index) : "",
                     isnan(at.value) ? (double)NAN : at.value);
}

static void report(inquiry *q, const task *running, element first, int64_t made, bool from_infinity)
{
    plan *p = &q->trial;
    const char *cause = "an infinite scalar";
    if (from_infinity)
        cause = plan_text(p, "an infinity, the first being %s", element_text(p, q->infinity));
    else if (!q->is_given_infinity)
        cause = "finite inputs";
    const char *largest = "";
    if (q->largest.of)
        largest = plan_text(p, "; the largest input is %s", element_text(p, q->largest));
    const char *message = plan_text(p, "%s is made from %s (%lld of the %s elements of %s)%s",
                                    element_text(p, first), cause, (long long)made,
                                    dtype_name(first.of->dtype), describe(p, first.of), largest);
    LOCK_SCOPE;
    on_non_finite(running, message, from_infinity);
}

/* Returns whether the question is settled. */
static bool try_to_blame(inquiry *q, const task *running, bool keeps_infinities)
{
    const placed_tensor *tried = run_trial(q, keeps_infinities);
    /* With no input at all, an infinity is where a reduction starts. */
    const bool seeks_infinities = !keeps_infinities && !q->is_given_infinity && q->largest.of;
    for (int i = 0; tried && i < q->work->tensor_count; i++) {
        if (!is_inexact_output(&q->after[i]))
            continue;
        const view *output = &q->after[i].placed;
        element first;
        const int64_t made = count_made(
            output, &tried[i].placed,
            seeks_infinities && !is_infinite_by_definition(q->work->info, output), &first);
        if (made > 0) {
            report(q, running, first, made, keeps_infinities);
            return true;
        }
    }
    return !tried;
}

static void examine(inquiry *q, const task *running)
{
    unsigned held = 0;
    for (int i = 0; i < q->work->tensor_count; i++)
        held |= is_inexact_output(&q->after[i]) ? non_finite_in(&q->after[i].placed) : 0;
    if (held == 0)
        return;
    note_scalars(q);
    if (q->is_given_nan || (q->is_given_infinity && held == HOLDS_INFINITY))
        return;
    const arena mark = q->trial.memory;
    if (try_to_blame(q, running, false) || !(held & HOLDS_NAN) || !q->infinity.of || q->reads_nan)
        return;
    plan_rewind(&q->trial, mark);
    try_to_blame(q, running, true);
}

/* Any other input that overlaps an output is on a copy already. */
static bool may_be_overwritten(const placed_tensor *tensors, int count, const placed_tensor *input)
{
    if (use_of(input) & USE_WRITE)
        return true;
    if (!(input->placed.source->flags & PARAMETER_IN_PLACE))
        return false;
    bool is_shared = input->placed.source->member >= 0; /* a long list is not searched */
    for (int i = 0; i < count && !is_shared; i++)
        is_shared = use_of(&tensors[i]) & USE_WRITE && tensors[i].placed.data == input->placed.data;
    return is_shared;
}

void run_seeking_non_finite(plan *p, const executor *work, const placed_tensor *tensors,
                            const void *const *addresses)
{
    alignas(16) char room[8192];
    task rehearsal = *p->running;
    rehearsal.run = NULL; /* so that a refusal faults no stream */
    inquiry q = {.trial = {.call = p->call,
                           .running = &rehearsal,
                           .refusal_status = p->refusal_status,
                           .memory = arena_over(room, sizeof room)},
                 .work = work,
                 .addresses = addresses,
                 .after = tensors};
    const int count = work->tensor_count;
    q.before = plan_allocate(&q.trial, count, sizeof *q.before);
    for (int i = 0; i < count && computing(&q.trial); i++) {
        q.before[i] = tensors[i];
        if (use_of(&tensors[i]) & USE_READ && may_be_overwritten(tensors, count, &tensors[i]))
            snapshot(&q.trial, &q.before[i]);
    }
    run_placed(p, work, tensors);
    if (computing(p) && computing(&q.trial))
        examine(&q, p->running);
    if (q.trial.status == ACLNN_ERR_INNER_NULLPTR) {
        LOCK_SCOPE;
        report_gap("there was no memory to look for an infinity or NaN");
    }
    arena_free(&q.trial.memory);
}
