#include "ops/spectral/rfft.h"

#include <math.h>

#include "base/rounding.h"

enum {
    MAX_LENGTH = 262144,
    MAX_RADIX = 13,
    LANES = 4,       /* signals that are transformed together */
    MAX_PIECES = 16, /* of the parallel loop; each has buffers of its own */
};

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));

typedef struct phasor {
    lanes real;
    lanes imaginary;
} phasor;

/* A length with a larger prime factor than MAX_RADIX becomes a convolution with a chirp
 * (Bluestein). */
typedef struct transform {
    int64_t length;
    int64_t size; /* what is really transformed */
    float scale;
    phasor *turns;                /* [size] */
    phasor *chirp;                /* [length], or null */
    const phasor *chirp_spectrum; /* [size], of its conjugate */
    const view *signals;          /* dense, with time last */
    float *spectra;               /* [signals, length / 2 + 1, 2] */
    int64_t count;
    int64_t grain;
    phasor *buffers; /* [pieces, 2, size] */
} transform;

static phasor polar(double magnitude, double angle)
{
    return (phasor){(lanes){0} + (float)(magnitude * cos(angle)),
                    (lanes){0} + (float)(magnitude * sin(angle))};
}

static inline phasor plus(phasor a, phasor b)
{
    return (phasor){a.real + b.real, a.imaginary + b.imaginary};
}

static inline phasor minus(phasor a, phasor b)
{
    return (phasor){a.real - b.real, a.imaginary - b.imaginary};
}

static inline phasor times(phasor a, phasor b)
{
    return (phasor){a.real * b.real - a.imaginary * b.imaginary,
                    a.real * b.imaginary + a.imaginary * b.real};
}

static inline phasor conjugate(phasor a)
{
    return (phasor){a.real, -a.imaginary};
}

/* 0 if there is none. */
static int64_t radix_of(int64_t size)
{
    if (size % 4 == 0)
        return 4;
    for (int64_t radix = 2; radix <= MAX_RADIX; radix++) {
        if (size % radix == 0)
            return radix;
    }
    return 0;
}

/* The transform of `radix` values that are `gap` apart, each result turned and put `run` apart. */
static inline void butterfly(const phasor *turns, int64_t radix, int64_t turn, const phasor *from,
                             int64_t gap, phasor *to, int64_t run)
{
    if (radix == 4) {
        phasor even = plus(from[0], from[2 * gap]);
        phasor odd = plus(from[gap], from[3 * gap]);
        phasor straight = minus(from[0], from[2 * gap]);
        phasor cross = minus(from[gap], from[3 * gap]);
        phasor turned = {cross.imaginary, -cross.real};
        to[0] = plus(even, odd);
        to[run] = times(plus(straight, turned), turns[turn]);
        to[2 * run] = times(minus(even, odd), turns[2 * turn]);
        to[3 * run] = times(minus(straight, turned), turns[3 * turn]);
        return;
    }
    to[0] = from[0];
    for (int64_t j = 1; j < radix; j++)
        to[0] = plus(to[0], from[j * gap]);
    /* Results k and radix - k share their products. */
    for (int64_t k = 1; 2 * k <= radix; k++) {
        phasor cosines = from[0];
        phasor sines = {{0}, {0}};
        for (int64_t j = 1, root = k; j < radix; j++, root += root + k < radix ? k : k - radix) {
            phasor value = from[j * gap];
            phasor weight = turns[root * gap];
            cosines =
                plus(cosines, (phasor){value.real * weight.real, value.imaginary * weight.real});
            sines = plus(sines, (phasor){-value.imaginary * weight.imaginary,
                                         value.real * weight.imaginary});
        }
        to[k * run] = times(plus(cosines, sines), turns[k * turn]);
        to[(radix - k) * run] = times(minus(cosines, sines), turns[(radix - k) * turn]);
    }
}

/* Stockham's transform of the first half of a buffer. Returns the half that holds the result. */
static const phasor *spectrum_of(const transform *how, phasor *buffer)
{
    phasor *from = buffer;
    phasor *to = buffer + how->size;
    for (int64_t run = 1; run < how->size;) {
        int64_t radix = radix_of(how->size / run);
        int64_t gap = how->size / radix;
        for (int64_t first = 0; first < gap; first += run) {
            for (int64_t at = 0; at < run; at++)
                butterfly(how->turns, radix, first, from + first + at, gap, to + radix * first + at,
                          run);
        }
        phasor *spent = from;
        from = to;
        to = spent;
        run *= radix;
    }
    return from;
}

