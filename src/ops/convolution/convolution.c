#include "ops/convolution/convolution.h"

#include <acl/acl_base.h>

#include "ops/convolution/sliding.h"
#include "ops/formats/labels.h"
#include "ops/reduce/reduce.h"

/* A tensor with its channels as axis 1. Its label must agree with the input's on where they are. */
static const view *channels_first(plan *p, const view *v, const view *input)
{
    if (!v)
        return NULL;
    want_rank(p, v, input->rank, input->rank);
    if (has_channels_last(v) != has_channels_last(input)) {
        plan_refuse(p, "%s has format %d, but %s has format %d", describe(p, v), v->format,
                    describe(p, input), input->format);
    }
    return has_channels_last(v) ? view_move_axis(p, v, v->rank - 1, 1) : v;
}

/* Writes the output's shape. All three have their channels as axis 1. */
static sliding want_result_shape(plan *p, const view *input, const view *weight,
                                 const convolution_settings *settings,
                                 int64_t shape[2 + SLIDING_AXES])
{
    int64_t groups = settings->groups;
    if (refused(p))
        return (sliding){0};
    int axes = input->rank - 2;
    sliding slide = want_sliding(p, axes, input->shape + 2, weight->shape + 2, settings);
    int64_t features = weight->shape[0];
    int64_t channels; /* of the image */
    if (__builtin_mul_overflow(weight->shape[1], groups, &channels) || features % groups != 0 ||
        input->shape[1] != (settings->transposed ? features : channels)) {
        plan_refuse(p, "with groups %" PRId64 ", %s does not suit the channels of %s", groups,
                    describe(p, weight), describe(p, input));
    }
    shape[0] = input->shape[0];
    shape[1] = settings->transposed ? channels : features;
    const int64_t *sizes = settings->transposed ? slide.image : slide.positions;
    for (int axis = 0; axis < axes; axis++)
        shape[2 + axis] = sizes[SLIDING_AXES - axes + axis];
    return slide;
}

convolution want_convolution(plan *p, const view *input, const view *weight,
                             const convolution_settings *settings, const view *output)
{
    int64_t shape[2 + SLIDING_AXES] = {0};
    weight = channels_first(p, weight, input);
    const view *turned = channels_first(p, input, input);
    sliding slide = want_result_shape(p, turned, weight, settings, shape);
    if (has_channels_last(input))
        infer_shape(p, output, 5, (int64_t[]){shape[0], shape[2], shape[3], shape[4], shape[1]});
    infer_shape(p, output, input->rank, shape);
    output = channels_first(p, output, input);
    want_shape(p, output, input->rank, shape);
    return (convolution){.slide = slide,
                         .groups = settings->groups,
                         .image = settings->transposed ? output : turned,
                         .weight = weight,
                         .features = settings->transposed ? turned : output};
}

/* A 910B runs a transposed convolution as a plain one, whose padding has a byte. */
static void want_implied_padding(plan *p, const sliding *slide, int axes)
{
    for (int at = 1; at < SLIDING_AXES && !refused(p); at++) {
        int64_t implied = (slide->kernel[at] - 1) * slide->dilation[at] - slide->before[at];
        if (implied > UINT8_MAX || (axes == SLIDING_AXES && implied < 0)) {
            plan_refuse(p,
                        "(kernel - 1) * dilation - padding is %" PRId64
                        ", but transposed it must be at most 255, and in 3-D not negative",
                        implied);
        }
    }
}

void op_convolution(plan *p, const view *input, const view *weight, const view *bias,
                    convolution_settings settings, const view *output)
{
    convolution terms = want_convolution(p, input, weight, &settings, output);
    bias = if_given(bias);
    bool only_bias = !settings.transposed && size_at(terms.image, 1) == 0;
    if (is_given(output) && !only_bias)
        want_nonempty(p, input);
    if (settings.transposed && is_given(input) && is_given(weight))
        want_implied_padding(p, &terms.slide, input->rank - 2);
    want_shape(p, bias, 1,
               (int64_t[]){size_at(settings.transposed ? terms.image : terms.features, 1)});
    if (input->rank == 5 && is_given(input) && is_given(weight)) {
        dtype type = settings.in_half ? DT_F16 : dtype_promote(input->dtype, weight->dtype);
        if (settings.transposed)
            want_spreadable_windows(p, &terms.slide);
        else
            want_loadable_windows(p, &terms.slide,
                                  bias && !settings.in_half ? dtype_promote(type, bias->dtype)
                                                            : type);
    }
    if (refused(p))
        return;
    terms.weight = in_half_if(p, terms.weight, settings.in_half);
    bias = in_half_if(p, bias, settings.in_half);
    if (settings.transposed) {
        terms.features = in_half_if(p, terms.features, settings.in_half);
        convolve_into_image(p, &terms, bias);
    } else {
        terms.image = in_half_if(p, terms.image, settings.in_half);
        convolve_into_features(p, &terms, bias);
    }
    round_to_half_if(p, output, settings.in_half);
}

