#include "ops/spatial/resample.h"

#include <string.h>

#include "ops/formats/labels.h"

void resample(plan *p, const view *from, int axes, const tap_list *taps, bool transposed,
              const view *to)
{
    dtype wide = wide_float(from);
    from = dense_input(p, from, wide);
    for (int spatial = 0; spatial < axes && computing(p); spatial++) {
        int axis = from->rank - axes + spatial;
        int64_t shape[VIEW_MAX_RANK];
        memcpy(shape, from->shape, sizeof shape);
        shape[axis] = to->shape[axis];
        const view *next =
            spatial == axes - 1 ? dense_output(p, to, wide) : temporary(p, wide, from->rank, shape);
        if (!computing(p))
            return;
        tap_job job = {.taps = taps[spatial].items,
                       .count = taps[spatial].count,
                       .transposed = transposed,
                       .from = from->data,
                       .from_size = from->shape[axis],
                       .to = next->data,
                       .to_size = shape[axis],
                       .inner = element_count_over(from, axes_from(from, axis + 1))};
        parallel_for(element_count_over(from, AXIS(axis) - 1),
                     parallel_grain(job.count * job.inner), REAL_PICK(apply_taps, dtype_lane(wide)),
                     &job);
        from = next;
    }
    if (computing(p))
        op_copy(p, from, to);
}

const view *channels_first(plan *p, const view *v)
{
    return v && has_channels_last(v) ? view_move_axis(p, v, v->rank - 1, 1) : v;
}

void infer_channels_last(plan *p, const view *out, const view *x, int64_t axes,
                         const int64_t *sizes)
{
    if (!is_open(p, out) || !has_channels_last(x) || axes != x->rank - 2)
        return;
    view images = *x;
    memcpy(images.shape + 1, sizes, (size_t)axes * sizeof *sizes);
    infer_shape_of(p, out, &images);
}

void want_spatial_shape(plan *p, const view *v, const view *model, int axes, const int64_t *sizes)
{
    if (refused(p))
        return;
    int64_t shape[VIEW_MAX_RANK];
    memcpy(shape, model->shape, sizeof shape);
    memcpy(shape + model->rank - axes, sizes, (size_t)axes * sizeof *sizes);
    want_shape(p, v, model->rank, shape);
}

void want_images(plan *p, const view *v, int axes)
{
    if (element_count_over(v, axes_from(v, v->rank - axes - 1)) == 0)
        plan_refuse(p, "%s is empty along another axis than the batch", describe(p, v));
}
