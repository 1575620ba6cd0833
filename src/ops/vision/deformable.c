#include "ops/vision/deformable.h"

#include "ops/convolution/passes.h"
#include "ops/convolution/sliding.h"
#include "ops/vision/bilinear.h"

/* ---- Convolution: each window's samples become a tile, which a plain one then steps over ---- */

enum {
    MAX_TAPS = 2048,
    MAX_FILTER_ELEMENTS = 65535,
    HIGH = 1, /* of the sliding axes */
    WIDE = 2,
};

/* Dense float32. The image and the tiles have their channels last. */
typedef struct tiling {
    sliding slide;
    int64_t groups;
    const view *image;
    const view *offset;
    const view *tiles;
} tiling;

static void sample_tile_rows(void *context, int64_t begin, int64_t end)
{
    const tiling *job = context;
    const sliding *slide = &job->slide;
    const int64_t *kernel = slide->kernel;
    int64_t channels = job->image->shape[3];
    int64_t share = channels / job->groups;
    int64_t plane = volume_of(slide->positions);
    int64_t third = job->groups * volume_of(kernel) * plane;
    for (int64_t at = begin * job->tiles->shape[2]; at < end * job->tiles->shape[2]; at++) {
        int64_t column = at % job->tiles->shape[2];
        int64_t row = at / job->tiles->shape[2] % job->tiles->shape[1];
        int64_t sample = at / job->tiles->shape[2] / job->tiles->shape[1];
        int64_t y = row / kernel[HIGH] * slide->stride[HIGH] - slide->before[HIGH] +
                    row % kernel[HIGH] * slide->dilation[HIGH];
        int64_t x = column / kernel[WIDE] * slide->stride[WIDE] - slide->before[WIDE] +
                    column % kernel[WIDE] * slide->dilation[WIDE];
        int64_t tap = row % kernel[HIGH] * kernel[WIDE] + column % kernel[WIDE];
        const float *image = (const float *)job->image->data + sample * job->image->strides[0];
        const float *offset = (const float *)job->offset->data + sample * 3 * third + tap * plane +
                              row / kernel[HIGH] * slide->positions[WIDE] + column / kernel[WIDE];
        for (int64_t first = 0; first < channels; first += share, offset += third / job->groups) {
            bilinear_corner corners[4];
            int count = bilinear_corners((double)y + offset[third], (double)x + offset[0],
                                         slide->image[HIGH], slide->image[WIDE], corners);
            for (int i = 0; i < count; i++) {
                add_channels((float *)job->tiles->data + at * channels + first,
                             image + corners[i].pixel * channels + first,
                             corners[i].weight * offset[2 * third], share);
            }
        }
    }
}

/* The last two of four items, after those of the batch and the channels. */
static int_list spatial_items(plan *p, const int_list *list)
{
    for (int axis = 0; axis < 2; axis++)
        want_range(p, plan_text(p, "%s[%d]", list->name, axis), list->items[axis], 1, 1);
    return (int_list){list->name, 2, list->items + 2};
}

static sliding want_deformable_shapes(plan *p, const deformable_convolution_arguments *call)
{
    const int_list stride = spatial_items(p, call->stride);
    const int_list dilation = spatial_items(p, call->dilation);
    const int64_t *kernel = call->kernel_size->items;
    const int64_t *image = call->x->shape;
    int64_t features = size_at(call->weight, 0);
    int64_t taps = kernel[0] * kernel[1];
    sliding slide =
        want_sliding(p, 2, image + 2, kernel,
                     &(convolution_settings){
                         .stride = &stride, .padding = call->padding, .dilation = &dilation});
    if (image[1] % call->groups || features % call->groups || image[1] % call->deformable_groups) {
        plan_refuse(p,
                    "groups is %" PRId64 " and deformableGroups %" PRId64
                    ", which do not divide the channels of %s and %s",
                    call->groups, call->deformable_groups, describe(p, call->x),
                    describe(p, call->weight));
    }
    want_range(p, "the kernel's height times its width", taps, 1, MAX_TAPS);
    want_range(p, "the size of one filter", element_count_over(call->weight, AXIS(4) - 2), 0,
               MAX_FILTER_ELEMENTS);
    want_range(p, "the number of pixels", element_count_over(call->x, AXIS(2) | AXIS(3)), 0,
               INT32_MAX);
    int64_t high = slide.positions[HIGH];
    int64_t wide = slide.positions[WIDE];
    want_shape(p, call->weight, 4,
               (int64_t[]){features, image[1] / call->groups, kernel[0], kernel[1]});
    want_shape(p, call->offset, 4,
               (int64_t[]){image[0], 3 * call->deformable_groups * taps, high, wide});
    want_shape(p, call->bias, 1, &features);
    want_shape(p, call->out, 4, (int64_t[]){image[0], features, high, wide});
    want_shape(p, call->deform_out, 4,
               (int64_t[]){image[0], image[1], high * kernel[0], wide * kernel[1]});
    return slide;
}

