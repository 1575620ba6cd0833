#include "ops/spectral/rfft.h"

#include <math.h>

#include "base/rounding.h"
#include "ops/spectral/fourier.h"

enum {
    MAX_LENGTH = 262144,
    MAX_PIECES = 16, /* of the parallel loop; each has buffers of its own */
};

static factor polar(double magnitude, double angle)
{
    return (factor){(float)(magnitude * cos(angle)), (float)(magnitude * sin(angle))};
}

/* The first clockwise steps round a circle. In double, the drift stays below a float's rounding. */
static const factor *turns_of(plan *p, int64_t steps, int64_t count)
{
    factor *turns = plan_allocate(p, count, sizeof *turns);
    double cosine = cos(2 * M_PI / (double)steps);
    double sine = sin(2 * M_PI / (double)steps);
    double real = 1;
    double imaginary = 0;
    for (int64_t k = 0; turns && k < count; k++) {
        turns[k] = (factor){(float)real, (float)imaginary};
        double next = real * cosine + imaginary * sine;
        imaginary = imaginary * cosine - real * sine;
        real = next;
    }
    return turns;
}

static void prepare_chirp(plan *p, transform *how)
{
    how->chirp = plan_allocate(p, how->points, sizeof(factor));
    how->filter = plan_allocate(p, how->size, sizeof(factor));
    if (!computing(p))
        return;
    memset(how->filter, 0, (size_t)how->size * sizeof(factor));
    for (int64_t k = 0; k < how->points; k++) {
        double angle = M_PI * (double)(k * k % (2 * how->points)) / (double)how->points;
        factor tap = polar(1 / (double)how->size, angle);
        how->chirp[k] = polar(1, -angle);
        how->filter[(how->size - k) % how->size] = tap;
        if (k <= how->length / 2)
            how->filter[k] = tap;
    }
    ISA_PICK(transform_filter)(how);
}

static void prepare(plan *p, transform *how)
{
    bool is_even = how->length % 2 == 0;
    how->points = is_even ? how->length / 2 : how->length;
    int64_t rest = how->points;
    for (int64_t radix = radix_of(rest); radix > 0; radix = radix_of(rest))
        rest /= radix;
    how->size = rest == 1 ? how->points : 1;
    while (rest > 1 && how->size < how->points + how->length / 2)
        how->size *= 2;
    how->turns = turns_of(p, how->size, how->size);
    how->half_turns = is_even ? turns_of(p, how->length, how->points / 2 + 1) : NULL;
    how->grain = round_up(pieces_of(how->count, MAX_PIECES) + parallel_grain(how->size) - 1,
                          FOURIER_MAX_LANES);
    how->buffers =
        plan_allocate(p, pieces_of(how->count, how->grain) * buffer_floats(how), sizeof(float));
    if (rest > 1)
        prepare_chirp(p, how);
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
    const view *signals = dense_input(p, view_move_axis(p, used, axis, last), DT_F32);
    transform how = {.length = length,
                     .scale = (float)(1 / divisors[norm - 1]),
                     .signals = (const float *)signals->data,
                     .samples = size_at(signals, -1),
                     .spectra = (float *)spectra->data,
                     .count = element_count(out) / 2 / shape[axis]};
    prepare(p, &how);
    if (computing(p))
        parallel_for(how.count, how.grain, ISA_PICK(transform_signals), &how);
    op_copy(p, spectra, turned);
}
