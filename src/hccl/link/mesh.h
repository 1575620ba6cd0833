/* The inside of a mesh. Its mutex guards all of it, its batches and its worker, and is held
 * wherever UCX calls back. */
#ifndef ACLSHIM_HCCL_LINK_MESH_H
#define ACLSHIM_HCCL_LINK_MESH_H

#include "hccl/link/rendezvous.h"

#include <pthread.h>
#include <sys/queue.h>

typedef struct mesh_peer {
    rank_card card;
    link_peer_state state;
    uint64_t calls;
    ucp_ep_h endpoint; /* NULL once it is closed */
    bool has_greeted, has_heard_goodbye;
    bool is_unreachable; /* its endpoint is to be closed */
    bool is_settled;     /* since it went, its transfers have been failed */
} mesh_peer;

struct link_mesh {
    pthread_mutex_t mutex;
    pthread_cond_t changed; /* a peer's flags, or `has_thread` */
    int32_t rank, ranks;
    uint64_t id;
    secret key;
    pid_t process; /* a forked child leaves the mesh alone */
    int users;     /* its owner, and each batch */
    LIST_ENTRY(link_mesh) among_open;

    ucx_worker worker; /* closed when the mesh has left, and with one rank never opened */
    int doorbell;      /* an eventfd that wakes the thread */
    bool has_thread, is_stopping;
    bool was_driven;   /* a caller has made progress since the thread last looked */
    bool is_unsettled; /* a peer has gone */
    int sleepers;      /* batches, and joins and leaves, that rely on the thread */

    LIST_HEAD(, link_batch) batches;
    STAILQ_HEAD(, queued_notice) notices;
    int notice_count;
    _Atomic uint64_t calls;
    int32_t first_dead;
    mesh_peer peers[];
};

/* life_cycle.c */
link_mesh *mesh_create(int32_t rank, int32_t ranks);
/* Once the key and the cards are filled in. */
link_status mesh_connect(link_mesh *mesh, int64_t deadline, link_error *error);
/* The rest need the mutex. This one unlocks it, and frees the mesh after its last user. */
void mesh_drop(link_mesh *mesh);
/* Closes the link to a peer, which counts as dead unless it has finished. */
void mesh_lose(link_mesh *mesh, mesh_peer *peer);
/* Acts on what UCX's callbacks have noted about peers. */
void mesh_settle(link_mesh *mesh);

/* progress.c */
bool progress_start(link_mesh *mesh);
void progress_stop(link_mesh *mesh);
/* Moves bytes on the caller's thread. False if there was nothing to do. */
bool progress_make(link_mesh *mesh);
/* The caller will sleep, so the thread must watch. It undoes this with `sleepers--`. */
void progress_hand_over(link_mesh *mesh);

/* messages.c: what meshes tell each other, outside transfers. */
typedef enum message_kind {
    HELLO,
    GOODBYE,
    GOODBYE_HEARD,
    CUT, /* the sender closes the link; with the first rank that it knows to have died */
    NOTICE
} message_kind;
bool messages_listen(link_mesh *mesh);
void message_send(link_mesh *mesh, const mesh_peer *peer, message_kind kind, const void *data,
                  size_t bytes);
void messages_discard(link_mesh *mesh);

/* batch.c */
void batches_wake(link_mesh *mesh);
/* Fails the receives that nothing from this peer has matched. */
void batches_cancel_receives(link_mesh *mesh, int32_t peer);
/* Fails whatever is left, before the worker is closed. */
void batches_abandon(link_mesh *mesh);

#endif
