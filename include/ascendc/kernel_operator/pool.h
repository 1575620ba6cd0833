// TBufPool: a part of a TPipe's memory, whose buffers can be given up and laid out afresh.
#ifndef ACLSHIM_ASCENDC_POOL_H
#define ACLSHIM_ASCENDC_POOL_H

#include "pipe.h"

// The members of a pool, for TBufPool and for classes that place their buffers themselves.
// Reset forgets the pool's place too, as the vendor's does.
#define EXTERN_IMPL_BUFPOOL(Pool, position, mostBuffers)                                           \
public:                                                                                            \
    static constexpr ::AscendC::TPosition poolPos = position;                                      \
    aclshimPool pool = {0, 0, 0, 0, mostBuffers, 0, 0}; /* not part of Ascend C */                 \
    ~Pool()                                                                                        \
    {                                                                                              \
        Reset();                                                                                   \
    }                                                                                              \
    void Init()                                                                                    \
    {                                                                                              \
        pool = {0, 0, 0, 0, mostBuffers, 0, 0};                                                    \
    }                                                                                              \
    void Reset(::AscendC::Shim::Site site = ::AscendC::Shim::Site())                               \
    {                                                                                              \
        aclshimCoreRetirePool(&pool, site.of("TBufPool::Reset"));                                  \
        Init();                                                                                    \
    }                                                                                              \
    ::AscendC::TBufHandle GetBufHandle(uint8_t) const                                              \
    {                                                                                              \
        return nullptr;                                                                            \
    }                                                                                              \
    uint32_t GetCurAddr() const                                                                    \
    {                                                                                              \
        return pool.next;                                                                          \
    }                                                                                              \
    void SetCurAddr(uint32_t address)                                                              \
    {                                                                                              \
        pool.next = address;                                                                       \
    }                                                                                              \
    uint8_t GetCurBufSize() const                                                                  \
    {                                                                                              \
        return static_cast<uint8_t>(pool.buffers);                                                 \
    }                                                                                              \
    void SetCurBufSize(uint8_t buffers)                                                            \
    {                                                                                              \
        pool.buffers = buffers;                                                                    \
    }

namespace AscendC
{

template <TPosition pos, uint32_t bufIDSize = 4>
class TBufPool
{
    static_assert(GetPhyType(pos) == Hardware::UB || GetPhyType(pos) == Hardware::L1,
                  "a TBufPool lies in UB or L1");
    EXTERN_IMPL_BUFPOOL(TBufPool, pos, bufIDSize)

    template <TPosition src, TPosition dst, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<src, dst, depth, mask> &queue, uint8_t buffers, uint32_t bytes,
                    Shim::Site site = Shim::Site())
    {
        queue.InitStartBufHandle(nullptr, buffers, bytes, site);
        for (uint32_t i = 0; i < buffers; i++, pool.buffers++)
            queue.InitBufHandle(this, i, nullptr, take(bytes), Shim::whole_blocks(bytes), site);
        return true;
    }

    template <TPosition position>
    bool InitBuffer(TBuf<position> &buffer, uint32_t bytes, Shim::Site site = Shim::Site())
    {
        buffer.InitBufHandle(this, 0, nullptr, take(bytes), Shim::whole_blocks(bytes), site);
        pool.buffers++;
        return true;
    }

    template <typename Part>
    bool InitBufPool(Part &part, uint32_t bytes, Shim::Site site = Shim::Site())
    {
        const aclshimLocal place =
            Shim::placed(static_cast<uint8_t>(pos), take(bytes), Shim::whole_blocks(bytes));
        aclshimCoreCheckPooled(&pool, &place, false, site.of("InitBufPool"));
        return Shim::place_pool(part.pool, place.address, place.bufferEnd);
    }

    template <typename Part, typename Shared>
    bool InitBufPool(Part &part, uint32_t bytes, const Shared &shared,
                     Shim::Site site = Shim::Site())
    {
        return TPipe::InitBufPool(part, bytes, shared, site);
    }

private:
    uint32_t take(uint32_t bytes)
    {
        return std::exchange(pool.next, pool.next + Shim::whole_blocks(bytes));
    }
};

} // namespace AscendC
#endif
