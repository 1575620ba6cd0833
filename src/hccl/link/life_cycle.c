/* The life of a mesh, and what it knows of its peers. */
#include "base/clock.h"
#include "hccl/link/error.h"
#include "hccl/link/mesh.h"
#include "hccl/link/sockets.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A peer's thread answers a goodbye at once, unless its process is stopped. */
enum {
    GOODBYE_PATIENCE = 2 * SECOND
};

static pthread_mutex_t open_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, link_mesh) open_meshes;

link_mesh *mesh_create(int32_t rank, int32_t ranks)
{
    link_mesh *mesh = calloc(1, sizeof *mesh + ranks * sizeof *mesh->peers);
    if (!mesh)
        return NULL;
    mesh->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (mesh->doorbell < 0) {
        free(mesh);
        return NULL;
    }
    pthread_mutex_init(&mesh->mutex, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&mesh->changed, &monotonic);
    STAILQ_INIT(&mesh->notices);
    mesh->rank = rank;
    mesh->ranks = ranks;
    mesh->process = getpid();
    mesh->users = 1;
    mesh->first_dead = -1;
    return mesh;
}

void mesh_drop(link_mesh *mesh)
{
    bool was_last = --mesh->users == 0;
    pthread_mutex_unlock(&mesh->mutex);
    if (!was_last)
        return;
    messages_discard(mesh);
    close(mesh->doorbell);
    pthread_cond_destroy(&mesh->changed);
    pthread_mutex_destroy(&mesh->mutex);
    free(mesh);
}

void mesh_lose(link_mesh *mesh, mesh_peer *peer)
{
    if (peer->state == LINK_ALIVE) {
        peer->state = LINK_DEAD;
        if (mesh->first_dead < 0)
            mesh->first_dead = (int32_t)(peer - mesh->peers);
    }
    peer->is_unreachable = true;
    mesh->is_unsettled = true;
}

static void on_endpoint_error(void *context, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)status;
    link_mesh *mesh = context;
    for (int32_t rank = 0; rank < mesh->ranks; rank++)
        if (mesh->peers[rank].endpoint == endpoint)
            mesh_lose(mesh, &mesh->peers[rank]);
}

static void close_endpoint(mesh_peer *peer)
{
    if (!peer->endpoint)
        return;
    ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                   .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucp_ep_h endpoint = peer->endpoint;
    peer->endpoint = NULL;
    void *request = ucx.ucp_ep_close_nbx(endpoint, &at_once);
    if (UCS_PTR_IS_PTR(request))
        ucx.ucp_request_free(request);
    sockets_unclaim(&peer->card.listener);
}

void mesh_settle(link_mesh *mesh)
{
    mesh->is_unsettled = false;
    for (int32_t rank = 0; rank < mesh->ranks; rank++) {
        mesh_peer *peer = &mesh->peers[rank];
        if (peer->is_unreachable)
            close_endpoint(peer);
        if (peer->state == LINK_ALIVE || peer->is_settled)
            continue;
        peer->is_settled = true;
        message_send(mesh, peer, GOODBYE_HEARD, NULL, 0);
        batches_cancel_receives(mesh, rank);
    }
    batches_wake(mesh);
    pthread_cond_broadcast(&mesh->changed);
}

/* Returns a living peer that is still awaited at the deadline, or -1. */
static int32_t await_peers(link_mesh *mesh, message_kind kind, int64_t deadline)
{
    struct timespec limit = {deadline / SECOND, deadline % SECOND};
    progress_hand_over(mesh);
    int32_t rank = 0;
    while (rank < mesh->ranks) {
        const mesh_peer *peer = &mesh->peers[rank];
        if (rank == mesh->rank || peer->state != LINK_ALIVE ||
            (kind == HELLO ? peer->has_greeted : peer->has_heard_goodbye))
            rank++;
        else if (pthread_cond_timedwait(&mesh->changed, &mesh->mutex, &limit) != 0)
            break;
    }
    mesh->sleepers--;
    return rank < mesh->ranks ? rank : -1;
}

/* Closing a socket may discard what is on its way, so the peers must have heard first. */
static void say_goodbye(link_mesh *mesh)
{
    uint64_t calls = mesh->calls;
    for (int32_t rank = 0; rank < mesh->ranks; rank++)
        if (mesh->peers[rank].state == LINK_ALIVE)
            message_send(mesh, &mesh->peers[rank], GOODBYE, &calls, sizeof calls);
    await_peers(mesh, GOODBYE_HEARD, clock_now() + GOODBYE_PATIENCE);
}

/* With both mutexes. */
static void shut_down(link_mesh *mesh)
{
    if (!mesh->worker.handle)
        return;
    if (mesh->has_thread) {
        LIST_REMOVE(mesh, among_open);
        say_goodbye(mesh);
        progress_stop(mesh);
    }
    for (int32_t rank = 0; rank < mesh->ranks; rank++)
        close_endpoint(&mesh->peers[rank]);
    while (ucx.ucp_worker_progress(mesh->worker.handle))
        continue;
    batches_abandon(mesh);
    worker_close(&mesh->worker);
}