void op_deformable_convolution(plan *p, const deformable_convolution_arguments *call)
{
    tiling job = {.slide = want_deformable_shapes(p, call), .groups = call->deformable_groups};
    if (!computing(p) || !is_given(call->x))
        return;
    const int64_t *kernel = call->kernel_size->items;
    const int64_t shape[] = {call->x->shape[0], job.slide.positions[HIGH] * kernel[0],
                             job.slide.positions[WIDE] * kernel[1], call->x->shape[1]};
    job.image = dense_input(p, view_move_axis(p, call->x, 1, 3), DT_F32);
    job.offset = dense_input(p, call->offset, DT_F32);
    job.tiles = temporary(p, DT_F32, 4, shape);
    op_fill(p, 0, job.tiles);
    if (computing(p))
        parallel_for(shape[0] * shape[1], parallel_grain(shape[2] * shape[3]), sample_tile_rows,
                     &job);
    const convolution terms = {
        .slide = {.image = {1, shape[1], shape[2]},
                  .positions = {1, shape[1] / kernel[0], shape[2] / kernel[1]},
                  .kernel = {1, kernel[0], kernel[1]},
                  .stride = {1, kernel[0], kernel[1]},
                  .dilation = {1, 1, 1}},
        .groups = call->groups,
        .image = view_move_axis(p, job.tiles, 3, 1),
        .weight = call->weight,
        .features = call->out};
    if (computing(p))
        convolve_into_features(p, &terms, call->bias);
    op_copy(p, terms.image, call->deform_out);
}

/* ---- Attention ---- */

/* Dense. Going backward, `output` is that one's gradient. */
typedef struct attending {
    int64_t keys;
    int64_t queries;
    int64_t heads;
    int64_t channels;
    int64_t levels;
    int64_t points;
    const int64_t *sizes;
    const int64_t *starts;
    const float *value;
    const float *location;
    const float *weight;
    float *output;
    float *grad_value; /* null going forward */
    float *grad_location;
    float *grad_weight;
} attending;

/* `first` is where the head's channels start in the first key of its image. */
static void attend_to_point(const attending *job, int64_t point, int64_t level, int64_t first,
                            float *output)
{
    int64_t height = job->sizes[2 * level];
    int64_t width = job->sizes[2 * level + 1];
    float weight = job->weight[point];
    bilinear_corner corners[4];
    int count =
        bilinear_corners(job->location[2 * point + 1] * (double)height - 0.5,
                         job->location[2 * point] * (double)width - 0.5, height, width, corners);
    for (int i = 0; i < count; i++) {
        int64_t at = first + (job->starts[level] + corners[i].pixel) * job->heads * job->channels;
        if (!job->grad_value) {
            add_channels(output, job->value + at, weight * corners[i].weight, job->channels);
            continue;
        }
        add_channels(job->grad_value + at, output, weight * corners[i].weight, job->channels);
        float agreement = 0;
        for (int64_t channel = 0; channel < job->channels; channel++)
            agreement += output[channel] * job->value[at + channel];
        job->grad_weight[point] += agreement * corners[i].weight;
        job->grad_location[2 * point] += agreement * weight * corners[i].by_x * (float)width;
        job->grad_location[2 * point + 1] += agreement * weight * corners[i].by_y * (float)height;
    }
}

