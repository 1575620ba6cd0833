#include "ops/convolution/sliding.h"

static void want_items(plan *p, const int_list *list, int axes, bool in_pairs)
{
    if (!(in_pairs && list->count == (int64_t)2 * axes))
        want_count(p, list->name, list->count, axes, axes);
}

/* The output's size along one axis. */
static int64_t want_result_size(plan *p, const sliding *slide, int at, int64_t input,
                                bool transposed, int64_t extra)
{
    __int128 span = ((__int128)slide->kernel[at] - 1) * slide->dilation[at] + 1;
    int64_t padding = slide->before[at] + slide->after[at];
    __int128 size = (__int128)(input - 1) * slide->stride[at] + span + extra - padding;
    if (!transposed)
        size = input + padding < span ? 0 : (input + padding - span) / slide->stride[at] + 1;
    if (slide->kernel[at] < 1 || size < 1 || size > (int64_t)1 << TENSOR_MAX_ELEMENTS_LOG2) {
        plan_refuse(p,
                    "an input of size %" PRId64 " with padding %" PRId64
                    " and a kernel of size %" PRId64 " with dilation %" PRId64 " give no output",
                    input, padding, slide->kernel[at], slide->dilation[at]);
    }
    if (extra >= slide->stride[at] && extra >= slide->dilation[at]) {
        plan_refuse(p, "outputPadding holds %" PRId64 ", but must be below stride or dilation",
                    extra);
    }
    return refused(p) ? 1 : (int64_t)size;
}

sliding want_sliding(plan *p, int axes, const int64_t *input, const int64_t *kernel,
                     const convolution_settings *settings)
{
    sliding slide = {.image = {1, 1, 1},
                     .positions = {1, 1, 1},
                     .kernel = {1, 1, 1},
                     .stride = {1, 1, 1},
                     .dilation = {1, 1, 1}};
    const int_list *padding = settings->padding;
    bool transposed = settings->transposed;
    want_items(p, settings->stride, axes, false);
    want_items(p, settings->dilation, axes, false);
    want_items(p, padding, axes, axes == 2 || (axes == 1 && !transposed));
    if (transposed)
        want_items(p, settings->output_padding, axes, false);
    for (int axis = 0; axis < axes && !refused(p); axis++) {
        int at = SLIDING_AXES - axes + axis;
        bool has_pairs = padding->count > axes;
        slide.kernel[at] = kernel[axis];
        slide.stride[at] = settings->stride->items[axis];
        slide.dilation[at] = settings->dilation->items[axis];
        slide.before[at] = padding->items[has_pairs ? 2 * axis : axis];
        slide.after[at] = padding->items[has_pairs ? 2 * axis + 1 : axis];
        int64_t extra = transposed ? settings->output_padding->items[axis] : 0;
        want_range(p, "an item of outputPadding", extra, 0, INT32_MAX);
        int64_t result = want_result_size(p, &slide, at, input[axis], transposed, extra);
        slide.image[at] = transposed ? result : input[axis];
        slide.positions[at] = transposed ? input[axis] : result;
    }
    return slide;
}

static void want_tiled(plan *p, const char *what, int64_t value, int64_t highest)
{
    if (value > highest) {
        plan_refuse_as(p, ACLNN_ERR_INNER_TILING_ERROR,
                       "%s is %" PRId64 ", but in 3-D a 910B takes at most %" PRId64, what, value,
                       highest);
    }
}

void want_loadable_windows(plan *p, const sliding *slide, dtype type)
{
    for (int at = 1; at < SLIDING_AXES; at++) {
        want_tiled(p, "the stride along the height or width", slide->stride[at], 63);
        want_tiled(p, "the padding along the height or width", slide->before[at], 255);
        want_tiled(p, "the dilation along the height or width", slide->dilation[at], 255);
        want_tiled(p, "the kernel's height or width", slide->kernel[at], 511);
    }
    if (!refused(p)) {
        want_tiled(p, "the kernel's height times its width", slide->kernel[1] * slide->kernel[2],
                   UINT16_MAX / (32 / dtype_size(type)));
    }
}

void want_spreadable_windows(plan *p, const sliding *slide)
{
    for (int at = 0; at < SLIDING_AXES; at++) {
        want_tiled(p, "a dilation", slide->dilation[at], 255);
        if (at > 0)
            want_tiled(p, "the kernel's height or width", slide->kernel[at], 511);
    }
}

void want_correlatable_windows(plan *p, const sliding *slide)
{
    for (int at = 0; at < SLIDING_AXES; at++) {
        want_tiled(p, "a dilation", slide->dilation[at], 255);
        if (at > 0)
            want_tiled(p, "the padding along the height or width", slide->before[at], 255);
    }
}
