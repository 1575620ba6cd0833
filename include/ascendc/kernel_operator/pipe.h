// TPipe and what it allocates: queues and scratch buffers. Their state is in the simulated core.
#ifndef ACLSHIM_ASCENDC_PIPE_H
#define ACLSHIM_ASCENDC_PIPE_H

#include "copy.h"
#include "mask.h"
#include "sync.h"

namespace AscendC
{

class TPipe;

// Hints for the vendor's code generation, given to a queue by address.
struct TQueConfig {
    bool nd2nz = false;
    bool nz2nd = false;
    bool scmBlockGroup = false;
    uint32_t bufferLen = 0;
    uint32_t bufferNumber = 0;
    uint32_t consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false;
    bool enableLoopQueue = false;
};

namespace Shim
{

constexpr bool is_vector(TPosition position)
{
    return position == TPosition::VECIN || position == TPosition::VECOUT ||
           position == TPosition::VECCALC;
}

// The pipe that fills a queue's buffer, and the pipe that drains it.
constexpr aclshimEvent handover(TPosition from, TPosition to)
{
    if (from == TPosition::GM)
        return {PIPE_MTE2, is_vector(to) ? PIPE_V : PIPE_MTE1};
    if (is_vector(from) && is_vector(to))
        return {PIPE_MTE2, PIPE_MTE3};
    if (is_vector(from) || from == TPosition::CO2)
        return {PIPE_V, PIPE_MTE3};
    if (from == TPosition::CO1)
        return {PIPE_M, PIPE_FIX};
    if (to == TPosition::C2PIPE2GM)
        return {PIPE_MTE1, PIPE_FIX};
    return {PIPE_MTE1, PIPE_M};
}

constexpr TPosition source_of(TPosition position)
{
    switch (position) {
    case TPosition::VECIN:
    case TPosition::A1:
    case TPosition::B1:
    case TPosition::C1:
        return TPosition::GM;
    case TPosition::A2:
        return TPosition::A1;
    case TPosition::B2:
        return TPosition::B1;
    case TPosition::C2:
    case TPosition::C2PIPE2GM:
        return TPosition::C1;
    default:
        return position;
    }
}

constexpr TPosition destination_of(TPosition position)
{
    const bool leaves =
        position == TPosition::VECOUT || position == TPosition::CO1 || position == TPosition::CO2;
    return leaves ? TPosition::GM : position;
}

constexpr uint32_t whole_blocks(uint32_t bytes)
{
    return (bytes + DEFAULT_C0_SIZE - 1) / DEFAULT_C0_SIZE * DEFAULT_C0_SIZE;
}

inline bool place_pool(aclshimPool &pool, uint32_t begin, uint32_t end)
{
    pool.begin = pool.next = begin;
    pool.end = end;
    return true;
}

} // namespace Shim

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind
{
public:
    template <typename T>
    LocalTensor<T> AllocTensor(Shim::Site site = Shim::Site())
    {
        return LocalTensor<T>(aclshimCoreAllocTensor(id_, site.of("AllocTensor")));
    }

    template <typename T>
    void AllocTensor(LocalTensor<T> &tensor, Shim::Site site = Shim::Site())
    {
        tensor = AllocTensor<T>(site);
    }

    template <typename T>
    void FreeTensor(const LocalTensor<T> &tensor, Shim::Site site = Shim::Site())
    {
        aclshimCoreFreeTensor(id_, &tensor.handle, site.of("FreeTensor"));
    }

    template <TPosition from, TPosition to, typename T>
    bool EnQue(const LocalTensor<T> &tensor, Shim::Site site = Shim::Site())
    {
        aclshimCoreEnQue(id_, &tensor.handle, Shim::handover(from, to), site.of("EnQue"));
        return true;
    }

    template <typename T>
    bool EnQue(const LocalTensor<T> &tensor, Shim::Site site = Shim::Site())
    {
        return EnQue<src, dst>(tensor, site);
    }

    template <TPosition from, TPosition to, typename T>
    LocalTensor<T> DeQue(Shim::Site site = Shim::Site())
    {
        return LocalTensor<T>(
            aclshimCoreDeQue(id_, nullptr, Shim::handover(from, to), site.of("DeQue")));
    }

    template <typename T>
    LocalTensor<T> DeQue(Shim::Site site = Shim::Site())
    {
        return DeQue<src, dst, T>(site);
    }

    TBufHandle DeQue(Shim::Site site = Shim::Site())
    {
        return reinterpret_cast<TBufHandle>(DeQue<uint8_t>(site).GetPhyAddr());
    }

    template <typename T>
    void DeQue(LocalTensor<T> &tensor, Shim::Site site = Shim::Site())
    {
        const aclshimLocal *wanted = depth == 0 ? &tensor.handle : nullptr;
        tensor.handle = aclshimCoreDeQue(id_, wanted, Shim::handover(src, dst), site.of("DeQue"));
    }

    int32_t GetTensorCountInQue(Shim::Site site = Shim::Site()) const
    {
        return aclshimCoreQueueState(id_, site.of("GetTensorCountInQue")).queued;
    }

    bool HasTensorInQue(Shim::Site site = Shim::Site()) const
    {
        return GetTensorCountInQue(site) > 0;
    }

    bool VacantInQue(Shim::Site site = Shim::Site()) const
    {
        return GetTensorCountInQue(site) < depth;
    }

    bool HasIdleBuffer(Shim::Site site = Shim::Site()) const
    {
        return aclshimCoreQueueState(id_, site.of("HasIdleBuffer")).idle > 0;
    }

    void FreeAllEvent(Shim::Site site = Shim::Site())
    {
        aclshimCoreFreeEvents(id_, site.of("FreeAllEvent"));
    }

    // A pool calls the first of these once, and the second for each buffer.
    void InitStartBufHandle(TBufHandle, uint8_t buffers, uint32_t, Shim::Site site = Shim::Site())
    {
        id_ = aclshimCoreInitUnplacedQueue(shape(), buffers, site.of("InitBuffer"));
    }

    template <typename Pool>
    void InitBufHandle(Pool *owner, uint32_t index, TBufHandle, uint32_t address, uint32_t bytes,
                       Shim::Site site = Shim::Site())
    {
        aclshimCorePlaceBuffer(id_, index, address, bytes, &owner->pool, site.of("InitBuffer"));
    }

private:
    friend class TPipe;

    static constexpr aclshimQueueShape shape()
    {
        constexpr TPosition position = dst == TPosition::GM || src == TPosition::CO1 ? src : dst;
        constexpr aclshimEvent filled = Shim::handover(src, dst);
        return {static_cast<uint8_t>(position), depth, {filled.to, filled.from}};
    }

    uint32_t id_ = 0;
};

template <TPosition pos, int32_t depth, auto mask = 0>
class TQue : public TQueBind<Shim::source_of(pos), Shim::destination_of(pos), depth, mask>
{
};

template <TPosition pos = TPosition::VECCALC>
class TBuf
{
public:
    template <typename T>
    LocalTensor<T> Get() const
    {
        return LocalTensor<T>(whole_);
    }

