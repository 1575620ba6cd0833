// Ordering between a core's pipes, and between cores.
#ifndef ACLSHIM_ASCENDC_SYNC_H
#define ACLSHIM_ASCENDC_SYNC_H

#include "tensor.h"

enum pipe_t {
    PIPE_S,
    PIPE_V,
    PIPE_M,
    PIPE_MTE1,
    PIPE_MTE2,
    PIPE_MTE3,
    PIPE_ALL,
    PIPE_FIX = 10
};

enum event_t : int32_t {
    EVENT_ID0,
    EVENT_ID1,
    EVENT_ID2,
    EVENT_ID3,
    EVENT_ID4,
    EVENT_ID5,
    EVENT_ID6,
    EVENT_ID7
};

namespace AscendC
{

using TEventID = int8_t;

// clang-format off
enum class HardEvent : uint8_t {
    MTE2_MTE1, MTE1_MTE2, MTE1_M,    M_MTE1,    MTE2_V,
    V_MTE2,    MTE3_V,    V_MTE3,    M_V,       V_M,
    V_V,       MTE3_MTE1, MTE1_MTE3, MTE1_V,    MTE2_M,
    M_MTE2,    V_MTE1,    M_FIX,     FIX_M,     MTE3_MTE2,
    MTE2_MTE3, S_V,       V_S,       S_MTE2,    MTE2_S,
    S_MTE3,    MTE3_S,    MTE2_FIX,  FIX_MTE2,  FIX_S,
    M_S,       FIX_MTE3,  MTE1_FIX,  FIX_MTE1,  FIX_FIX,
    MAX,
};
// clang-format on

namespace Shim
{

constexpr aclshimEvent pipes_of(HardEvent event)
{
    constexpr aclshimEvent pipes[] = {
        {PIPE_MTE2, PIPE_MTE1}, {PIPE_MTE1, PIPE_MTE2}, {PIPE_MTE1, PIPE_M},
        {PIPE_M, PIPE_MTE1},    {PIPE_MTE2, PIPE_V},    {PIPE_V, PIPE_MTE2},
        {PIPE_MTE3, PIPE_V},    {PIPE_V, PIPE_MTE3},    {PIPE_M, PIPE_V},
        {PIPE_V, PIPE_M},       {PIPE_V, PIPE_V},       {PIPE_MTE3, PIPE_MTE1},
        {PIPE_MTE1, PIPE_MTE3}, {PIPE_MTE1, PIPE_V},    {PIPE_MTE2, PIPE_M},
        {PIPE_M, PIPE_MTE2},    {PIPE_V, PIPE_MTE1},    {PIPE_M, PIPE_FIX},
        {PIPE_FIX, PIPE_M},     {PIPE_MTE3, PIPE_MTE2}, {PIPE_MTE2, PIPE_MTE3},
        {PIPE_S, PIPE_V},       {PIPE_V, PIPE_S},       {PIPE_S, PIPE_MTE2},
        {PIPE_MTE2, PIPE_S},    {PIPE_S, PIPE_MTE3},    {PIPE_MTE3, PIPE_S},
        {PIPE_MTE2, PIPE_FIX},  {PIPE_FIX, PIPE_MTE2},  {PIPE_FIX, PIPE_S},
        {PIPE_M, PIPE_S},       {PIPE_FIX, PIPE_MTE3},  {PIPE_MTE1, PIPE_FIX},
        {PIPE_FIX, PIPE_MTE1},  {PIPE_FIX, PIPE_FIX},
    };
    return event < HardEvent::MAX ? pipes[static_cast<int>(event)]
                                  : aclshimEvent{PIPE_ALL, PIPE_ALL};
}

} // namespace Shim

template <HardEvent event>
void SetFlag(int32_t id, Shim::Site site = Shim::Site())
{
    aclshimCoreSetFlag(Shim::pipes_of(event), id, site.of("SetFlag"));
}

template <HardEvent event>
void WaitFlag(int32_t id, Shim::Site site = Shim::Site())
{
    aclshimCoreWaitFlag(Shim::pipes_of(event), id, site.of("WaitFlag"));
}

template <pipe_t pipe>
void PipeBarrier()
{
    aclshimCoreBarrier(pipe);
}

template <pipe_t from, pipe_t to>
class TQueSync
{
public:
    void SetFlag(TEventID id, Shim::Site site = Shim::Site())
    {
        aclshimCoreSetFlag({from, to}, id, site.of("SetFlag"));
    }

    void WaitFlag(TEventID id, Shim::Site site = Shim::Site())
    {
        aclshimCoreWaitFlag({from, to}, id, site.of("WaitFlag"));
    }
};

enum class MemDsbT : uint8_t {
    ALL,
    DDR,
    UB,
    SEQ
};

// What follows waits for the scalar unit's accesses.
template <MemDsbT memory>
void DataSyncBarrier()
{
    aclshimCoreBarrier(PIPE_S);
}

} // namespace AscendC

inline void pipe_barrier(pipe_t pipe)
{
    aclshimCoreBarrier(pipe);
}

inline void set_flag(pipe_t from, pipe_t to, int32_t id,
                     AscendC::Shim::Site site = AscendC::Shim::Site())
{
    aclshimCoreSetFlag({static_cast<uint8_t>(from), static_cast<uint8_t>(to)}, id,
                       site.of("set_flag"));
}

inline void wait_flag(pipe_t from, pipe_t to, int32_t id,
                      AscendC::Shim::Site site = AscendC::Shim::Site())
{
    aclshimCoreWaitFlag({static_cast<uint8_t>(from), static_cast<uint8_t>(to)}, id,
                        site.of("wait_flag"));
}

#endif
