/* Lists of sends and receives. */
#include "base/clock.h"
#include "hccl/link/mesh.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    /* About what it costs to sleep, and be woken through two threads. */
    SPIN_TIME = MILLISECOND / 5,
    /* For transfers that are given up to end by themselves, before their link is cut. */
    GRACE_TIME = 200 * MILLISECOND,
};

typedef struct transfer_slot {
    link_batch *batch;
    int32_t peer;
    bool sends;
    link_status status;
    size_t received;
    void *request; /* UCX's, while it is pending */
} transfer_slot;

struct link_batch {
    link_mesh *mesh;
    LIST_ENTRY(link_batch) among_posted;
    link_status failure; /* the first; or LINK_OK */
    size_t count, pending;
    int descriptor; /* made when it is first needed */
    bool was_tested, is_asleep, is_signalled;
    transfer_slot slots[];
};

static void wake(link_batch *batch)
{
    if (!batch->is_asleep)
        return;
    batch->is_signalled = true;
    eventfd_write(batch->descriptor, 1);
}

static void set_asleep(link_batch *batch, bool is_asleep)
{
    if (is_asleep && !batch->is_asleep)
        progress_hand_over(batch->mesh);
    else if (!is_asleep && batch->is_asleep)
        batch->mesh->sleepers--;
    batch->is_asleep = is_asleep;
}

static void end(transfer_slot *slot, ucs_status_t status)
{
    if (slot->status != LINK_PENDING)
        return;
    link_batch *batch = slot->batch;
    if (slot->request)
        ucx.ucp_request_free(slot->request);
    slot->request = NULL;
    if (status == UCS_OK)
        slot->status = LINK_OK;
    else if (status == UCS_ERR_MESSAGE_TRUNCATED)
        slot->status = LINK_TOO_LONG;
    else if (status == UCS_ERR_NO_MEMORY || batch->mesh->is_stopping)
        slot->status = LINK_BROKEN;
    else
        slot->status = LINK_PEER_GONE;
    /* A transfer may hear of a broken link before its endpoint does. */
    if (slot->status == LINK_PEER_GONE && status != UCS_ERR_CANCELED)
        mesh_lose(batch->mesh, &batch->mesh->peers[slot->peer]);
    if (batch->failure == LINK_OK)
        batch->failure = slot->status;
    batch->pending--;
    wake(batch);
}

static void on_sent(void *request, ucs_status_t status, void *context)
{
    transfer_slot *slot = context;
    slot->request = request;
    end(slot, status);
}

static void on_received(void *request, ucs_status_t status, const ucp_tag_recv_info_t *message,
                        void *context)
{
    transfer_slot *slot = context;
    slot->request = request;
    if (status == UCS_OK)
        slot->received = message->length;
    end(slot, status);
}

/* UCX matches on the tag alone, so the source is mixed in, with the key that strangers lack. */
static ucp_tag_t wire_tag(const link_mesh *mesh, int32_t source, uint64_t tag)
{
    return tag ^ (mesh->key.words[0] + (mesh->key.words[1] | 1) * (uint64_t)source);
}

static void start(link_mesh *mesh, transfer_slot *slot, const link_transfer *transfer)
{
    const mesh_peer *peer = &mesh->peers[transfer->peer];
    bool is_gone = peer->state != LINK_ALIVE;
    if (!mesh->worker.handle || (transfer->sends && (is_gone || !peer->endpoint))) {
        end(slot, UCS_ERR_CANCELED);
        return;
    }
    ucp_request_param_t how = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                               UCP_OP_ATTR_FIELD_USER_DATA |
                                               UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                               .memory_type = UCS_MEMORY_TYPE_HOST,
                               .user_data = slot};
    void *request;
    if (transfer->sends) {
        how.cb.send = on_sent;
        request = ucx.ucp_tag_send_nbx(peer->endpoint, transfer->data, transfer->bytes,
                                       wire_tag(mesh, mesh->rank, transfer->tag), &how);
    } else {
        /* Only the callback is sure to be told the length. */
        how.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
        how.cb.recv = on_received;
        request =
            ucx.ucp_tag_recv_nbx(mesh->worker.handle, transfer->data, transfer->bytes,
                                 wire_tag(mesh, transfer->peer, transfer->tag), UINT64_MAX, &how);
    }
    if (!UCS_PTR_IS_PTR(request)) {
        end(slot, UCS_PTR_STATUS(request));
    } else if (slot->status == LINK_PENDING) {
        slot->request = request;
        if (is_gone)
            ucx.ucp_request_cancel(mesh->worker.handle, request);
    }
}

link_batch *link_post(link_mesh *mesh, const link_transfer *transfers, size_t count)
{
    link_batch *batch = malloc(sizeof *batch + count * sizeof *batch->slots);
    if (!batch)
        return NULL;
    *batch = (link_batch){.mesh = mesh, .count = count, .pending = count, .descriptor = -1};
    for (size_t i = 0; i < count; i++)
        batch->slots[i] = (transfer_slot){.batch = batch,
                                          .peer = transfers[i].peer,
                                          .sends = transfers[i].sends,
                                          .status = LINK_PENDING};
    pthread_mutex_lock(&mesh->mutex);
    mesh->users++;
    LIST_INSERT_HEAD(&mesh->batches, batch, among_posted);
    for (size_t i = 0; i < count; i++)
        start(mesh, &batch->slots[i], &transfers[i]);
    pthread_mutex_unlock(&mesh->mutex);
    return batch;
}