    template <typename T>
    LocalTensor<T> Get(uint32_t count, Shim::Site site = Shim::Site()) const
    {
        return GetWithOffset<T>(count, 0, site);
    }

    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t count, uint32_t byteOffset,
                                 Shim::Site site = Shim::Site()) const
    {
        const uint64_t end = byteOffset + Shim::bytes_of<T>(count);
        if (end > whole_.length)
            aclshimCoreSlicePastEnd(&whole_, end, site.of("TBuf::Get"));
        LocalTensor<T> part(whole_);
        part.handle.address += byteOffset;
        part.handle.length = Shim::local_bytes_of<T>(count);
        return part;
    }

    // A TBuf can stand in for a queue, but then nothing is ordered.
    template <typename T>
    LocalTensor<T> AllocTensor() const
    {
        return Get<T>();
    }

    template <typename T>
    LocalTensor<T> DeQue() const
    {
        return Get<T>();
    }

    template <typename T>
    void EnQue(const LocalTensor<T> &) const
    {
    }

    template <typename T>
    void FreeTensor(const LocalTensor<T> &) const
    {
    }

    void InitStartBufHandle(TBufHandle, uint8_t, uint32_t)
    {
    }

    template <typename Pool>
    void InitBufHandle(Pool *owner, uint32_t, TBufHandle, uint32_t address, uint32_t bytes,
                       Shim::Site site = Shim::Site())
    {
        whole_ = Shim::placed(static_cast<uint8_t>(pos), address, bytes);
        aclshimCoreCheckPooled(&owner->pool, &whole_, true, site.of("InitBuffer"));
    }

private:
    friend class TPipe;

