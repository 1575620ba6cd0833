/* How much two boxes overlap. The margin is added to every length. */
#include "kernels/real_math.h"

static inline real real_shared_length(real start, real end, real other_start, real other_end,
                                      real margin)
{
    return larger(smaller(end, other_end) + margin - larger(start, other_start), 0);
}

static inline real real_box_area(real left, real top, real right, real bottom, real margin)
{
    return (right - left + margin) * (bottom - top + margin);
}

static inline real real_overlap(real width, real height, real area, real true_area, real of_truth)
{
    real shared = width * height;
    return shared / (of_truth != 0 ? true_area : area + true_area - shared);
}

static inline real real_enclosing_length(real start, real end, real other_start, real other_end)
{
    return larger(end, other_end) - smaller(start, other_start);
}

static inline real real_centre_offset(real start, real end, real other_start, real other_end)
{
    return (other_start + other_end - start - end) / 2;
}

/* These three lower an overlap by a penalty. The width and height are the enclosing box's. */
static inline real real_generalised_overlap(real overlap, real areas, real width, real height)
{
    return overlap - 1 + areas / (1 + overlap) / (width * height + (real)1e-9);
}

static inline real real_distance_overlap(real overlap, real x, real y, real width, real height)
{
    return overlap - (x * x + y * y) / (width * width + height * height + (real)1e-9);
}

static inline real real_complete_overlap(real distance_overlap, real overlap, real angle)
{
    real aspect = (real)(4 / (M_PI * M_PI)) * angle * angle;
    return distance_overlap - aspect * aspect / (1 - overlap + aspect + (real)1e-9);
}
