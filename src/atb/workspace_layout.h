/* Where a graph's internal tensors lie in its workspace. */
#ifndef ACLSHIM_ATB_WORKSPACE_LAYOUT_H
#define ACLSHIM_ATB_WORKSPACE_LAYOUT_H

#include <cstddef>
#include <cstdint>
#include <vector>

namespace aclshim
{

/* Bytes that are needed from one node to another, both included. */
struct Lease {
    uint64_t bytes = 0;
    size_t first_node = 0;
    size_t last_node = 0;
    uint64_t offset = 0;
};

/* Sets each offset, so that leases which overlap in time do not in space. Returns the total. */
uint64_t lay_out(std::vector<Lease> &leases);

} // namespace aclshim
#endif
