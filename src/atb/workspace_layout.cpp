#include "atb/workspace_layout.h"

#include <algorithm>

namespace aclshim
{

namespace
{

constexpr uint64_t ALIGNMENT = 512;

uint64_t end_of(const Lease &lease)
{
    return (lease.offset + lease.bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

} // namespace

/* First fit, in the order given. */
uint64_t lay_out(std::vector<Lease> &leases)
{
    std::vector<const Lease *> placed; // by rising offset
    uint64_t total = 0;
    for (Lease &lease : leases) {
        if (lease.bytes == 0)
            continue;
        for (const Lease *other : placed) {
            const bool coexist =
                other->first_node <= lease.last_node && lease.first_node <= other->last_node;
            if (coexist && other->offset < end_of(lease))
                lease.offset = std::max(lease.offset, end_of(*other));
        }
        const auto is_above = [&](const Lease *other) { return other->offset > lease.offset; };
        placed.insert(std::find_if(placed.begin(), placed.end(), is_above), &lease);
        total = std::max(total, end_of(lease));
    }
    return total;
}

} // namespace aclshim