static void prepare(plan *p, transform *how)
{
    int64_t length = how->length;
    int64_t rest = length;
    for (int64_t radix = radix_of(rest); radix > 0; radix = radix_of(rest))
        rest /= radix;
    how->size = rest == 1 ? length : 1;
    while (rest > 1 && how->size < length + length / 2)
        how->size *= 2;
    how->turns = plan_allocate(p, how->size, sizeof(phasor));
    for (int64_t k = 0; how->turns && k < how->size; k++)
        how->turns[k] = polar(1, -2 * M_PI * (double)k / (double)how->size);
    phasor *filter = rest > 1 ? plan_allocate(p, 2 * how->size + length, sizeof *filter) : NULL;
    if (!filter || !how->turns)
        return;
    how->chirp = filter + 2 * how->size;
    memset(filter, 0, (size_t)how->size * sizeof *filter);
    for (int64_t k = 0; k < length; k++) {
        double angle = M_PI * (double)(k * k % (2 * length)) / (double)length;
        phasor tap = polar(1 / (double)how->size, angle);
        how->chirp[k] = polar(1, -angle);
        filter[(how->size - k) % how->size] = tap;
        if (k <= length / 2)
            filter[k] = tap;
    }
    how->chirp_spectrum = spectrum_of(how, filter);
}

static void transform_together(const transform *how, int64_t first, phasor *buffer)
{
    int64_t samples = size_at(how->signals, -1);
    int64_t bins = how->length / 2 + 1;
    int64_t used = least(LANES, how->count - first);
    const float *signals = (const float *)how->signals->data + first * samples;
    for (int64_t k = 0; k < samples; k++) {
        lanes values;
        for (int lane = 0; lane < LANES; lane++)
            values[lane] = signals[least(lane, used - 1) * samples + k];
        buffer[k] = (phasor){.real = values * how->scale};
        if (how->chirp)
            buffer[k] = times(buffer[k], how->chirp[k]);
    }
    memset(buffer + samples, 0, (size_t)(how->size - samples) * sizeof *buffer);
    const phasor *result = spectrum_of(how, buffer);
    if (how->chirp) {
        for (int64_t k = 0; k < how->size; k++)
            buffer[k] = conjugate(times(result[k], how->chirp_spectrum[k]));
        result = spectrum_of(how, buffer);
        for (int64_t k = 0; k < bins; k++)
            buffer[k] = times(conjugate(result[k]), how->chirp[k]);
        result = buffer;
    }
    for (int lane = 0; lane < used; lane++) {
        float *spectrum = how->spectra + 2 * (first + lane) * bins;
        for (int64_t k = 0; k < bins; k++) {
            spectrum[2 * k] = result[k].real[lane];
            spectrum[2 * k + 1] = result[k].imaginary[lane];
        }
    }
}

static void transform_signals(void *context, int64_t begin, int64_t end)
{
    const transform *how = context;
    for (int64_t first = begin; first < end; first += LANES)
        transform_together(how, first, how->buffers + begin / how->grain * 2 * how->size);
}

void op_rfft(plan *p, const view *signal, int64_t length, int64_t dim, int64_t norm,
             const view *out)
{
    int axis = want_axis(p, signal, dim);
    length = length == -1 ? size_at(signal, axis) : length;
    want_range(p, "the length of the transform", length, 1, MAX_LENGTH);
    int64_t shape[VIEW_MAX_RANK];
    memcpy(shape, signal->shape, sizeof shape);
    shape[axis] = length / 2 + 1;
    shape[signal->rank] = 2;
    want_shape(p, out, signal->rank + 1, shape);
    if (!computing(p))
        return;
    int last = signal->rank - 1;
    const view *used = view_narrow(p, signal, axis, 0, least(length, signal->shape[axis]));
    const view *turned = view_move_axis(p, out, axis, last);
    const view *spectra = dense_output(p, turned, DT_F32);
    const double divisors[] = {1, (double)length, sqrt((double)length)};
    transform how = {.length = length,
                     .scale = (float)(1 / divisors[norm - 1]),
                     .signals = dense_input(p, view_move_axis(p, used, axis, last), DT_F32),
                     .spectra = (float *)spectra->data,
                     .count = element_count(out) / 2 / shape[axis]};
    prepare(p, &how);
    how.grain = round_up(pieces_of(how.count, MAX_PIECES) + parallel_grain(how.size) - 1, LANES);
    how.buffers = plan_allocate(p, pieces_of(how.count, how.grain) * 2 * how.size, sizeof(phasor));
    if (computing(p))
        parallel_for(how.count, how.grain, transform_signals, &how);
    op_copy(p, spectra, turned);
}
