/* How ranks learn of each other. Each sends an application to the *root*, a thread that answers all
 * of them once the last has come. Every record has a fixed size. */
#ifndef ACLSHIM_HCCL_LINK_RENDEZVOUS_H
#define ACLSHIM_HCCL_LINK_RENDEZVOUS_H

#include "hccl/link/ucx.h"

/* Its last character is the version of everything that ranks send each other. */
#define RENDEZVOUS_MAGIC "aclshim-hccl-1"

typedef struct secret {
    uint64_t words[2];
} secret;

/* What a rank must present. */
typedef struct ticket {
    char magic[16];
    secret key;
} ticket;

/* What root info holds. */
typedef struct root_location {
    ticket ticket;
    uint64_t machine;
    socket_address address;
} root_location;

typedef struct rank_card {
    int32_t rank, ranks, process, parent, device;
    uint64_t machine;
    char host[72];
    socket_address listener;
    char worker[WORKER_ADDRESS_BYTES];
} rank_card;

typedef struct application {
    ticket ticket;
    rank_card card;
} application;

/* Single bytes, which a rank may send after its application. */
enum {
    ASK_WHO_IS_MISSING = '?',
    GIVE_UP = '!'
};

/* LINK_OK is followed by every rank's card. LINK_PENDING answers ASK_WHO_IS_MISSING. */
typedef struct root_answer {
    char magic[16];
    int64_t status;
    uint64_t mesh_id;
    secret mesh_key;
    link_error reason;
} root_answer;

/* Listens at `address`, and fills in the port if it has none. Returns 0 or an errno. */
int root_start(socket_address *address, const ticket *expected);

/* Whether the other end belongs to this user, or is on a network, where nobody can tell. */
bool is_own_user(int connection);

#endif
