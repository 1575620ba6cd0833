#include "ops/convolution/quantised.h"

#include <acl/acl_base.h>

#include "formulas/arithmetic.h"
#include "ops/convolution/passes.h"
#include "ops/convolution/sliding.h"
#include "ops/formats/blocking.h"
#include "ops/primitives/ignored.h"

static const view *unpacked_weight(plan *p, const view *weight)
{
    const view *plain = temporary_like(p, DT_I8, weight);
    const bound_tensor *given = weight->source;
    blocking found;
    if (!find_blocking(p, find_format_pair(ACL_FORMAT_NCDHW, ACL_FRACTAL_Z_3D), plain,
                       full_width(8), &found))
        return plain;
    if (weight->format != ACL_FRACTAL_Z_3D || given->storage_rank != found.storage_rank ||
        memcmp(given->storage_shape, found.storage_shape,
               (size_t)found.storage_rank * sizeof(int64_t)) != 0) {
        plan_refuse(p, "%s is %s with the storage shape %s, but must be FRACTAL_Z_3D with %s",
                    describe(p, weight), format_name(p, weight->format),
                    shape_text(p, given->storage_rank, given->storage_shape),
                    shape_text(p, found.storage_rank, found.storage_shape));
        return plain;
    }
    touch_packed(p, weight, found.elements);
    if (computing(p))
        blocked_unpack(plain->data, weight->data, &found.layout);
    return plain;
}

static const view *for_each_channel(plan *p, const view *values, int64_t channels)
{
    want_shape(p, values, 1, &channels);
    return reshaped_input(p, values, 4, (int64_t[]){channels, 1, 1, 1});
}

void op_quantised_convolution(plan *p, const quantised_convolution_arguments *call, bool is_packed)
{
    const view *input = call->input;
    const view *weight = is_packed ? unpacked_weight(p, call->weight) : call->weight;
    int64_t features = size_at(weight, 0);
    sliding slide = want_sliding(p, SLIDING_AXES, input->shape + 2, weight->shape + 2,
                                 &(convolution_settings){.stride = call->stride,
                                                         .padding = call->padding,
                                                         .dilation = call->dilation});
    want_size(p, call->weight, 1, size_at(input, 1));
    want_shape(p, call->output, 5,
               (int64_t[]){size_at(input, 0), features, slide.positions[0], slide.positions[1],
                           slide.positions[2]});
    if (call->bias->dtype != DT_F32)
        want_same_dtype(p, call->output, call->bias);
    want_loadable_windows(p, &slide, DT_I8);
    const view *scale = for_each_channel(p, call->scale, features);
    const view *bias = for_each_channel(p, call->bias, features);
    if (call->offsetx != 0 || call->transposed)
        warn_ignored(p, "offsetx or transposed is set, but a 910B takes no notice of either");
    if (!computing(p))
        return;
    const convolution terms = {slide, 1, dense_input(p, input, DT_F32),
                               dense_input(p, weight, DT_F32),
                               temporary_like(p, DT_F32, call->output)};
    if (computing(p))
        convolve_into_features(p, &terms, NULL);
    map_as(p, &formula_affine, DT_F32, call->output, terms.features, scale, bias);
}
