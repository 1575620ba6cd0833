/* Attention on int8 queries, keys and values, whose softmax weights are rounded to int8 as well. */
#ifndef ACLSHIM_ATB_ATTENTION_QUANTISED_H
#define ACLSHIM_ATB_ATTENTION_QUANTISED_H

#include "atb/attention/sequences.h"

namespace aclshim
{

/* The views are float32, with a factor for each query head. */
struct HeadScales {
    View scores;
    View values;
    /* Multiplies exp(score - largest) before it is rounded; `values` then undoes it. Without it,
     * the largest weight in each tile of keys becomes 127, which is undone here. */
    View weights;
    int64_t tile = TILE; // the keys whose weights are rounded together
};

/* Takes a bias, a band and pages, but no rope part or clamp, and gives only `out`. */
void attend_quantised(const Work &work, const std::vector<attention> &sequences,
                      const HeadScales &scales);

} // namespace aclshim
#endif
