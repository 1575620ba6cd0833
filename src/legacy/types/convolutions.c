#include "legacy/types/convolutions.h"

/* Copies the items of the spatial axes. */
static int_list spatial_items(plan *p, const int_list *list, int axes, int64_t *items)
{
    if (!list)
        return (int_list){"dilations", axes, items};
    want_count(p, list->name, list->count, axes + 2, axes + 2);
    for (int axis = 0; axis < axes + 2 && !refused(p); axis++) {
        want_range(p, list->name, list->items[axis], 1, axis < 2 ? 1 : INT32_MAX);
        if (axis >= 2)
            items[axis - 2] = list->items[axis];
    }
    return (int_list){list->name, axes, items};
}

static convolution want_terms(plan *p, filtering how, const view *image, const view *filter,
                              const view *features)
{
    const int_list strides = spatial_items(p, how.strides, how.axes, (int64_t[SLIDING_AXES]){0});
    const int_list dilations = spatial_items(p, how.dilations, how.axes, (int64_t[]){1, 1, 1});
    want_rank(p, image, how.axes + 2, how.axes + 2);
    want_dtype(p, image, HALVES | ONLY(DT_F32));
    want_dtype(p, filter, HALVES | ONLY(DT_F32));
    want_dtype(p, features, HALVES | ONLY(DT_F32));
    want_range(p, "groups", how.groups, 1, INT32_MAX);
    want_count(p, "pads", how.pads->count, (int64_t)2 * how.axes, (int64_t)2 * how.axes);
    int64_t before[SLIDING_AXES] = {0};
    for (int64_t i = 0; i < how.pads->count && !refused(p); i++) {
        const int64_t pad = how.pads->items[i];
        want_range(p, "pads", pad, 0, INT32_MAX);
        if (i % 2 == 0)
            before[i / 2] = pad;
        else if (how.axes == SLIDING_AXES && pad != before[i / 2])
            plan_refuse(p, "unequal pads on one axis are not implemented in aclshim for 3-D");
    }
    if (refused(p))
        return (convolution){0};
    const int_list even = {"pads", SLIDING_AXES, before};
    const convolution_settings settings = {.stride = &strides,
                                           .padding = how.axes == SLIDING_AXES ? &even : how.pads,
                                           .dilation = &dilations,
                                           .groups = how.groups};
    return want_convolution(p, image, filter, &settings, features);
}

static void want_stated_shape(plan *p, const view *v, const int_list *shape, int axes)
{
    want_count(p, shape->name, shape->count, axes + 2, axes + 2);
    if (!refused(p))
        want_shape(p, v, axes + 2, shape->items);
}

void filter_image(plan *p, filtering how, const view *image, const view *filter, const view *bias,
                  const view *features)
{
    const convolution terms = want_terms(p, how, image, filter, features);
    want_shape(p, bias, 1, (int64_t[]){size_at(features, 1)});
    if (!refused(p))
        convolve_into_features(p, &terms, bias);
}

void spread_features(plan *p, filtering how, const int_list *shape, const view *features,
                     const view *filter, const view *bias, const view *image)
{
    want_stated_shape(p, image, shape, how.axes);
    const convolution terms = want_terms(p, how, image, filter, features);
    want_shape(p, bias, 1, (int64_t[]){size_at(image, 1)});
    if (!refused(p))
        convolve_into_image(p, &terms, bias);
}

void correlate(plan *p, filtering how, const view *image, const view *features,
               const int_list *shape, const view *filter)
{
    want_stated_shape(p, filter, shape, how.axes);
    const convolution terms = want_terms(p, how, image, filter, features);
    if (!refused(p))
        convolve_into_weight(p, &terms);
}

static void want_each_from(plan *p, const int_list *list, int64_t lowest)
{
    for (int64_t i = 0; i < list->count; i++)
        want_range(p, list->name, list->items[i], lowest, INT32_MAX);
}

static bool want_patch_settings(plan *p, const view *x, const int_list *kernel,
                                const convolution_settings *how)
{
    want_dtype(p, x, HALVES | ONLY(DT_F32));
    want_rank(p, x, 4, 4);
    want_count(p, kernel->name, kernel->count, 2, 2);
    want_each_from(p, kernel, 1);
    want_each_from(p, how->stride, 1);
    want_each_from(p, how->dilation, 1);
    want_each_from(p, how->padding, 0);
    return !refused(p);
}

void patches_of_image(plan *p, const view *image, const int_list *kernel, convolution_settings how,
                      const view *patches)
{
    if (want_patch_settings(p, image, kernel, &how))
        op_im2col(p, image, kernel, how, patches);
}

void image_of_patches(plan *p, const view *patches, const int_list *size, const int_list *kernel,
                      convolution_settings how, const view *image)
{
    want_count(p, size->name, size->count, 2, 2);
    if (!want_patch_settings(p, patches, kernel, &how))
        return;
    const int64_t *shape = patches->shape;
    patches = reshaped_input(p, patches, 3, (int64_t[]){shape[0], shape[1] * shape[2], shape[3]});
    op_col2im(p, patches, size, kernel, how, image);
}

const view *depthwise(plan *p, const view *filter)
{
    want_rank(p, filter, 4, 4);
    want_size(p, filter, 0, 1);
    return view_transpose(p, filter, 0, 1);
}
