/* The whole matrix of an image's patches, and its sum back into an image. */
#include "ops/convolution/sliding.h"

typedef struct planes {
    sliding slide;
    float *image;
    float *patches;
    void (*move)(const patch_block *block);
} planes;

static void move_planes(void *context, int64_t begin, int64_t end)
{
    const planes *all = context;
    int64_t positions = volume_of(all->slide.positions);
    for (int64_t plane = begin; plane < end; plane++) {
        all->move(&(patch_block){.slide = &all->slide,
                                 .image = all->image + plane * volume_of(all->slide.image),
                                 .channels = 1,
                                 .end = positions,
                                 .patches = all->patches +
                                            plane * volume_of(all->slide.kernel) * positions});
    }
}

static sliding want_patches(plan *p, const view *image, const int_list *kernel_size,
                            const convolution_settings *settings, const view *patches)
{
    if (refused(p))
        return (sliding){0};
    sliding slide =
        want_sliding(p, 2, image->shape + image->rank - 2, kernel_size->items, settings);
    int64_t shape[] = {size_at(image, -4), size_at(image, -3), 1};
    for (int axis = 1; axis < SLIDING_AXES; axis++) {
        if (__builtin_mul_overflow(shape[1], slide.kernel[axis], &shape[1]) ||
            __builtin_mul_overflow(shape[2], slide.positions[axis], &shape[2]))
            plan_refuse(p, "%s has more patches than a tensor can hold", describe(p, image));
    }
    want_shape(p, patches, image->rank - 1, shape + (image->rank == 3));
    return slide;
}

static void move_patches(plan *p, planes *all, const view *image, const view *patches)
{
    if (!computing(p) || element_count(patches) == 0)
        return;
    int64_t count = size_at(image, -4) * size_at(image, -3);
    all->image = (float *)image->data;
    all->patches = (float *)patches->data;
    parallel_for(count, parallel_grain(element_count(patches) / count), move_planes, all);
}

void op_im2col(plan *p, const view *self, const int_list *kernel_size,
               convolution_settings settings, const view *out)
{
    planes all = {.slide = want_patches(p, self, kernel_size, &settings, out),
                  .move = ISA_PICK(unfold_patches)};
    const view *patches = dense_output(p, out, DT_F32);
    move_patches(p, &all, dense_input(p, self, DT_F32), patches);
    op_copy(p, patches, out);
}

void op_col2im(plan *p, const view *patches, const int_list *image_size,
               const int_list *kernel_size, convolution_settings settings, const view *out)
{
    int64_t channels = size_at(patches, -2) / kernel_size->items[0] / kernel_size->items[1];
    const int64_t shape[] = {size_at(patches, -3), channels, image_size->items[0],
                             image_size->items[1]};
    want_shape(p, out, patches->rank + 1, shape + (patches->rank == 2));
    planes all = {.slide = want_patches(p, out, kernel_size, &settings, patches),
                  .move = ISA_PICK(fold_patches)};
    const view *image = dense_output(p, out, DT_F32);
    op_fill(p, 0, image);
    move_patches(p, &all, image, dense_input(p, patches, DT_F32));
    op_copy(p, image, out);
}
