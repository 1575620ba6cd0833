#include "legacy/types/images.h"

#include <string.h>

static bool want_image(plan *p, const view *x, int lowest_rank, int highest_rank)
{
    want_dtype(p, x, FLOATS | INTEGRAL);
    want_rank(p, x, lowest_rank, highest_rank);
    return !refused(p);
}

/* The middle two of four items. */
static const int_list *inner_items(plan *p, const int_list *list, int_list *inner)
{
    if (!list)
        return NULL;
    want_count(p, list->name, list->count, 4, 4);
    if (refused(p))
        return list;
    *inner = (int_list){list->name, 2, list->items + 1};
    return inner;
}

windows argmax_windows(plan *p, const view *x, const int_list *kernel, const int_list *strides,
                       const int_list *pads, const int_list *dilation, bool ceil_mode)
{
    if (!want_image(p, x, 3, 4))
        return (windows){.axes = 2};
    int_list inner[4];
    return want_windows(p, x, 2, inner_items(p, kernel, &inner[0]),
                        inner_items(p, strides, &inner[1]), inner_items(p, pads, &inner[2]),
                        inner_items(p, dilation, &inner[3]), ceil_mode);
}

windows padded_windows(plan *p, const view *x, int axes, framed_windows frame)
{
    want_image(p, x, axes + 1, axes + 2);
    want_count(p, "pads", frame.pads->count, (int64_t)2 * axes, (int64_t)2 * axes);
    if (refused(p))
        return (windows){.axes = axes};
    /* torch-npu drops a window that starts past the input by padding less than nothing. Ceil mode
     * drops it here anyway. */
    int64_t pads[2 * MAX_SPATIAL_AXES];
    for (int i = 0; i < 2 * axes; i++) {
        const int64_t pad = frame.pads->items[i];
        pads[i] = frame.ceil_mode && i % 2 == 1 && pad < 0 ? 0 : pad;
    }
    frame.pads = &(int_list){"pads", frame.pads->count, pads};
    return want_framed_windows(p, view_with_rank(p, x, axes + 2), &frame);
}

static const view *shape_only(plan *p, const view *v)
{
    view *shape = view_edit(p, v);
    if (!shape)
        return v;
    shape->data = NULL;
    shape->source = NULL;
    return shape;
}

void max_pool_gradient(plan *p, const view *dy, const view *x, windows pool, const view *dx)
{
    want_pooled_shape(p, dy, x, &pool);
    const view *indices = temporary_like(p, DT_I64, dy);
    op_max_pool(p, x, pool, NULL, indices);
    op_max_pool_backward(p, dy, shape_only(p, x), indices, pool, dx);
}

const view *stated_input(plan *p, const view *dx, const int_list *shape)
{
    want_count(p, shape->name, shape->count, 3, 2 + MAX_SPATIAL_AXES);
    if (!refused(p))
        want_shape(p, dx, (int)shape->count, shape->items);
    return shape_only(p, dx);
}

void adaptive_mean(plan *p, const view *x, const int_list *sizes, const view *y)
{
    want_count(p, sizes->name, sizes->count, 2, 2);
    if (want_image(p, x, 3, 4))
        op_average_pool(p, x, want_adaptive_windows(p, x, 2, sizes), false, 0, y);
}

void adaptive_mean_gradient(plan *p, const view *dy, const int_list *shape, const view *dx)
{
    const view *x = stated_input(p, dx, shape);
    if (want_image(p, x, 3, 4) && want_image(p, dy, x->rank, x->rank))
        op_average_pool_backward(p, dy, x, want_windows_onto(p, x, 2, dy), false, 0, dx);
}

resizing bilinear(plan *p, bool align_corners, bool half_pixel_centers)
{
    if (align_corners == half_pixel_centers)
        plan_refuse(p, "aclshim needs exactly one of align_corners and half_pixel_centers");
    return (resizing){.mode = LINEAR, .axes = 2, .aligns_corners = align_corners};
}

void resize_forward(plan *p, const view *x, const int_list *sizes, resizing how, const view *y)
{
    want_count(p, sizes->name, sizes->count, how.axes, how.axes);
    if (want_image(p, x, how.axes + 2, how.axes + 2))
        op_upsample(p, x, sizes, how, y);
}

void resize_backward(plan *p, const view *dy, const int_list *sizes, resizing how, const view *dx)
{
    const int rank = how.axes + 2;
    want_image(p, dy, rank, rank);
    want_count(p, sizes->name, sizes->count, how.axes, rank);
    if (refused(p))
        return;
    int64_t shape[2 + MAX_SPATIAL_AXES] = {dy->shape[0], dy->shape[1]};
    memcpy(shape + 2, sizes->items + sizes->count - how.axes, (size_t)how.axes * sizeof *shape);
    op_upsample_backward(p, dy, &(int_list){dy->name, how.axes, dy->shape + 2},
                         &(int_list){sizes->name, rank, shape}, how, dx);
}

static resizing want_resizing(plan *p, named_resizing named)
{
    const bool is_cubic = want_choice(p, "mode", named.mode, "linear|cubic") == 1;
    resizing how = {.mode = is_cubic ? CUBIC : LINEAR, .axes = is_cubic ? 2 : 1};
    how.aligns_corners = want_choice(p, "coordinate_transformation_mode", named.coordinates,
                                     "half_pixel|align_corners") == 1;
    if (named.scales)
        want_count(p, "scales", named.scales->count, how.axes, how.axes);
    for (int axis = 0; named.scales && axis < how.axes && !refused(p); axis++)
        how.scales[axis] = named.scales->items[axis];
    return how;
}

static const view *without_height(plan *p, const view *v, const resizing *how)
{
    if (how->axes != 1 || v->rank != 4)
        return v;
    want_size(p, v, 2, 1);
    return view_select(p, v, 2, 0);
}

void resize_by_name(plan *p, const view *x, const int_list *sizes, named_resizing named,
                    const view *y)
{
    const resizing how = want_resizing(p, named);
    want_rank(p, x, 4, 4);
    resize_forward(p, without_height(p, x, &how), sizes, how, without_height(p, y, &how));
}

/* `v`, whose elements lie as [h, w, n, c], as [n, c, h, w]. */
static const view *from_hwnc(plan *p, const view *v)
{
    return view_permute(p, v, (int[]){2, 3, 0, 1});
}

void resize_by_name_backward(plan *p, const view *dy, const int_list *shape, named_resizing named,
                             const char *data_format, const view *dx)
{
    const resizing how = want_resizing(p, named);
    want_rank(p, dy, 4, 4);
    if (want_choice(p, "data_format", data_format, "NCHW|HWNC") == 0) {
        resize_backward(p, without_height(p, dy, &how), shape, how, without_height(p, dx, &how));
        return;
    }
    /* torch-npu describes this output with its channels first all the same. */
    want_rank(p, stated_input(p, dx, shape), 4, 4);
    if (refused(p))
        return;
    const int64_t *size = dx->shape;
    const view *turned = reshaped_output(p, dx, 4, (int64_t[]){size[2], size[3], size[0], size[1]});
    resize_backward(p, from_hwnc(p, dy), shape, how, from_hwnc(p, turned));
    copy_reshaped(p, turned, dx);
}
