/* One collective call inside Rules::compute: the steps of hccl/collective.h, on contiguous views.
 * A step that fails has faulted the task, and throws Faulted. */
#ifndef ACLSHIM_ATB_COLLECTIVES_MEETING_H
#define ACLSHIM_ATB_COLLECTIVES_MEETING_H

#include "atb/work.h"
#include "hccl/collective.h"

namespace aclshim
{

/* Where the part for each rank, or from it, lies in a tensor. In elements. */
struct Parts {
    std::vector<int64_t> counts;
    std::vector<int64_t> offsets;
};

class Meeting
{
public:
    const int rank;
    const int size;

    /* The ranks must agree on the terms. */
    Meeting(const Work &work, const Sentence &terms);

    void all_reduce(const View &to, const View &from, reduction op = REDUCE_SUM);
    void reduce_scatter(const View &to, const View &from, reduction op = REDUCE_SUM);
    void all_gather(const View &to, const View &from);
    void all_to_all(const View &to, const View &from);
    void broadcast(const View &data, int root);
    void exchange(const View &to, const Parts &received, const View &from, const Parts &sent);
    /* The first `count` elements of `to` are what the ranks send here, reduced. */
    void fold(const View &to, int64_t count, const View &from, const Parts &sent, reduction op);

private:
    std::vector<share> shares(const View &tensor, const Parts &parts) const;
    void want_own_count(int64_t sent, int64_t received) const;

    collective call_ = {};
};

} // namespace aclshim
#endif
