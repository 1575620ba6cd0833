/* Moving bytes between ranks. A *mesh* is one rank's connections to all the other ranks of a root
 * communicator, and "peer" is a rank of that communicator.
 *
 * Any thread may call anything here, though only one at a time for each batch. Nothing here takes
 * the runtime's lock, or calls back. */
#ifndef ACLSHIM_HCCL_LINK_LINK_H
#define ACLSHIM_HCCL_LINK_LINK_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LINK_MAX_RANKS = 1024,
    LINK_ROOT_INFO_BYTES = 128,
    LINK_NOTICE_BYTES = 1024,
};

typedef enum link_status {
    LINK_OK,
    LINK_PENDING,   /* only of transfers */
    LINK_REFUSED,   /* bad root info, or ranks that contradict each other */
    LINK_TIMED_OUT, /* only of joining */
    LINK_PEER_GONE, /* see link_peer_of */
    LINK_TOO_LONG,  /* a message was longer than its receive */
    LINK_BROKEN,    /* the system or UCX failed us */
} link_status;

/* Why a call failed: a sentence, with no full stop. */
typedef struct link_error {
    char text[512];
} link_error;

typedef struct link_mesh link_mesh;

/* Joining. */

/* Where to listen. */
typedef struct link_network {
    const char *address; /* numeric. NULL is loopback, or the way to a root that is elsewhere */
} link_network;

/* Starts a thread that introduces to each other the ranks that join with these bytes. */
link_status link_make_root_info(const link_network *network, char info[LINK_ROOT_INFO_BYTES],
                                link_error *error);

typedef struct link_request {
    int32_t rank, ranks;
    int32_t device;  /* physical; two ranks of one machine may not share one */
    int64_t timeout; /* in nanoseconds */
    link_network network;

    /* How the ranks find each other: by `root_info`, or else by `name`. */
    const char *root_info;
    const char *name; /* any text on which the ranks agree, such as a rank table's contents */
    int32_t root;     /* with `name`: the rank that introduces the others */
    /* With `name`, across machines: the root's numeric address, and its port. */
    const char *root_address;
    uint16_t root_port;

    /* Optional. Called once, on the caller's thread, with such as "ranks 2 and 5", if they are
     * still missing after `patience` nanoseconds. */
    void (*on_late)(void *context, const char *missing);
    void *context;
    int64_t patience;
} link_request;

/* Blocks until every rank has come, so ranks of one process join from a thread each. */
link_status link_join(const link_request *request, link_mesh **joined, link_error *error);

/* Says goodbye, as the process's exit does, and waits for no call of any peer. Batches that are
 * still posted fail, and must still be released. */
void link_leave(link_mesh *mesh);

/* Random, and the same on all ranks. It gives away nothing that a peer must present. */
uint64_t link_mesh_id(const link_mesh *mesh);

/* Peers. */

typedef enum link_peer_state {
    LINK_ALIVE,
    LINK_FINISHED, /* it left, or its process called exit */
    LINK_DEAD,     /* it was killed, or cannot be reached */
} link_peer_state;

typedef struct link_peer {
    link_peer_state state;
    uint64_t calls; /* once it has finished: its last link_set_calls */
    int32_t process, device;
    char host[65];
    char address[INET6_ADDRSTRLEN];
} link_peer;

/* Also of the mesh's own rank. */
link_peer link_peer_of(link_mesh *mesh, int32_t peer);

/* The first peer to have died, or -1. */
int32_t link_first_dead(link_mesh *mesh);

/* What the goodbye will say. */
void link_set_calls(link_mesh *mesh, uint64_t calls);

/* Transfers. A receive takes the oldest message of its peer with its tag. A send of up to 256 KiB
 * may end before it is received; a longer one is never buffered. What a peer sent before it went
 * can still be received. */

typedef struct link_transfer {
    int32_t peer; /* never the mesh's own rank */
    bool sends;
    uint64_t tag; /* all 64 bits are the caller's */
    void *data;
    size_t bytes; /* a receive also takes a shorter message */
} link_transfer;

typedef struct link_batch link_batch;

/* Starts them all, and copies the list. NULL without memory or descriptors. */
link_batch *link_post(link_mesh *mesh, const link_transfer *transfers, size_t count);

/* LINK_OK once all have ended, the first failure as soon as there is one, or LINK_PENDING. The
 * first test of a batch moves bytes itself for some microseconds, to spare a prompt peer's answer
 * the way through other threads. */
link_status link_test(link_batch *batch);

/* After LINK_PENDING: readable once a transfer has ended or a notice has come. The next link_test
 * clears it, and link_release closes it. */
int link_descriptor(const link_batch *batch);

/* Of one transfer. `received`, unless NULL, gets the length of a message that has come. */
link_status link_outcome(link_batch *batch, size_t index, size_t *received);

/* Nothing touches the transfers' bytes after this. Giving up a long send, or a long message that
 * is half received, cuts the link to that peer, and each then counts the other as dead. Accepts
 * NULL. */
void link_release(link_batch *batch);

/* Notices: small messages that need no receive, and arrive in order. */

typedef struct link_notice {
    int32_t peer;
    uint32_t bytes;
    char data[LINK_NOTICE_BYTES];
} link_notice;

/* Never waits. A notice to a peer that has gone is dropped. */
void link_notify(link_mesh *mesh, int32_t peer, const void *data, size_t bytes);

/* The oldest that has not been taken, if any. Only the latest 1024 are kept. */
bool link_take_notice(link_mesh *mesh, link_notice *notice);

#endif
