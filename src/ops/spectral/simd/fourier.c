#include "ops/spectral/fourier.h"

#include <string.h>

#include "base/rounding.h"

#ifdef __AVX2__
#define LANES FOURIER_MAX_LANES
#else
#define LANES 4
#endif

typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

typedef struct phasor {
    lanes real;
    lanes imaginary;
} phasor;

static inline phasor plus(phasor a, phasor b)
{
    return (phasor){a.real + b.real, a.imaginary + b.imaginary};
}

static inline phasor minus(phasor a, phasor b)
{
    return (phasor){a.real - b.real, a.imaginary - b.imaginary};
}

static inline phasor times(phasor a, factor b)
{
    return (phasor){a.real * b.real - a.imaginary * b.imaginary,
                    a.real * b.imaginary + a.imaginary * b.real};
}

static inline phasor conjugate(phasor a)
{
    return (phasor){a.real, -a.imaginary};
}

/* The transform of `radix` values that are `gap` apart, each result turned and put `run` apart. */
static inline void butterfly(const factor *turns, int64_t radix, int64_t turn, const phasor *from,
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
    if (radix == 2) {
        to[0] = plus(from[0], from[gap]);
        to[run] = times(minus(from[0], from[gap]), turns[turn]);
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
            factor weight = turns[root * gap];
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
static phasor *spectrum_of(const transform *how, phasor *buffer)
{
    phasor *from = buffer;
    phasor *to = buffer + how->size + 1;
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

void ISA_NAME(transform_filter)(const transform *how)
{
    phasor *buffer = (phasor *)how->buffers;
    for (int64_t k = 0; k < how->size; k++)
        buffer[k] = times((phasor){.real = (lanes){0} + 1}, how->filter[k]);
    const phasor *result = spectrum_of(how, buffer);
    for (int64_t k = 0; k < how->size; k++)
        how->filter[k] = (factor){result[k].real[0], result[k].imaginary[0]};
}

/* Lanes past the last signal repeat it. */
static void read_signals(const transform *how, int64_t first, phasor *buffer)
{
    const float *rows[LANES];
    for (int lane = 0; lane < LANES; lane++)
        rows[lane] = how->signals + least(first + lane, how->count - 1) * how->samples;
    int64_t samples = how->samples;
    float scale = how->half_turns ? how->scale / 2 : how->scale;
    float *values = (float *)buffer;
#pragma omp simd
    for (int64_t k = 0; k < samples; k++) {
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            values[k * LANES + lane] = rows[lane][k] * scale;
    }
    memset(values + samples * LANES, 0, (size_t)(2 * how->size - samples) * sizeof(lanes));
    for (int64_t k = samples - 1; !how->half_turns && k >= 0; k--)
        buffer[k] = (phasor){.real = k % 2 ? buffer[k / 2].imaginary : buffer[k / 2].real};
}

static void write_spectra(const transform *how, int64_t first, const phasor *result)
{
    int64_t floats = 2 * (how->length / 2 + 1);
    float *rows[LANES];
    for (int lane = 0; lane < LANES; lane++)
        rows[lane] = how->spectra + least(first + lane, how->count - 1) * floats;
    const float *values = (const float *)result;
#pragma omp simd
    for (int64_t k = 0; k < floats; k++) {
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++)
            rows[lane][k] = values[k * LANES + lane];
    }
}

static phasor *spectrum_by_chirp(const transform *how, phasor *buffer)
{
    for (int64_t k = 0; k < how->points; k++)
        buffer[k] = times(buffer[k], how->chirp[k]);
    const phasor *result = spectrum_of(how, buffer);
    for (int64_t k = 0; k < how->size; k++)
        buffer[k] = conjugate(times(result[k], how->filter[k]));
    result = spectrum_of(how, buffer);
    for (int64_t k = 0; k < how->points; k++)
        buffer[k] = times(conjugate(result[k]), how->chirp[k]);
    return buffer;
}

/* Separates the spectra of the even and the odd samples, and joins them into twice the signal's. */
static void unpack(const transform *how, phasor *spectrum)
{
    spectrum[how->points] = spectrum[0];
    for (int64_t k = 0; 2 * k <= how->points; k++) {
        phasor mirrored = conjugate(spectrum[how->points - k]);
        phasor even = plus(spectrum[k], mirrored);
        phasor gap = minus(spectrum[k], mirrored);
        phasor odd = times((phasor){gap.imaginary, -gap.real}, how->half_turns[k]);
        spectrum[k] = plus(even, odd);
        spectrum[how->points - k] = conjugate(minus(even, odd));
    }
}

void ISA_NAME(transform_signals)(void *context, int64_t begin, int64_t end)
{
    const transform *how = context;
    phasor *buffer = (phasor *)(how->buffers + begin / how->grain * buffer_floats(how));
    for (int64_t first = begin; first < end; first += LANES) {
        read_signals(how, first, buffer);
        phasor *spectrum = how->chirp ? spectrum_by_chirp(how, buffer) : spectrum_of(how, buffer);
        if (how->half_turns)
            unpack(how, spectrum);
        write_spectra(how, first, spectrum);
    }
}
