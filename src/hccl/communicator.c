#include "hccl/communicator.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "hccl/arguments.h"
#include "hccl/failure.h"
#include "hccl/group.h"
#include "runtime/device/device.h"
#include "runtime/memory/device_memory.h"

static LIST_HEAD(, communicator) published;

/* A card's buffers are only counted, so that a job with too many communicators runs out here too.
 */
static size_t device_bytes_of(int size, const hccl_settings *chosen)
{
    return size > 1 ? 2 * chosen->buffer_bytes : 0;
}

static bool charge(const api_call *call, int device, size_t bytes)
{
    LOCK_SCOPE;
    if (bytes <= device_free_bytes(device))
        return device_charge(call, device_at(device), bytes);
    refuse(call, HCCL_E_OOM,
           "a communicator takes %zu bytes, twice HCCL_BUFFSIZE, but device %d has %zu free", bytes,
           device, device_free_bytes(device));
    return false;
}

communicator *communicator_create(const api_call *call, int rank, int size, int device,
                                  const hccl_settings *chosen)
{
    communicator *group = zeroed(call, sizeof *group + (size_t)size * sizeof *group->peers);
    if (!group || !charge(call, device, device_bytes_of(size, chosen))) {
        free(group);
        return NULL;
    }
    group->rank = rank;
    group->size = size;
    group->device = device;
    group->settings = *chosen;
    group->references = 1;
    group->info = (communicator_info){.rank = rank, .created = *call};
    for (int each = 0; each < size; each++)
        group->peers[each] = each;
    return group;
}

HcclResult communicator_publish(const api_call *call, communicator *group, HcclComm *handle)
{
    LOCK_SCOPE;
    HcclComm created = handle_create(call, HANDLE_COMMUNICATOR, group);
    if (!created) {
        communicator_release(group);
        return HCCL_E_MEMORY;
    }
    LIST_INSERT_HEAD(&published, group, neighbours);
    *handle = created;
    return HCCL_SUCCESS;
}

communicator *communicator_retain(communicator *group)
{
    LOCK_SCOPE;
    if (group)
        group->references++;
    return group;
}

static bool was_last_reference(communicator *group)
{
    LOCK_SCOPE;
    if (--group->references > 0)
        return false;
    if (checks_enabled())
        on_communicator_released(&group->info);
    device_refund(device_at(group->device), device_bytes_of(group->size, &group->settings));
    return true;
}

void communicator_release(communicator *group)
{
    while (group && was_last_reference(group)) {
        communicator *parent = group->parent;
        if (parent) {
            say_finished(group);
        } else if (group->mesh) {
            link_leave(group->mesh);
        }
        tdestroy(group->child_keys, free);
        free(group);
        group = parent;
    }
}

communicator *communicator_after(const communicator *previous)
{
    return previous ? LIST_NEXT(previous, neighbours) : LIST_FIRST(&published);
}

void communicator_note_use(communicator *group, const task *work)
{
    if (!checks_enabled())
        return;
    LOCK_SCOPE;
    on_communicator_used(work, &group->info);
}

communicator *communicator_named(const char *name, int device)
{
    LOCK_SCOPE;
    communicator *group = LIST_FIRST(&published);
    while (group && (group->device != device || strcmp(group->settings.name, name) != 0))
        group = LIST_NEXT(group, neighbours);
    return communicator_retain(group);
}

communicator *communicator_of(const void *handle)
{
    LOCK_SCOPE;
    return communicator_retain(handle_find(handle, HANDLE_COMMUNICATOR));
}

static HcclResult bad_handle_status(HcclComm handle)
{
    return handle ? HCCL_E_PARA : HCCL_E_PTR;
}

communicator *require_communicator(const api_call *call, HcclComm handle)
{
    LOCK_SCOPE;
    return communicator_retain(
        handle_require(call, handle, HANDLE_COMMUNICATOR, "comm", bad_handle_status(handle)));
}

int communicator_rank(const communicator *group)
{
    return group->rank;
}

int communicator_size(const communicator *group)
{
    return group->size;
}

int communicator_dead_rank(const communicator *group)
{
    const int32_t first = link_first_dead(group->mesh);
    int dead = -1;
    for (int rank = 0; first >= 0 && rank < group->size; rank++) {
        const int32_t peer = group->peers[rank];
        if (peer == first || (dead < 0 && link_peer_of(group->mesh, peer).state == LINK_DEAD))
            dead = rank;
    }
    return dead;
}

static communicator *withdraw(const api_call *call, HcclComm handle)
{
    LOCK_SCOPE;
    communicator *group =
        handle_destroy(call, handle, HANDLE_COMMUNICATOR, "comm", bad_handle_status(handle));
    if (!group)
        return NULL;
    LIST_REMOVE(group, neighbours);
    group->info.destroyed = *call;
    if (checks_enabled())
        on_communicator_destroyed(&group->info);
    return group;
}

HcclResult HcclCommDestroy(HcclComm comm)
{
    const api_call call = THIS_CALL;
    communicator *group =
        group_admits(&call, GROUP_OF_COMMUNICATORS) ? withdraw(&call, comm) : NULL;
    if (!group)
        return hccl_refusal();
    communicator_release(group);
    return HCCL_SUCCESS;
}

/* For a question whose answer goes to `result`. Hold the lock. NULL after refusing. */
static const communicator *asked(const api_call *call, HcclComm handle, const void *result,
                                 const char *argument)
{
    if (!require_present(call, result, argument))
        return NULL;
    return handle_require(call, handle, HANDLE_COMMUNICATOR, "comm", bad_handle_status(handle));
}

HcclResult HcclGetRankId(HcclComm comm, uint32_t *rank)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const communicator *group = asked(&call, comm, rank, "rank");
    if (!group)
        return hccl_refusal();
    *rank = (uint32_t)group->rank;
    return HCCL_SUCCESS;
}

HcclResult HcclGetRankSize(HcclComm comm, uint32_t *rankSize)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const communicator *group = asked(&call, comm, rankSize, "rankSize");
    if (!group)
        return hccl_refusal();
    *rankSize = (uint32_t)group->size;
    return HCCL_SUCCESS;
}

HcclResult HcclGetCommName(HcclComm comm, char *commName)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const communicator *group = asked(&call, comm, commName, "commName");
    if (!group)
        return hccl_refusal();
    memcpy(commName, group->settings.name, strlen(group->settings.name) + 1);
    return HCCL_SUCCESS;
}

HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult *asyncError)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const communicator *group = asked(&call, comm, asyncError, "asyncError");
    if (!group)
        return hccl_refusal();
    const int dead = communicator_dead_rank(group);
    *asyncError = dead < 0 ? HCCL_SUCCESS : HCCL_E_REMOTE;
    if (dead >= 0) {
        /* PyTorch's watchdog raises with this text. */
        const link_peer peer = link_peer_of(group->mesh, group->peers[dead]);
        answer_no(&call, HCCL_E_REMOTE, "rank %d (process %d on %s) has died or cannot be reached",
                  dead, peer.process, peer.host);
    }
    return HCCL_SUCCESS;
}
