#include "ops/convolution/convolution.h"

#include <acl/acl_base.h>

#include "ops/convolution/passes.h"
#include "ops/convolution/sliding.h"
#include "ops/reduce/reduce.h"

static bool has_channels_last(const view *v)
{
    return v->format == ACL_FORMAT_NDHWC && v->rank == 5;
}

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

static convolution want_convolution(plan *p, const view *input, const view *weight,
                                    const convolution_settings *settings, const view *output)
{
    want_rank(p, input, 3, 2 + SLIDING_AXES);
    weight = channels_first(p, weight, input);
    output = channels_first(p, output, input);
    input = channels_first(p, input, input);
    want_range(p, "groups", settings->groups, 1, INT32_MAX);
    convolution terms = {.groups = settings->groups,
                         .image = settings->transposed ? output : input,
                         .weight = weight,
                         .features = settings->transposed ? input : output};
    if (refused(p))
        return terms;
    int axes = input->rank - 2;
    terms.slide = want_sliding(p, axes, input->shape + 2, weight->shape + 2, settings);
    int64_t channels = size_at(terms.image, 1);
    if (weight->shape[0] % terms.groups != 0 || channels % terms.groups != 0 ||
        channels / terms.groups != weight->shape[1]) {
        plan_refuse(p, "with groups %" PRId64 ", %s does not suit the channels of %s", terms.groups,
                    describe(p, weight), describe(p, terms.image));
    }
    want_size(p, terms.features, 1, weight->shape[0]);
    int64_t shape[2 + SLIDING_AXES] = {input->shape[0], output->shape[1]};
    const int64_t *sizes = settings->transposed ? terms.slide.image : terms.slide.positions;
    for (int axis = 0; axis < axes; axis++)
        shape[2 + axis] = sizes[SLIDING_AXES - axes + axis];
    want_shape(p, output, output->rank, shape);
    return terms;
}

void op_convolution(plan *p, const view *input, const view *weight, const view *bias,
                    convolution_settings settings, const view *output)
{
    convolution terms = want_convolution(p, input, weight, &settings, output);
    bias = is_given(bias) ? bias : NULL;
    bool only_bias = !settings.transposed && size_at(terms.image, 1) == 0;
    if (is_given(output) && !only_bias)
        want_nonempty(p, input);
    want_shape(p, bias, 1,
               (int64_t[]){size_at(settings.transposed ? terms.image : terms.features, 1)});
    if (refused(p))
        return;
    if (settings.transposed)
        convolve_into_image(p, &terms, bias);
    else
        convolve_into_features(p, &terms, bias);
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

void op_convolution_backward(plan *p, const view *grad_output, const view *input,
                             const view *weight, convolution_settings settings,
                             const bool_list *output_mask, const view *grad_input,
                             const view *grad_weight, const view *grad_bias)
{
    convolution terms = want_convolution(p, input, weight, &settings, grad_output);
    want_count(p, output_mask->name, output_mask->count, 3, 3);
    if (refused(p))
        return;
    grad_input = wanted_gradient(p, output_mask, 0, grad_input, "gradInput");
    grad_weight = wanted_gradient(p, output_mask, 1, grad_weight, "gradWeight");
    grad_bias = wanted_gradient(p, output_mask, 2, grad_bias, "gradBias");
    want_same_shape(p, grad_input, input);
    want_same_shape(p, grad_weight, weight);
    if (refused(p))
        return;
    if (!grad_input)
        leave_untouched(p, weight);
    if (!grad_weight)
        leave_untouched(p, input);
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
        sum_over_positions(p, settings.transposed ? terms.image : terms.features, grad_bias);
}

void op_depthwise_convolution(plan *p, const view *self, const view *weight,
                              const int_list *kernel_size, const view *bias,
                              convolution_settings settings, const view *out)
{
    want_rank(p, self, 4, 4);
    want_rank(p, weight, 4, 4);
    want_count(p, kernel_size->name, kernel_size->count, 2, 2);
    for (int axis = 0; axis < 2 && !refused(p); axis++)
        want_size(p, weight, 2 + axis, kernel_size->items[axis]);
    settings.groups = size_at(self, 1);
    op_convolution(p, self, weight, bias, settings, out);
}

static const view *time_last(plan *p, const view *v)
{
    want_rank(p, v, 3, 3);
    return view_move_axis(p, v, 0, 2);
}

static const view *reversed(plan *p, const view *weight)
{
    want_rank(p, weight, 3, 3);
    return view_transpose(p, weight, 0, 2);
}

static convolution_settings tbc_settings(const int_list *padding)
{
    static const int64_t one = 1;
    static const int_list ones = {"stride", 1, &one};
    return (convolution_settings){
        .stride = &ones, .padding = padding, .dilation = &ones, .groups = 1};
}

void op_convolution_tbc(plan *p, const view *self, const view *weight, const view *bias,
                        int64_t pad, const view *output)
{
    op_convolution(p, time_last(p, self), reversed(p, weight), bias,
                   tbc_settings(&(int_list){"pad", 1, &pad}), time_last(p, output));
}

void op_convolution_tbc_backward(plan *p, const view *grad_output, const view *input,
                                 const view *weight, const view *bias, int64_t pad,
                                 const view *grad_input, const view *grad_weight,
                                 const view *grad_bias)
{
    const bool_list all = {"outputMask", 3, (const bool[]){true, true, true}};
    want_same_shape(p, grad_bias, bias);
    leave_untouched(p, bias);
    op_convolution_backward(p, time_last(p, grad_output), time_last(p, input), reversed(p, weight),
                            tbc_settings(&(int_list){"pad", 1, &pad}), &all,
                            time_last(p, grad_input), reversed(p, grad_weight), grad_bias);
}