/* An output that the mask switches off is left alone, and may be null. */
static const view *wanted_gradient(plan *p, const bool_list *mask, int which, const view *gradient,
                                   const char *name)
{
    if (mask->items[which]) {
        want_given(p, gradient, name);
        return gradient;
    }
    leave_untouched(p, gradient);
    return NULL;
}

static void sum_over_positions(plan *p, const view *grad_output, const view *grad_bias)
{
    axis_set axes = axes_from(grad_output, 0) & ~AXIS(1);
    op_sum(p, grad_output, axes, want_reduced(p, grad_bias, grad_output, axes, false));
}

/* A 910B looks at the sizes only if a tensor is empty. */
static void want_bias_sizes(plan *p, const int_list *sizes, const view *grad_output)
{
    int64_t channels = size_at(grad_output, 1);
    if (!sizes || sizes->count != 1 || sizes->items[0] != channels)
        plan_refuse(p, "with an empty operand, biasSizes must be [%" PRId64 "]", channels);
}

static void want_grouped_3d_gradient(plan *p, const convolution *terms, bool in_half,
                                     const view *grad_weight)
{
    dtype type = terms->weight->dtype;
    bool are_halves =
        dtype_in(type, HALVES) && terms->image->dtype == type && terms->features->dtype == type;
    if (grad_weight->dtype == DT_F32 && (in_half || are_halves)) {
        plan_refuse(p, "gradWeight is float32, which a 910B cannot give for a grouped 3-D "
                       "convolution of 16-bit operands or with cubeMathType 2");
    }
}

static void want_backward_settings(plan *p, const convolution_settings *settings, int axes)
{
    const int_list *extra = settings->output_padding;
    if (axes == 1)
        want_count(p, "padding", settings->padding->count, 1, 1);
    for (int64_t i = 0; extra && i < extra->count && !refused(p); i++) {
        if (!settings->transposed)
            want_range(p, "unless transposed, an item of outputPadding", extra->items[i], 0, 0);
        else if (axes == SLIDING_AXES)
            want_range(p, "in 3-D, an item of outputPadding", extra->items[i], 0,
                       settings->stride->items[i] - 1);
    }
}

/* A 910B takes four items of outputPadding in 2-D, and goes by the gradient's shape. */
static const int_list *implied_output_padding(plan *p, const view *grad_output, const view *input,
                                              const view *weight, convolution_settings settings)
{
    for (int i = 0; i < 4; i++)
        want_range(p, "an item of outputPadding", settings.output_padding->items[i], 0, INT32_MAX);
    want_rank(p, weight, 4, 4);
    want_rank(p, grad_output, 4, 4);
    int64_t *extra = plan_allocate(p, 2, sizeof *extra);
    int_list *implied = plan_allocate(p, 1, sizeof *implied);
    if (refused(p))
        return settings.output_padding;
    extra[0] = extra[1] = 0;
    *implied = (int_list){"outputPadding", 2, extra};
    settings.output_padding = implied;
    sliding slide = want_sliding(p, 2, input->shape + 2, weight->shape + 2, &settings);
    for (int axis = 0; axis < 2; axis++)
        extra[axis] = grad_output->shape[2 + axis] - slide.image[1 + axis];
    return implied;
}

