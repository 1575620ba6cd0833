// Ordering between cores: the hardware's flags, and signals through device memory.
#ifndef ACLSHIM_ASCENDC_MEETINGS_H
#define ACLSHIM_ASCENDC_MEETINGS_H

#include "language.h"
#include "sync.h"

namespace AscendC
{

// ---- Flags ----

template <uint8_t mode, pipe_t pipe>
void CrossCoreSetFlag(uint16_t id, Shim::Site site = Shim::Site())
{
    aclshimCoreSignal(mode, pipe, id, site.of("CrossCoreSetFlag"));
}

template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t id, Shim::Site site = Shim::Site())
{
    aclshimCoreAwaitSignal(id, site.of("CrossCoreWaitFlag"));
}

template <pipe_t pipe>
void NotifyEvent(uint16_t id, Shim::Site site = Shim::Site())
{
    aclshimCoreSignal(2, pipe, id, site.of("NotifyEvent"));
}

template <pipe_t pipe = PIPE_S>
void WaitEvent(uint16_t id, Shim::Site site = Shim::Site())
{
    aclshimCoreAwaitSignal(id, site.of("WaitEvent"));
}

constexpr uint16_t GetffstMsg(uint16_t mode, uint16_t id)
{
    return static_cast<uint16_t>(1 + mode % 4 * 16 + id % 16 * 256);
}

// The ids that SyncAll uses.
constexpr uint16_t SYNC_AIC_FLAG = 11;
constexpr uint16_t SYNC_AIV_FLAG = 12;
constexpr uint16_t SYNC_AIC_AIV_FLAG = 13;
constexpr uint16_t SYNC_AIV_ONLY_ALL = 14;

template <bool isAIVOnly = true>
void SyncAll(Shim::Site site = Shim::Site())
{
    aclshimCoreSyncAll(isAIVOnly ? ACLSHIM_MEET_VECTORS : ACLSHIM_MEET_ALL, 0, site.of("SyncAll"));
}

// The simulated flags have no address.
inline void SetSyncBaseAddr(uint64_t)
{
}

// These act only where the vendor's graph compiler fuses kernels into one.
template <pipe_t vectorPipe = PIPE_MTE3, pipe_t cubePipe = PIPE_FIX>
void SetNextTaskStart()
{
}

inline void WaitPreTaskEnd()
{
}

// ---- Through device memory. Cube cores pass over all but the uncached accesses. ----

// The meeting is simulated directly, so the two workspaces are left as they are.
template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t> &, const LocalTensor<int32_t> &, int32_t usedCores = 0,
             Shim::Site site = Shim::Site())
{
    aclshimCoreSyncAll(ACLSHIM_MEET_IN_MEMORY, usedCores, site.of("SyncAll"));
}

namespace Shim
{

// The first word of one of a workspace's 32-byte blocks.
class Word
{
public:
    Word(const void *workspace, int64_t block, const aclshimSite *site)
        : word_(aclshimCoreGlobal(workspace)), site_(site)
    {
        word_.address += block * ONE_BLK_SIZE;
    }

    void await(int32_t lowest, int32_t highest) const
    {
        aclshimCoreAwaitWord(&word_, lowest, highest, site_);
    }

    void put(int32_t value, bool adds = false) const
    {
        aclshimCorePutWord(&word_, value, adds, site_);
    }

private:
    aclshimGlobal word_;
    const aclshimSite *site_;
};

inline void flip_word(const GlobalTensor<int32_t> &workspace, bool vectors_only, int32_t block,
                      int32_t id, int32_t from, const aclshimSite *site)
{
    const Word word(workspace.GetPhyAddr(), GetBlockNum() * (vectors_only ? 1 : 2) * id + block,
                    site);
    word.await(from, from);
    word.put(1 - from);
}

// Each core counts its turns in UB, after a block for every core.
inline uint32_t turn_index()
{
    return static_cast<uint32_t>(GetBlockNum()) * ONE_BLK_SIZE / sizeof(int32_t);
}

} // namespace Shim

template <bool isAIVOnly = true>
void IBSet(const GlobalTensor<int32_t> &workspace, const LocalTensor<int32_t> &, int32_t blockIdx,
           int32_t eventID, Shim::Site site = Shim::Site())
{
    Shim::flip_word(workspace, isAIVOnly, blockIdx, eventID, 0, site.of("IBSet"));
}

template <bool isAIVOnly = true>
void IBWait(const GlobalTensor<int32_t> &workspace, const LocalTensor<int32_t> &, int32_t blockIdx,
            int32_t eventID, Shim::Site site = Shim::Site())
{
    Shim::flip_word(workspace, isAIVOnly, blockIdx, eventID, 1, site.of("IBWait"));
}