    aclshimLocal whole_ = {};
};

class TPipe
{
public:
    TPipe()
    {
        InitSocState();
        Init();
    }

    // Copies share the buffers, which are the core's.
    TPipe(const TPipe &) = default;
    TPipe &operator=(const TPipe &) = default;

    ~TPipe()
    {
        if (aclshimCoreIdentity()->pipe == this)
            Destroy();
    }

    void Init()
    {
        aclshimCoreIdentity()->pipe = this;
        aclshimCoreResetBuffers();
    }

    void Reset()
    {
        aclshimCoreBarrier(PIPE_ALL);
        InitSocState();
        Init();
    }

    void Destroy()
    {
        aclshimCoreBarrier(PIPE_ALL);
        DestroyWithoutPipeAll();
    }

    void DestroyWithoutPipeAll()
    {
        aclshimCoreIdentity()->pipe = nullptr;
    }

    template <TPosition src, TPosition dst, int32_t depth, auto mask>
    bool InitBuffer(TQueBind<src, dst, depth, mask> &queue, int64_t buffers, uint32_t bytes,
                    Shim::Site site = Shim::Site())
    {
        queue.id_ = aclshimCoreInitQueue(queue.shape(), buffers, bytes, site.of("InitBuffer"));
        return true;
    }

    template <TPosition pos>
    bool InitBuffer(TBuf<pos> &buffer, uint32_t bytes, Shim::Site site = Shim::Site())
    {
        buffer.whole_ =
            aclshimCoreInitBuffer(static_cast<uint8_t>(pos), bytes, site.of("InitBuffer"));
        return true;
    }

    // Each tuple is a buffer's address and length.
    template <typename Queue, typename Address, typename Length, typename... Rest>
    bool InitBuffer(Queue &queue, const std::tuple<Address, Length> &first, const Rest &...rest)
    {
        Shim::Site site = Shim::through_pointer();
        const std::tuple<uint32_t, uint32_t> places[] = {first, rest...};
        queue.InitStartBufHandle(nullptr, 1 + sizeof...(rest), 0, site);
        uint32_t index = 0;
        for (const auto &[address, bytes] : places)
            aclshimCorePlaceBuffer(queue.id_, index++, address, bytes, nullptr,
                                   site.of("InitBuffer"));
        return true;
    }

    template <typename Pool>
    bool InitBufPool(Pool &part, uint32_t bytes, Shim::Site site = Shim::Site())
    {
        const aclshimLocal place = aclshimCoreInitBuffer(static_cast<uint8_t>(Pool::poolPos), bytes,
                                                         site.of("InitBufPool"));
        return Shim::place_pool(part.pool, place.address, place.bufferEnd);
    }

    template <typename Pool, typename Shared>
    static bool InitBufPool(Pool &part, uint32_t bytes, const Shared &shared,
                            Shim::Site site = Shim::Site())
    {
        static_assert(GetPhyType(Pool::poolPos) == GetPhyType(Shared::poolPos),
                      "pools that share lie in one memory");
        const aclshimLocal place =
            Shim::placed(static_cast<uint8_t>(Pool::poolPos), shared.pool.begin, bytes);
        aclshimCoreCheckPooled(&shared.pool, &place, false, site.of("InitBufPool"));
        return Shim::place_pool(part.pool, shared.pool.begin, shared.pool.end);
    }

    // On a 910B, UB spills only to device memory.
    template <typename T>
    void InitSpmBuffer(const GlobalTensor<T> &workspace, int32_t)
    {
        spill_ = workspace.handle;
    }

    // `extent` is a count or a DataCopyParams.
    template <typename T, typename Extent = DataCopyParams>
    void WriteSpmBuffer(const LocalTensor<T> &src, const Extent &extent, int32_t offset = 0,
                        Shim::Site site = Shim::Site())
    {
        PipeBarrier<PIPE_ALL>();
        DataCopy(spilled<T>(offset), src, extent, site);
        PipeBarrier<PIPE_ALL>();
    }

