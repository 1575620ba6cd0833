/* Reading between the pixels of a float32 image whose channels are last. */
#ifndef ACLSHIM_OPS_VISION_BILINEAR_H
#define ACLSHIM_OPS_VISION_BILINEAR_H

#include <math.h>
#include <stdint.h>

typedef struct bilinear_corner {
    int64_t pixel;
    float weight;
    float by_x; /* the weight's derivatives */
    float by_y;
} bilinear_corner;

/* Writes those of the four pixels around a point that are inside the image, and counts them. */
static inline int bilinear_corners(double y, double x, int64_t height, int64_t width,
                                   bilinear_corner corners[4])
{
    if (!(y >= -1 && y < (double)height && x >= -1 && x < (double)width))
        return 0;
    int64_t top = (int64_t)(y + 1) - 1;
    int64_t left = (int64_t)(x + 1) - 1;
    const float high[] = {(float)((double)top + 1 - y), (float)(y - (double)top)};
    const float wide[] = {(float)((double)left + 1 - x), (float)(x - (double)left)};
    int count = 0;
    for (int down = top < 0; down < 2 && top + down < height; down++) {
        for (int right = left < 0; right < 2 && left + right < width; right++) {
            corners[count++] = (bilinear_corner){.pixel = (top + down) * width + left + right,
                                                 .weight = high[down] * wide[right],
                                                 .by_x = right ? high[down] : -high[down],
                                                 .by_y = down ? wide[right] : -wide[right]};
        }
    }
    return count;
}

static inline void add_channels(float *restrict to, const float *restrict from, float weight,
                                int64_t channels)
{
    for (int64_t channel = 0; channel < channels; channel++)
        to[channel] += weight * from[channel];
}

#endif