inline void InitDetermineComputeWorkspace(const GlobalTensor<int32_t> &workspace,
                                          const LocalTensor<int32_t> &local,
                                          Shim::Site site = Shim::Site())
{
    if (Shim::on_cube())
        return;
    for (int64_t block = 0; GetBlockIdx() == 0 && block < GetBlockNum(); block++)
        Shim::Word(workspace.GetPhyAddr(), block, site.of("InitDetermineComputeWorkspace")).put(0);
    PipeBarrier<PIPE_ALL>();
    local.SetValue(Shim::turn_index(), 1, site);
}

// Cores take turns in order. Each leaves the turn's number, and the last clears them all.
inline void WaitPreBlock(const GlobalTensor<int32_t> &workspace, const LocalTensor<int32_t> &local,
                         Shim::Site site = Shim::Site())
{
    if (Shim::on_cube())
        return;
    const int32_t turn = local.GetValue(Shim::turn_index(), site);
    Shim::Word(workspace.GetPhyAddr(), GetBlockIdx(), site.of("WaitPreBlock")).await(0, 0);
    if (GetBlockIdx() > 0)
        Shim::Word(workspace.GetPhyAddr(), GetBlockIdx() - 1, site.of("WaitPreBlock"))
            .await(turn, turn);
}

inline void NotifyNextBlock(const GlobalTensor<int32_t> &workspace,
                            const LocalTensor<int32_t> &local, Shim::Site site = Shim::Site())
{
    if (Shim::on_cube())
        return;
    const int32_t turn = local.GetValue(Shim::turn_index(), site);
    const bool is_last = GetBlockIdx() + 1 == GetBlockNum();
    for (int64_t block = is_last ? 0 : GetBlockIdx(); block <= GetBlockIdx(); block++)
        Shim::Word(workspace.GetPhyAddr(), block, site.of("NotifyNextBlock"))
            .put(is_last ? 0 : turn);
    local.SetValue(Shim::turn_index(), turn + 1, site);
}

template <typename T>
T ReadGmByPassDCache(T *address, Shim::Site site = Shim::Site())
{
    return *static_cast<T *>(aclshimCoreUncached(aclshimCoreGlobal(address), sizeof(T), false,
                                                 site.of("ReadGmByPassDCache")));
}

template <typename T>
void WriteGmByPassDCache(T *address, T value, Shim::Site site = Shim::Site())
{
    *static_cast<T *>(aclshimCoreUncached(aclshimCoreGlobal(address), sizeof(T), true,
                                          site.of("WriteGmByPassDCache"))) = value;
}

enum class PipeMode : uint8_t {
    SCALAR_MODE,
    MTE3_MODE,
    MAX
};

// Some cores arrive and others wait, in rounds. The workspace counts the calls of each.
template <PipeMode mode>
class GroupBarrier
{
    static_assert(mode == PipeMode::MTE3_MODE, "GroupBarrier has only MTE3_MODE");

public:
    GroupBarrier(uint8_t *workspace, uint32_t arriveSize, uint32_t waitSize)
        : workspace_(workspace), arrivers_(static_cast<int32_t>(arriveSize)),
          waiters_(static_cast<int32_t>(waitSize))
    {
    }

    void Arrive(uint32_t, Shim::Site site = Shim::Site())
    {
        Shim::Word(workspace_, waits_, site.of("Arrive")).await(rounds_++ * waiters_, INT32_MAX);
        Shim::Word(workspace_, arrivals_, site.of("Arrive")).put(1, true);
        has_arrived_ = true;
    }

    void Wait(uint32_t, Shim::Site site = Shim::Site())
    {
        rounds_ += !has_arrived_;
        has_arrived_ = false;
        Shim::Word(workspace_, arrivals_, site.of("Wait")).await(rounds_ * arrivers_, INT32_MAX);
        Shim::Word(workspace_, waits_, site.of("Wait")).put(1, true);
    }

    uint64_t GetWorkspaceLen() const
    {
        return uint64_t{512} * static_cast<uint32_t>(arrivers_ > waiters_ ? arrivers_ : waiters_);
    }

private:
    static constexpr int64_t arrivals_ = 0, waits_ = 2; // blocks of the workspace
    uint8_t *workspace_;
    int32_t arrivers_;
    int32_t waiters_;
    int32_t rounds_ = 0;
    bool has_arrived_ = false;
};

} // namespace AscendC

inline void ffts_cross_core_sync(pipe_t pipe, uint64_t word,
                                 AscendC::Shim::Site site = AscendC::Shim::Site())
{
    aclshimCoreSignal(static_cast<int32_t>(word / 16 % 4), pipe,
                      static_cast<int32_t>(word / 256 % 16), site.of("ffts_cross_core_sync"));
}

inline void wait_flag_dev(int64_t id, AscendC::Shim::Site site = AscendC::Shim::Site())
{
    aclshimCoreAwaitSignal(static_cast<int32_t>(id), site.of("wait_flag_dev"));
}

inline void set_ffts_base_addr(uint64_t)
{
}

#endif