    template <typename T, typename Extent = DataCopyParams>
    void ReadSpmBuffer(const LocalTensor<T> &dst, const Extent &extent, int32_t offset = 0,
                       Shim::Site site = Shim::Site())
    {
        PipeBarrier<PIPE_ALL>();
        DataCopy(dst, spilled<T>(offset), extent, site);
        PipeBarrier<PIPE_ALL>();
    }

    template <TPosition pos, typename T>
    LocalTensor<T> GetAbsAddr(int32_t byteOffset, int32_t count) const
    {
        return LocalTensor<T>(pos, static_cast<uint32_t>(byteOffset), static_cast<uint32_t>(count));
    }

    static uint8_t *GetBaseAddr(int8_t position)
    {
        const aclshimLocal start = Shim::placed(static_cast<uint8_t>(position), 0, 0);
        return aclshimCoreLocalPointer(&start);
    }

    static TEventID FetchEventID(HardEvent event, Shim::Site site = Shim::Site())
    {
        return static_cast<TEventID>(
            aclshimCoreEventId(Shim::pipes_of(event), false, site.of("FetchEventID")));
    }

    template <HardEvent event>
    static TEventID FetchEventID(Shim::Site site = Shim::Site())
    {
        return FetchEventID(event, site);
    }

    template <HardEvent event>
    static TEventID AllocEventID(Shim::Site site = Shim::Site())
    {
        return static_cast<TEventID>(
            aclshimCoreEventId(Shim::pipes_of(event), true, site.of("AllocEventID")));
    }

    template <HardEvent event>
    static void ReleaseEventID(int32_t id, Shim::Site site = Shim::Site())
    {
        aclshimCoreReleaseEventId(Shim::pipes_of(event), id, site.of("ReleaseEventID"));
    }

private:
    template <typename T>
    GlobalTensor<T> spilled(int32_t offset) const
    {
        GlobalTensor<T> tensor;
        tensor.handle = spill_;
        return tensor[static_cast<uint64_t>(offset)];
    }

    aclshimGlobal spill_ = {};
};

// Allocates upward without rounding, in kernels that have no TPipe.
template <Hardware hardware = Hardware::UB>
class LocalMemAllocator
{
public:
    template <TPosition pos, typename T>
    LocalTensor<T> Alloc(uint32_t count, Shim::Site site = Shim::Site())
    {
        const LocalTensor<T> tensor(pos, next_, count);
        aclshimCoreReserve(&tensor.handle, site.of("LocalMemAllocator::Alloc"));
        next_ += tensor.GetLength();
        return tensor;
    }

    template <TPosition pos, typename T, uint32_t count>
    LocalTensor<T> Alloc(Shim::Site site = Shim::Site())
    {
        return Alloc<pos, T>(count, site);
    }

    template <typename T>
    LocalTensor<T> Alloc(uint32_t count, Shim::Site site = Shim::Site())
    {
        constexpr TPosition usual[] = {TPosition::GM, TPosition::VECCALC,  TPosition::A1,
                                       TPosition::A2, TPosition::B2,       TPosition::CO1,
                                       TPosition::C2, TPosition::C2PIPE2GM};
        return Alloc<usual[static_cast<int>(hardware)], T>(count, site);
    }

    template <typename T, uint32_t count>
    LocalTensor<T> Alloc(Shim::Site site = Shim::Site())
    {
        return Alloc<T>(count, site);
    }

    template <typename Trait, typename LayoutType = typename Trait::LiteLayoutType,
              typename = std::enable_if_t<is_layout_v<LayoutType>>>
    LocalTensor<Trait> Alloc(const LayoutType &layout = {}, Shim::Site site = Shim::Site())
    {
        const uint32_t address =
            Alloc<Trait::tPos, PrimT<Trait>>(layout.GetSize(), site).handle.address;
        return LocalTensor<Trait>(address, layout);
    }

    uint32_t GetCurAddr() const
    {
        return next_;
    }

private:
    uint32_t next_ = 0;
};

template <typename T, TPosition pos>
bool PopStackBuffer(LocalTensor<T> &tensor)
{
    tensor.handle = aclshimCoreSpareBuffer(static_cast<uint8_t>(pos));
    return tensor.handle.length > 0;
}

} // namespace AscendC

inline AscendC::TPipe *GetTPipePtr()
{
    return static_cast<AscendC::TPipe *>(aclshimCoreIdentity()->pipe);
}

#endif