void link_leave(link_mesh *mesh)
{
    if (mesh->process != getpid())
        return;
    pthread_mutex_lock(&open_mutex);
    pthread_mutex_lock(&mesh->mutex);
    shut_down(mesh);
    mesh_drop(mesh);
    pthread_mutex_unlock(&open_mutex);
}

/* exit may be called by a signal's handler, on a thread that holds the mutex. */
static bool lock_patiently(pthread_mutex_t *mutex)
{
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec += 2 * (GOODBYE_PATIENCE / SECOND);
    return pthread_mutex_timedlock(mutex, &limit) == 0;
}

/* Not a destructor, since UCX's own would have run by then. */
static void leave_at_exit(void)
{
    if (!lock_patiently(&open_mutex))
        return;
    for (link_mesh *mesh; (mesh = LIST_FIRST(&open_meshes)) && lock_patiently(&mesh->mutex);) {
        shut_down(mesh);
        pthread_mutex_unlock(&mesh->mutex);
    }
    pthread_mutex_unlock(&open_mutex);
}

static void forget_meshes(void)
{
    pthread_mutex_init(&open_mutex, NULL);
    LIST_INIT(&open_meshes);
}

static void watch_process(void)
{
    atexit(leave_at_exit);
    pthread_atfork(NULL, NULL, forget_meshes);
}

/* A receive belongs to no endpoint, so only a link that exists can tell of its peer's death. */
static void greet(link_mesh *mesh, mesh_peer *peer)
{
    ucp_ep_params_t wanted = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .address = (const ucp_address_t *)peer->card.worker,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {on_endpoint_error, mesh}};
    if (ucx.ucp_ep_create(mesh->worker.handle, &wanted, &peer->endpoint) != UCS_OK) {
        peer->endpoint = NULL;
        mesh_lose(mesh, peer);
        return;
    }
    sockets_claim(&peer->card.listener);
    message_send(mesh, peer, HELLO, NULL, 0);
}

static link_status greet_all(link_mesh *mesh, int64_t deadline, link_error *error)
{
    for (int32_t rank = 0; rank < mesh->ranks; rank++)
        if (rank != mesh->rank)
            greet(mesh, &mesh->peers[rank]);
    int32_t silent = await_peers(mesh, HELLO, deadline);
    for (int32_t rank = 0; rank < mesh->ranks; rank++) {
        const mesh_peer *peer = &mesh->peers[rank];
        if (rank == silent || (peer->state != LINK_ALIVE && !peer->has_greeted))
            return fail(error, rank == silent ? LINK_TIMED_OUT : LINK_PEER_GONE,
                        "rank %d (process %d on %.64s) joined, but has died or cannot be reached "
                        "at %s",
                        rank, peer->card.process, peer->card.host,
                        address_print(&peer->card.listener).text);
    }
    return LINK_OK;
}

link_status mesh_connect(link_mesh *mesh, int64_t deadline, link_error *error)
{
    if (mesh->ranks == 1)
        return LINK_OK;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    pthread_mutex_lock(&open_mutex);
    pthread_mutex_lock(&mesh->mutex);
    bool has_started = messages_listen(mesh) && progress_start(mesh);
    if (has_started)
        LIST_INSERT_HEAD(&open_meshes, mesh, among_open);
    pthread_mutex_unlock(&open_mutex);
    link_status status = has_started ? greet_all(mesh, deadline, error)
                                     : fail(error, LINK_BROKEN, "cannot start another thread");
    sockets_seal(&mesh->worker.listener);
    pthread_mutex_unlock(&mesh->mutex);
    return status;
}

uint64_t link_mesh_id(const link_mesh *mesh)
{
    return mesh->id;
}

link_peer link_peer_of(link_mesh *mesh, int32_t peer)
{
    const mesh_peer *known = &mesh->peers[peer];
    link_peer result = {.process = known->card.process, .device = known->card.device};
    memcpy(result.host, known->card.host, sizeof result.host - 1);
    bool listens = address_port(&known->card.listener);
    snprintf(result.address, sizeof result.address, "%s",
             listens ? address_print(&known->card.listener).text : "127.0.0.1");
    pthread_mutex_lock(&mesh->mutex);
    result.state = known->state;
    result.calls = known->calls;
    pthread_mutex_unlock(&mesh->mutex);
    return result;
}

int32_t link_first_dead(link_mesh *mesh)
{
    pthread_mutex_lock(&mesh->mutex);
    int32_t rank = mesh->first_dead;
    pthread_mutex_unlock(&mesh->mutex);
    return rank;
}

void link_set_calls(link_mesh *mesh, uint64_t calls)
{
    mesh->calls = calls;
}
