/* The entry points of sends and receives. */
#include "hccl/arguments.h"
#include "hccl/parcel.h"

typedef struct parcel_names {
    const char *buffer, *rank;
} parcel_names;

/* NULL after refusing. */
static parcel *parcel_create(const api_call *call, const HcclSendRecvItem *item, parcel_names names,
                             communicator *group, aclrtStream stream)
{
    if (!require_present(call, item->buf, names.buffer) ||
        !require_count(call, item->count, "count") ||
        !require_rank(call, item->remoteRank, (uint64_t)group->size, names.rank))
        return NULL;
    const dtype type = require_dtype(call, item->dataType, "dataType");
    parcel *created = type != DT_UNDEFINED ? zeroed(call, sizeof *created) : NULL;
    if (created)
        *created = (parcel){.call = *call,
                            .group = communicator_retain(group),
                            .stream = stream,
                            .sends = item->sendRecvType == HCCL_SEND,
                            .rank = (int)item->remoteRank,
                            .name = names.buffer,
                            .address = item->buf,
                            .bytes = (int64_t)item->count * dtype_size(type),
                            .type = type};
    return created;
}

static HcclResult send_or_receive(const api_call *call, const HcclSendRecvItem *item,
                                  parcel_names names, HcclComm comm, aclrtStream stream)
{
    if (item->count == 0)
        return HCCL_SUCCESS;
    communicator *group = require_communicator(call, comm);
    parcel *created = NULL;
    if (group && item->remoteRank == (uint32_t)group->rank && !group_is_open())
        refuse(call, HCCL_E_NOT_SUPPORT, "%s is %d, which is this rank itself", names.rank,
               group->rank);
    else if (group && require_stream_for(call, group, stream) && group_admits(call, GROUP_OF_PAIRS))
        created = parcel_create(call, item, names, group, stream);
    communicator_release(group);
    return created ? group_launch(call, stream, &created->member, parcels_launch) : hccl_refusal();
}

HcclResult HcclSend(void *sendBuf, uint64_t count, HcclDataType dataType, uint32_t destRank,
                    HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    const HcclSendRecvItem item = {HCCL_SEND, sendBuf, count, dataType, destRank};
    return send_or_receive(&call, &item, (parcel_names){"sendBuf", "destRank"}, comm, stream);
}

HcclResult HcclRecv(void *recvBuf, uint64_t count, HcclDataType dataType, uint32_t srcRank,
                    HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    const HcclSendRecvItem item = {HCCL_RECV, recvBuf, count, dataType, srcRank};
    return send_or_receive(&call, &item, (parcel_names){"recvBuf", "srcRank"}, comm, stream);
}

/* Adds a parcel to the list for each item that is not empty. False after refusing. */
static bool list_parcels(const api_call *call, const HcclSendRecvItem *items, uint32_t count,
                         communicator *group, aclrtStream stream, group_member **end)
{
    for (const HcclSendRecvItem *item = items; item < items + count; item++) {
        if (item->sendRecvType != HCCL_SEND && item->sendRecvType != HCCL_RECV) {
            refuse(call, HCCL_E_PARA,
                   "sendRecvInfo[%td].sendRecvType is %d, but must be HCCL_SEND or HCCL_RECV",
                   item - items, item->sendRecvType);
            return false;
        }
        if (item->count == 0)
            continue;
        parcel *created =
            parcel_create(call, item, (parcel_names){"buf", "remoteRank"}, group, stream);
        if (!created)
            return false;
        *end = &created->member;
        end = &created->member.next;
    }
    return true;
}

HcclResult HcclBatchSendRecv(HcclSendRecvItem *sendRecvInfo, uint32_t itemNum, HcclComm comm,
                             aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (itemNum == 0)
        return HCCL_SUCCESS;
    if (group_is_open())
        return refuse(&call, HCCL_E_NOT_SUPPORT,
                      "a group is open, which takes HcclSend and HcclRecv instead");
    communicator *group = require_communicator(&call, comm);
    group_member *first = NULL;
    const bool is_listed = group && require_present(&call, sendRecvInfo, "sendRecvInfo") &&
                           require_stream_for(&call, group, stream) &&
                           list_parcels(&call, sendRecvInfo, itemNum, group, stream, &first);
    communicator_release(group);
    if (is_listed)
        return parcels_launch(first);
    parcels_free(first);
    return hccl_refusal();
}