/* Over the heads of all samples, no two of which share a gradient. */
static void attend(void *context, int64_t begin, int64_t end)
{
    const attending *job = context;
    for (int64_t unit = begin; unit < end; unit++) {
        int64_t sample = unit / job->heads;
        int64_t head = unit % job->heads;
        int64_t first = (sample * job->keys * job->heads + head) * job->channels;
        for (int64_t query = 0; query < job->queries; query++) {
            int64_t row = (sample * job->queries + query) * job->heads + head;
            for (int64_t level = 0; level < job->levels; level++) {
                for (int64_t point = 0; point < job->points; point++) {
                    attend_to_point(job, (row * job->levels + level) * job->points + point, level,
                                    first, job->output + row * job->channels);
                }
            }
        }
    }
}

static attending want_attending(plan *p, const deformable_attention_arguments *call,
                                const view *output)
{
    const int64_t *value = call->value->shape;
    attending job = {.keys = value[1],
                     .queries = call->location->shape[1],
                     .heads = value[2],
                     .channels = value[3],
                     .levels = call->spatial_shape->shape[0],
                     .points = call->location->shape[4]};
    const int64_t shape[] = {value[0], job.queries, job.heads, job.levels, job.points, 2};
    want_shape(p, call->level_start_index, 1, &job.levels);
    want_shape(p, call->location, 6, shape);
    want_shape(p, call->attn_weight, 5, shape);
    want_shape(p, output, 3, (int64_t[]){value[0], job.queries, job.heads * job.channels});
    job.sizes = (const int64_t *)dense_input(p, call->spatial_shape, DT_I64)->data;
    job.starts = (const int64_t *)dense_input(p, call->level_start_index, DT_I64)->data;
    job.value = (const float *)dense_input(p, call->value, DT_F32)->data;
    job.location = (const float *)dense_input(p, call->location, DT_F32)->data;
    job.weight = (const float *)dense_input(p, call->attn_weight, DT_F32)->data;
    for (int64_t level = 0; computing(p) && level < job.levels; level++) {
        int64_t room = job.keys;
        for (int64_t at = 2 * level; at < 2 * level + 2 && computing(p); at++) {
            if (job.sizes[at] < 0 || job.sizes[at] > room)
                fault_on_index(p, call->spatial_shape, at, job.sizes[at], 0, room);
            room /= job.sizes[at] > 0 ? job.sizes[at] : 1;
        }
        if (!computing(p))
            break;
        int64_t last = job.keys - job.sizes[2 * level] * job.sizes[2 * level + 1];
        if (job.starts[level] < 0 || job.starts[level] > last)
            fault_on_index(p, call->level_start_index, level, job.starts[level], 0, last);
    }
    return job;
}

static void attend_with_all_heads(plan *p, attending *job, int64_t batch)
{
    int64_t cost = job->queries * job->levels * job->points * job->channels;
    if (computing(p))
        parallel_for(batch * job->heads, parallel_grain(cost), attend, job);
}

void op_deformable_attention(plan *p, const deformable_attention_arguments *call)
{
    attending job = want_attending(p, call, call->output);
    const view *output = zeros_like(p, DT_F32, call->output);
    job.output = (float *)output->data;
    attend_with_all_heads(p, &job, size_at(output, 0));
    op_copy(p, output, call->output);
}

void op_deformable_attention_backward(plan *p, const deformable_attention_arguments *call)
{
    attending job = want_attending(p, call, call->grad_output);
    const view *grad_value = zeros_like(p, DT_F32, call->value);
    const view *grad_location = zeros_like(p, DT_F32, call->location);
    const view *grad_weight = zeros_like(p, DT_F32, call->attn_weight);
    job.output = (float *)dense_input(p, call->grad_output, DT_F32)->data;
    job.grad_value = (float *)grad_value->data;
    job.grad_location = (float *)grad_location->data;
    job.grad_weight = (float *)grad_weight->data;
    if (is_given(call->value))
        attend_with_all_heads(p, &job, size_at(grad_value, 0));
    copy_same_shape(p, grad_value, call->grad_value);
    copy_same_shape(p, grad_location, call->grad_location);
    copy_same_shape(p, grad_weight, call->grad_attn_weight);
}
