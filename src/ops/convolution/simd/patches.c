#include "ops/convolution/patches.h"

#include "kernels/pieces.h"
#include "kernels/simd/vector.h"

/* One tap at neighbouring positions of one row, which is the same in every channel. */
typedef struct segment {
    float *patches;
    int64_t patch_step; /* to the next channel */
    int64_t length;
    int64_t inside; /* the positions [inside, outside) are not in the padding */
    int64_t outside;
    float *image; /* at `inside` */
    int64_t image_step;
    int64_t stride;
} segment;

/* Segments are short, so the last vector overlaps the one before and leaves no remainder. */
SPECIALISED void copy_floats(float *to, const float *from, int64_t count)
{
    if (count < VECTOR_LANES) {
#pragma GCC unroll 8
        for (int64_t i = 0; i < VECTOR_LANES - 1; i++) {
            if (i < count)
                to[i] = from[i];
        }
        return;
    }
    for (int64_t i = 0; i < count - VECTOR_LANES; i += VECTOR_LANES)
        store_floats(to + i, load_floats(from + i));
    store_floats(to + count - VECTOR_LANES, load_floats(from + count - VECTOR_LANES));
}

static void clear_columns(const segment *part, int64_t channels, int64_t first, int64_t end)
{
    for (int64_t i = first; i < end; i++) {
        for (int64_t channel = 0; channel < channels; channel++)
            part->patches[channel * part->patch_step + i] = 0;
    }
}

static void unfold_segment(segment part, int64_t channels)
{
    int64_t count = part.outside - part.inside;
    clear_columns(&part, channels, 0, part.inside);
    clear_columns(&part, channels, part.outside, part.length);
    for (int64_t channel = 0; count > 0 && channel < channels; channel++) {
        float *to = part.patches + channel * part.patch_step + part.inside;
        const float *from = part.image + channel * part.image_step;
        if (part.stride == 1) {
            copy_floats(to, from, count);
        } else {
            for (int64_t i = 0; i < count; i++)
                to[i] = from[i * part.stride];
        }
    }
}

static void fold_segment(segment part, int64_t channels)
{
    int64_t count = part.outside - part.inside;
    for (int64_t channel = 0; count > 0 && channel < channels; channel++) {
        const float *from = part.patches + channel * part.patch_step + part.inside;
        float *to = part.image + channel * part.image_step;
        int64_t i = 0;
        for (; part.stride == 1 && i + VECTOR_LANES <= count; i += VECTOR_LANES)
            store_floats(to + i, load_floats(to + i) + load_floats(from + i));
        for (; i < count; i++)
            to[i * part.stride] += from[i];
    }
}

/* How many of `limit` steps from `start` stay below `bound`. */
static int64_t steps_below(int64_t bound, int64_t start, int64_t stride, int64_t limit)
{
    int64_t distance = bound > start ? bound - start : 0;
    return least(stride == 1 ? distance : pieces_of(distance, stride), limit);
}

static void place_segment(segment *part, const patch_block *block, const int64_t *position,
                          const int64_t *tap)
{
    const sliding *slide = block->slide;
    int64_t at[SLIDING_AXES];
    for (int axis = 0; axis < SLIDING_AXES; axis++) {
        at[axis] = position[axis] * slide->stride[axis] + tap[axis] * slide->dilation[axis] -
                   slide->before[axis];
    }
    part->inside = 0;
    part->outside = 0;
    if (at[0] < 0 || at[0] >= slide->image[0] || at[1] < 0 || at[1] >= slide->image[1])
        return;
    part->inside = steps_below(0, at[2], part->stride, part->length);
    part->outside = steps_below(slide->image[2], at[2], part->stride, part->length);
    if (part->inside < part->outside) {
        int64_t row = at[0] * slide->image[1] + at[1];
        part->image = block->image + (row * slide->image[2] + at[2] + part->inside * part->stride);
    }
}

SPECIALISED void each_segment(const patch_block *block, void (*visit)(segment, int64_t))
{
    const sliding *slide = block->slide;
    const int64_t *sizes = slide->positions;
    int64_t width = block->end - block->first;
    segment part = {.patch_step = volume_of(slide->kernel) * width,
                    .image_step = volume_of(slide->image),
                    .stride = slide->stride[2]};
    for (int64_t next = block->first; next < block->end; next += part.length) {
        int64_t row = next / sizes[2];
        const int64_t position[] = {row / sizes[1], row % sizes[1], next % sizes[2]};
        int64_t row_end = (row + 1) * sizes[2];
        part.length = least(row_end, block->end) - next;
        part.patches = block->patches + (next - block->first);
        int64_t tap[SLIDING_AXES];
        for (tap[0] = 0; tap[0] < slide->kernel[0]; tap[0]++) {
            for (tap[1] = 0; tap[1] < slide->kernel[1]; tap[1]++) {
                for (tap[2] = 0; tap[2] < slide->kernel[2]; tap[2]++, part.patches += width) {
                    place_segment(&part, block, position, tap);
                    visit(part, block->channels);
                }
            }
        }
    }
}

void ISA_NAME(unfold_patches)(const patch_block *block)
{
    each_segment(block, unfold_segment);
}

void ISA_NAME(fold_patches)(const patch_block *block)
{
    each_segment(block, fold_segment);
}
