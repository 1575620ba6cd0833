#include "ops/spectral/stft.h"

#include <math.h>

#include "formulas/arithmetic.h"
#include "ops/matmul/multiply.h"
#include "ops/pointwise/sign.h"

/* The transform is a matrix product, whose cost and memory grow with the square of this. */
enum {
    MAX_FRAME_LENGTH = 16384
};

/* [2, bins, window length]: the cosines and sines of the samples that the window covers. */
static const view *fourier_basis(plan *p, const stft_settings *settings, int64_t bins, dtype type)
{
    int64_t length = settings->frame_length;
    int64_t width = settings->window_length;
    const view *basis = temporary(p, type, 3, (int64_t[]){2, bins, width});
    double *circle = plan_allocate(p, 2 * length, sizeof *circle);
    double *row = plan_allocate(p, width, sizeof *row);
    if (!computing(p))
        return basis;
    double scale = settings->normalised ? 1 / sqrt((double)length) : 1;
    for (int64_t k = 0; k < length; k++) {
        double angle = 2 * M_PI * (double)k / (double)length;
        circle[k] = scale * cos(angle);
        circle[length + k] = scale * sin(angle);
    }
    for (int64_t i = 0; i < 2 * bins; i++) {
        const double *wave = circle + i / bins * length;
        for (int64_t k = 0; k < width; k++)
            row[k] = wave[i % bins * ((length - width) / 2 + k) % length];
        convert_dense(basis->data + i * width * dtype_size(type), type, row, DT_F64, width);
    }
    return basis;
}

/* [..., window length, frames]: overlapping stretches of the signal, times the window. */
static const view *windowed_frames(plan *p, const stft_settings *settings, const view *signal,
                                   const view *window, int64_t count)
{
    int time = signal->rank - 1;
    int64_t margin = (settings->frame_length - settings->window_length) / 2;
    const view *first = view_narrow(p, signal, time, margin, settings->window_length);
    view *frames = view_edit(p, view_unsqueeze(p, first, time));
    if (!frames)
        return signal;
    frames->shape[time] = count;
    frames->strides[time] = count > 1 ? settings->hop * signal->strides[time] : 0;
    const view *weighted = window ? mapped(p, &formula_multiply, frames, window) : frames;
    return view_transpose(p, weighted, time, time + 1);
}

void op_stft(plan *p, const stft_settings *settings, const view *signal, const view *window,
             const view *out)
{
    bool is_complex = dtype_in(signal->dtype, COMPLEXES);
    int64_t samples = size_at(signal, -1);
    window = is_given(window) ? window : NULL;
    want_range(p, "nFft", settings->frame_length, 1,
               samples < MAX_FRAME_LENGTH ? samples : MAX_FRAME_LENGTH);
    want_range(p, "winLength", settings->window_length, 1, settings->frame_length);
    want_shape(p, window, 1, &settings->window_length);
    if (is_complex && settings->one_sided)
        plan_refuse(p, "onesided is true, but the spectrum of a complex signal has two sides");
    infer_dtype(p, out,
                settings->complex_result ? dtype_promote(signal->dtype, DT_C64)
                                         : real_part_of(signal->dtype));
    want_dtype(p, out, settings->complex_result ? COMPLEXES : FLOATS);
    if (refused(p))
        return;

    int64_t bins = settings->one_sided ? settings->frame_length / 2 + 1 : settings->frame_length;
    int64_t count = (samples - settings->frame_length) / settings->hop + 1;
    const int64_t shape[] = {size_at(signal, -2), bins, count, 2};
    int rank = signal->rank + 1;
    want_shape(p, out, rank + !settings->complex_result, shape + 3 - rank);
    if (refused(p))
        return;

    const view *frames = windowed_frames(p, settings, signal, window, count);
    const view *real = complex_part(p, frames, 0);
    const view *basis = fourier_basis(p, settings, bins, real->dtype);
    for (int part = 0; part < 2; part++) {
        const view *to =
            settings->complex_result ? complex_part(p, out, part) : view_select(p, out, rank, part);
        op_multiply_add(p, view_select(p, basis, 0, part), real, part ? -1 : 1, NULL, 0, to);
        if (is_complex) {
            const view *imaginary = complex_part(p, frames, 1);
            op_multiply_add(p, view_select(p, basis, 0, 1 - part), imaginary, 1, to, 1, to);
        }
    }
}