void op_convolution_backward(plan *p, const view *grad_output, const view *input,
                             const view *weight, const int_list *bias_sizes,
                             convolution_settings settings, const bool_list *output_mask,
                             const view *grad_input, const view *grad_weight, const view *grad_bias)
{
    if (settings.transposed && input->rank == 4 && settings.output_padding->count == 4)
        settings.output_padding = implied_output_padding(p, grad_output, input, weight, settings);
    convolution terms = want_convolution(p, input, weight, &settings, grad_output);
    if (refused(p))
        return;
    grad_input = wanted_gradient(p, output_mask, 0, grad_input, "gradInput");
    grad_weight = wanted_gradient(p, output_mask, 1, grad_weight, "gradWeight");
    grad_bias = wanted_gradient(p, output_mask, 2, grad_bias, "gradBias");
    want_same_shape(p, grad_input, input);
    want_same_shape(p, grad_weight, weight);
    infer_dtype(p, grad_input, input->dtype);
    infer_dtype(p, grad_weight, weight->dtype);
    infer_dtype(p, grad_bias, grad_output->dtype);
    want_backward_settings(p, &settings, input->rank - 2);
    if (grad_bias && !(is_given(input) && is_given(weight) && is_given(grad_output)))
        want_bias_sizes(p, bias_sizes, grad_output);
    if (is_given(grad_weight) && is_given(input) && input->rank == 5 && terms.groups > 1 &&
        !settings.transposed)
        want_grouped_3d_gradient(p, &terms, settings.in_half, grad_weight);
    if (input->rank == 5 && is_given(grad_input) && is_given(weight) && !settings.transposed)
        want_spreadable_windows(p, &terms.slide);
    if (input->rank == 5 && is_given(grad_weight) && is_given(input) && !settings.transposed)
        want_correlatable_windows(p, &terms.slide);
    if (refused(p))
        return;
    if (!grad_input)
        leave_untouched(p, weight);
    if (!grad_weight)
        leave_untouched(p, input);
    const view *grad = in_half_if(p, grad_output, settings.in_half);
    input = in_half_if(p, input, settings.in_half && grad_weight);
    terms.image = settings.transposed ? grad : input;
    terms.features = settings.transposed ? input : grad;
    terms.weight = in_half_if(p, weight, settings.in_half && grad_input);
    convolution backward = terms;
    if (grad_input && settings.transposed) {
        backward.features = grad_input;
        convolve_into_features(p, &backward, NULL);
    } else if (grad_input) {
        backward.image = grad_input;
        convolve_into_image(p, &backward, NULL);
    }
    terms.weight = grad_weight;
    if (grad_weight)
        convolve_into_weight(p, &terms);
    if (grad_bias)
        sum_over_positions(p, grad_output, grad_bias);
    round_to_half_if(p, grad_input, settings.in_half);
}

void op_depthwise_convolution(plan *p, const view *self, const view *weight,
                              const int_list *kernel_size, const view *bias,
                              convolution_settings settings, const view *out)
{
    for (int axis = 0; axis < 2; axis++)
        want_size(p, weight, 2 + axis, kernel_size->items[axis]);
    settings.groups = size_at(self, 1);
    want_range(p, "the number of channels", settings.groups, 1, INT32_MAX);
    op_convolution(p, self, weight, bias, settings, out);
}

static const view *time_last(plan *p, const view *v)
{
    return view_move_axis(p, v, 0, 2);
}

static const view *reversed(plan *p, const view *weight)
{
    return view_transpose(p, weight, 0, 2);
}

static convolution_settings tbc_settings(const int_list *padding, bool in_half)
{
    static const int64_t one = 1;
    static const int_list ones = {"stride", 1, &one};
    return (convolution_settings){
        .stride = &ones, .padding = padding, .dilation = &ones, .groups = 1, .in_half = in_half};
}

void op_convolution_tbc(plan *p, const view *self, const view *weight, const view *bias,
                        int64_t pad, bool in_half, const view *output)
{
    const int_list padding = {"pad", 1, &pad};
    const convolution_settings settings = tbc_settings(&padding, in_half);
    int64_t shape[2 + SLIDING_AXES] = {0};
    self = time_last(p, self);
    weight = reversed(p, weight);
    want_result_shape(p, self, weight, &settings, shape);
    want_shape(p, output, 3, (int64_t[]){shape[2], shape[0], shape[1]});
    op_convolution(p, self, weight, bias, settings, time_last(p, output));
}

void op_convolution_tbc_backward(plan *p, const view *grad_output, const view *input,
                                 const view *weight, const view *bias, int64_t pad, bool in_half,
                                 const view *grad_input, const view *grad_weight,
                                 const view *grad_bias)
{
    const bool_list all = {"outputMask", 3, (const bool[]){true, true, true}};
    want_same_shape(p, grad_input, input);
    want_same_shape(p, grad_weight, weight);
    want_same_shape(p, grad_bias, bias);
    leave_untouched(p, bias);
    op_convolution_backward(p, time_last(p, grad_output), time_last(p, input), reversed(p, weight),
                            &(int_list){"bias", bias->rank, bias->shape},
                            tbc_settings(&(int_list){"pad", 1, &pad}, in_half), &all,
                            time_last(p, grad_input), reversed(p, grad_weight), grad_bias);
}
