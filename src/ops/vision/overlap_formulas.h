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
