/* What the generated specialisations of CreateOperation and its kin call. `caller` is the return
 * address in the user's program, and `kind` the parameter struct's name without "Param". */
#ifndef ACLSHIM_ATB_ENTRY_H
#define ACLSHIM_ATB_ENTRY_H

#include <algorithm>
#include <atb/operation.h>

namespace aclshim
{

template <size_t N>
bool all_zero(const uint8_t (&bytes)[N])
{
    return std::count(bytes, bytes + N, 0) == N;
}

using Assign = void (*)(void *to, const void *from);

template <class Param>
void assign(void *to, const void *from)
{
    *static_cast<Param *>(to) = *static_cast<const Param *>(from);
}

atb::Status create_operation(const void *caller, const char *kind, const void *param,
                             bool reserved_is_zero, atb::Operation **operation);
atb::Status clone_param(const void *caller, const char *kind, const atb::Operation *operation,
                        void *param, Assign copy);
atb::Status update_param(const void *caller, const char *kind, atb::Operation *operation,
                         const void *param);

} // namespace aclshim
#endif