static link_status status_of(const link_batch *batch)
{
    return batch->failure == LINK_OK && batch->pending ? LINK_PENDING : batch->failure;
}

/* Until nothing has moved for SPIN_TIME; but the caller has other things to do, so not for long. */
static void spin(link_batch *batch)
{
    link_mesh *mesh = batch->mesh;
    int64_t began = clock_now();
    for (int64_t now = began, moved = began; status_of(batch) == LINK_PENDING; now = clock_now()) {
        if (now - moved > SPIN_TIME || now - began > 20 * (int64_t)MILLISECOND)
            return;
        if (progress_make(mesh)) {
            moved = clock_now();
        } else {
            /* The peer may be waiting for this very processor. */
            pthread_mutex_unlock(&mesh->mutex);
            sched_yield();
            pthread_mutex_lock(&mesh->mutex);
        }
    }
}

link_status link_test(link_batch *batch)
{
    link_mesh *mesh = batch->mesh;
    pthread_mutex_lock(&mesh->mutex);
    if (!batch->was_tested)
        spin(batch);
    batch->was_tested = true;
    eventfd_t signals;
    if (batch->is_signalled)
        eventfd_read(batch->descriptor, &signals);
    batch->is_signalled = false;
    if (status_of(batch) == LINK_PENDING && batch->descriptor < 0) {
        /* Readable from the start if a notice came before anything could be woken. */
        batch->is_signalled = mesh->notice_count > 0;
        batch->descriptor = eventfd(batch->is_signalled, EFD_CLOEXEC | EFD_NONBLOCK);
        if (batch->descriptor < 0)
            batch->failure = LINK_BROKEN;
    }
    link_status status = status_of(batch);
    set_asleep(batch, status == LINK_PENDING);
    pthread_mutex_unlock(&mesh->mutex);
    return status;
}

int link_descriptor(const link_batch *batch)
{
    return batch->descriptor;
}

link_status link_outcome(link_batch *batch, size_t index, size_t *received)
{
    pthread_mutex_lock(&batch->mesh->mutex);
    transfer_slot slot = batch->slots[index];
    pthread_mutex_unlock(&batch->mesh->mutex);
    if (received)
        *received = slot.received;
    return slot.status;
}

/* From one peer, or from all if that is -1. UCX leaves alone those that a message has matched. */
static void cancel_receives(link_batch *batch, int32_t peer)
{
    for (size_t i = 0; i < batch->count; i++) {
        const transfer_slot *slot = &batch->slots[i];
        if (slot->request && !slot->sends && (peer < 0 || slot->peer == peer))
            ucx.ucp_request_cancel(batch->mesh->worker.handle, slot->request);
    }
}

static void drain(link_batch *batch, int64_t deadline)
{
    link_mesh *mesh = batch->mesh;
    while (batch->pending && clock_now() < deadline) {
        if (progress_make(mesh))
            continue;
        pthread_mutex_unlock(&mesh->mutex);
        poll(NULL, 0, 1);
        pthread_mutex_lock(&mesh->mutex);
    }
}

/* Once a request is freed, UCX no longer calls back for it. */
static void abandon(link_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        end(&batch->slots[i], UCS_ERR_CANCELED);
}

/* UCX can take back only a receive that nothing has matched. The rest end with their link. */
static void give_up(link_batch *batch)
{
    cancel_receives(batch, -1);
    drain(batch, clock_now() + GRACE_TIME);
    link_mesh *mesh = batch->mesh;
    int32_t cause = mesh->first_dead;
    for (size_t i = 0; i < batch->count; i++) {
        mesh_peer *peer = &mesh->peers[batch->slots[i].peer];
        if (batch->slots[i].status != LINK_PENDING || peer->is_unreachable)
            continue;
        /* UCX keeps the socket of a closed endpoint, so the peer would not notice. */
        message_send(mesh, peer, CUT, &cause, sizeof cause);
        mesh_lose(mesh, peer);
    }
    drain(batch, clock_now() + SECOND);
    abandon(batch);
}

void link_release(link_batch *batch)
{
    if (!batch)
        return;
    link_mesh *mesh = batch->mesh;
    pthread_mutex_lock(&mesh->mutex);
    set_asleep(batch, false);
    if (batch->pending)
        give_up(batch);
    LIST_REMOVE(batch, among_posted);
    mesh_drop(mesh);
    if (batch->descriptor >= 0)
        close(batch->descriptor);
    free(batch);
}

void batches_wake(link_mesh *mesh)
{
    for (link_batch *batch = LIST_FIRST(&mesh->batches); batch;
         batch = LIST_NEXT(batch, among_posted))
        wake(batch);
}

void batches_cancel_receives(link_mesh *mesh, int32_t peer)
{
    for (link_batch *batch = LIST_FIRST(&mesh->batches); batch;
         batch = LIST_NEXT(batch, among_posted))
        cancel_receives(batch, peer);
}

void batches_abandon(link_mesh *mesh)
{
    for (link_batch *batch = LIST_FIRST(&mesh->batches); batch;
         batch = LIST_NEXT(batch, among_posted)) {
        cancel_receives(batch, -1);
        abandon(batch);
    }
}
