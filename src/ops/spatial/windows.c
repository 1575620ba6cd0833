#include "ops/spatial/windows.h"

#include "base/rounding.h"

window window_at(const window_axis *axis, int64_t position)
{
    if (axis->kernel == 0) {
        __int128 start = (__int128)position * axis->input;
        int64_t first = (int64_t)(start / axis->output);
        int64_t count = (int64_t)((start + axis->input - 1) / axis->output) + 1 - first;
        return (window){first, count, count};
    }
    int64_t start = position * axis->stride - axis->before;
    int64_t skipped = start < 0 ? (axis->dilation - 1 - start) / axis->dilation : 0;
    int64_t inside = pieces_of(axis->input - start, axis->dilation);
    int64_t count = least(axis->kernel, inside) - skipped;
    return (window){start + skipped * axis->dilation, count > 0 ? count : 0,
                    least(axis->kernel, axis->input + axis->after - start)};
}

static int64_t item_for(plan *p, const int_list *list, int axis, int axes, int64_t absent,
                        int64_t lowest)
{
    if (!list || (list->count == 0 && absent >= lowest))
        return absent;
    if (list->count != 1)
        want_count(p, list->name, list->count, axes, axes);
    int64_t value = refused(p) ? 1 : list->items[list->count == 1 ? 0 : axis];
    want_range(p, list->name, value, lowest, INT32_MAX);
    return refused(p) ? 1 : value;
}

static void count_windows(plan *p, window_axis *axis, bool ceil_mode)
{
    int64_t reach = axis->dilation * (axis->kernel - 1) + 1;
    int64_t slack =
        axis->input + axis->before + axis->after - reach + (ceil_mode ? axis->stride - 1 : 0);
    axis->output = slack / axis->stride + 1;
    if (ceil_mode && (axis->output - 1) * axis->stride >= axis->input + axis->before)
        axis->output--;
    if (slack < 0) {
        plan_refuse(p, "a window of %" PRId64 " does not fit a padded input of %" PRId64, reach,
                    axis->input + axis->before + axis->after);
    }
}

windows want_windows(plan *p, const view *x, int axes, const int_list *kernel,
                     const int_list *stride, const int_list *padding, const int_list *dilation,
                     bool ceil_mode)
{
    want_images(p, x, axes);
    windows pool = {.axes = axes};
    for (int i = 0; i < axes; i++) {
        window_axis *axis = &pool.along[i];
        axis->input = size_at(x, i - axes);
        axis->kernel = item_for(p, kernel, i, axes, 0, 1);
        axis->stride = item_for(p, stride, i, axes, axis->kernel, 1);
        axis->dilation = item_for(p, dilation, i, axes, 1, 1);
        axis->before = axis->after = item_for(p, padding, i, axes, -1, 0);
        want_range(p, "padding, at most half a window,", axis->before, 0, axis->kernel / 2);
        count_windows(p, axis, ceil_mode);
    }
    return pool;
}

windows want_onnx_windows(plan *p, const view *x, const int_list *kernel, const int_list *stride,
                          const int_list *padding, bool ceil_mode)
{
    want_images(p, x, 2);
    int sides = padding->count == 4 ? 4 : 2;
    windows pool = {.axes = 2};
    for (int i = 0; i < 2; i++) {
        window_axis *axis = &pool.along[i];
        axis->input = size_at(x, i - 2);
        axis->kernel = item_for(p, kernel, i, 2, 0, 1);
        axis->stride = item_for(p, stride, i, 2, 1, 1);
        axis->dilation = 1;
        axis->before = item_for(p, padding, i, sides, 0, 0);
        axis->after = item_for(p, padding, i + sides - 2, sides, 0, 0);
        want_range(p, "the padding of both sides", axis->before + axis->after, 0, axis->kernel);
        count_windows(p, axis, ceil_mode);
    }
    return pool;
}

static int64_t framed_item(plan *p, const int_list *list, int axis, int axes, bool channels_last)
{
    if (!list || list->count != axes + 2)
        return item_for(p, list, axis, axes, list ? 0 : 1, 1);
    const char *name = "a window's setting for the batch or the channels";
    want_range(p, name, list->items[0], 1, 1);
    want_range(p, name, list->items[channels_last ? axes + 1 : 1], 1, 1);
    return item_for(p, list, axis + (channels_last ? 1 : 2), axes + 2, 0, 1);
}

windows want_framed_windows(plan *p, const view *x, const framed_windows *frame)
{
    int axes = x->rank - 2;
    windows pool = {.axes = axes};
    for (int i = 0; i < axes; i++) {
        window_axis *axis = &pool.along[i];
        axis->input = size_at(x, i - axes);
        axis->kernel = framed_item(p, frame->kernel, i, axes, frame->channels_last);
        axis->stride = framed_item(p, frame->stride, i, axes, frame->channels_last);
        axis->dilation = framed_item(p, frame->dilation, i, axes, frame->channels_last);
        axis->before = item_for(p, frame->pads, 2 * i, 2 * axes, 0, 0);
        axis->after = item_for(p, frame->pads, 2 * i + 1, 2 * axes, 0, 0);
        int64_t lacking = round_up(axis->input, axis->stride) - axis->stride +
                          axis->dilation * (axis->kernel - 1) + 1 - axis->input;
        if (frame->pads_to_same && lacking > 0) {
            axis->before = lacking / 2;
            axis->after = lacking - axis->before;
        }
        count_windows(p, axis, frame->ceil_mode);
    }
    return pool;
}

windows want_adaptive_windows(plan *p, const view *x, int axes, const int_list *sizes)
{
    want_images(p, x, axes);
    windows pool = {.axes = axes};
    for (int i = 0; i < axes && !refused(p); i++)
        pool.along[i] = (window_axis){size_at(x, i - axes), sizes->items[i], .dilation = 1};
    return pool;
}

windows want_windows_onto(plan *p, const view *x, int axes, const view *pooled)
{
    const int64_t *sizes = pooled->shape + pooled->rank - axes;
    return want_adaptive_windows(p, x, axes, &(int_list){pooled->name, axes, sizes});
}

void want_pooled_shape(plan *p, const view *pooled, const view *x, const windows *pool)
{
    int64_t sizes[MAX_SPATIAL_AXES] = {0};
    for (int i = 0; i < pool->axes; i++)
        sizes[i] = pool->along[i].output;
    want_spatial_shape(p, pooled, x, pool->axes, sizes);
}
