// Broadcast along one axis.
#ifndef ACLSHIM_ASCENDC_LIBRARY_BROADCAST_H
#define ACLSHIM_ASCENDC_LIBRARY_BROADCAST_H

#include "scratch.h"

namespace AscendC
{

namespace Shim
{

template <typename T, int32_t dim, int32_t axis>
void broadcast(const aclshimSite *site, const LocalTensor<T> &dst, const LocalTensor<T> &src,
               const uint32_t *dst_shape, const uint32_t *src_shape)
{
    static_assert(dim == 1 || dim == 2, "Broadcast takes rank 1 or 2");
    static_assert(axis == 0 || axis == 1, "Broadcast takes axis 0 or 1");
    const uint32_t to[] = {dim == 2 ? dst_shape[0] : 1, dst_shape[dim - 1]};
    const uint32_t from[] = {dim == 2 ? src_shape[0] : 1, src_shape[dim - 1]};
    aclshimInstruction work =
        instruction(site, ACLSHIM_OP_COPY, counted(0), operand(dst), operand(src));
    work.mode = dim == 2 ? axis : 1;
    aclshimCoreBroadcast(&work, to, from);
}

} // namespace Shim

#define ACLSHIM_BROADCAST(Name, ...)                                                               \
    template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>                   \
    void Name(const LocalTensor<T> &dst, const LocalTensor<T> &src, const uint32_t *dstShape,      \
              __VA_ARGS__, Shim::Site site = Shim::Site())                                         \
    {                                                                                              \
        Shim::broadcast<T, dim, axis>(site.of(#Name), dst, src, dstShape, srcShape);               \
    }

ACLSHIM_BROADCAST(Broadcast, const uint32_t *srcShape)
ACLSHIM_BROADCAST(Broadcast, const uint32_t *srcShape, Shim::Scratch)
ACLSHIM_BROADCAST(BroadCast, const uint32_t *srcShape)
ACLSHIM_BROADCAST(BroadCast, const uint32_t *srcShape, Shim::Scratch)
#undef ACLSHIM_BROADCAST

} // namespace AscendC
#endif
