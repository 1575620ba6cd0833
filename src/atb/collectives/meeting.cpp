#include "atb/collectives/meeting.h"

#include "atb/rules.h"

namespace aclshim
{

namespace
{

void step(bool succeeded)
{
    if (!succeeded)
        throw Faulted{};
}

int64_t bytes_of(const View &tensor)
{
    return element_count(tensor) * dtype_size(tensor->dtype);
}

} // namespace

Meeting::Meeting(const Work &work, const Sentence &terms)
    : rank(communicator_rank(work.group)), size(communicator_size(work.group))
{
    step(computing(work.p));
    collective_begin(&call_, work.group, work.p->running, "%s", terms.text());
    call_.function = "ATB"; // the task is named after its graph, which the ranks need not share
}

void Meeting::all_reduce(const View &to, const View &from, reduction op)
{
    step(collective_all_reduce(&call_, to->data, from->data, element_count(to), to->dtype, op));
}

void Meeting::reduce_scatter(const View &to, const View &from, reduction op)
{
    const int64_t count = element_count(to);
    step(collective_reduce_scatter(&call_, to->data, from.as({size, count})->data, count, to->dtype,
                                   op));
}

void Meeting::all_gather(const View &to, const View &from)
{
    step(collective_all_gather(&call_, to.as({size, element_count(from)})->data, from->data,
                               bytes_of(from)));
}

void Meeting::all_to_all(const View &to, const View &from)
{
    const Shape parts = {size, element_count(from) / size};
    step(collective_all_to_all(&call_, to.as(parts)->data, from->data,
                               parts[1] * dtype_size(from->dtype)));
}

void Meeting::broadcast(const View &data, int root)
{
    want_between("rankRoot", root, 0, size - 1);
    step(collective_broadcast(&call_, data->data, bytes_of(data), root));
}

void Meeting::exchange(const View &to, const Parts &received, const View &from, const Parts &sent)
{
    const std::vector<share> incoming = shares(to, received);
    const std::vector<share> outgoing = shares(from, sent);
    want_own_count(sent.counts[rank], received.counts[rank]);
    step(collective_exchange(&call_, to->data, incoming.data(), from->data, outgoing.data()));
}

void Meeting::fold(const View &to, int64_t count, const View &from, const Parts &sent, reduction op)
{
    const std::vector<share> outgoing = shares(from, sent);
    want_own_count(sent.counts[rank], count);
    step(collective_fold(&call_, to->data, bytes_of(to.as({count})), from->data, outgoing.data(),
                         to->dtype, op));
}

std::vector<share> Meeting::shares(const View &tensor, const Parts &parts) const
{
    const int64_t held = element_count(tensor);
    const int64_t width = dtype_size(tensor->dtype);
    std::vector<share> all;
    for (int peer = 0; peer < size; peer++) {
        const int64_t count = parts.counts.at(peer);
        const int64_t offset = parts.offsets.at(peer);
        require(count >= 0 && offset >= 0 && count <= held - offset, SIZE,
                "rank {}'s part is {} elements from {}, but {} has {}", peer, count, offset,
                tensor.name, held);
        all.push_back({offset * width, count * width});
    }
    return all;
}

void Meeting::want_own_count(int64_t sent, int64_t received) const
{
    require(sent == received, PARAM, "rank {} sends itself {} elements, but expects {}", rank, sent,
            received);
}

} // namespace aclshim
