/* <atb/comm.h>: collectives are not implemented. */
#include <atb/comm.h>

#include "atb/refusal.h"

namespace atb::Comm
{

namespace
{

Status refuse_collective(const api_call &call)
{
    return refuse(&call, aclshim::UNIMPLEMENTED, "collectives (HCCL) are not implemented");
}

} // namespace

HcclComm CreateHcclComm(int32_t /*rank*/, int32_t /*rankRoot*/, int32_t /*rankSize*/,
                        char * /*commName*/)
{
    refuse_collective(THIS_CALL);
    return nullptr;
}

HcclComm CreateHcclCommByRankTableFile(int32_t /*rank*/, int32_t /*rankSize*/,
                                       const char * /*rankTableFile*/, char * /*commName*/)
{
    refuse_collective(THIS_CALL);
    return nullptr;
}

HcclComm CreateHcclCrossMulitComm(const char * /*rankTableFile*/, uint32_t /*subCommRankId*/,
                                  std::vector<uint32_t> & /*rankIds*/, uint64_t /*subCommId*/,
                                  uint32_t /*hcclBufferSize*/, char * /*commName*/)
{
    refuse_collective(THIS_CALL);
    return nullptr;
}

Status DestoryHcclComm(HcclComm /*comm*/)
{
    return refuse_collective(THIS_CALL);
}

} // namespace atb::Comm
