/* Keeps our sockets, and UCX's, out of child processes. A child that held one would keep a port
 * open, and hide its parent's death from the other ranks. A socket is known by its ends, since UCX
 * does not give out its descriptors. */
#ifndef ACLSHIM_HCCL_LINK_SOCKETS_H
#define ACLSHIM_HCCL_LINK_SOCKETS_H

#include "hccl/link/network.h"

/* A forked child closes every socket that has this listener's address at either end. Claims are
 * counted, and an address of all zeroes is ignored. */
void sockets_claim(const socket_address *listener);
void sockets_unclaim(const socket_address *listener);

/* For when every peer has connected. The listener takes no more connections, since UCX trusts
 * whoever speaks its protocol; and exec closes all claimed sockets, for children that are started
 * without fork's handlers. */
void sockets_seal(const socket_address *listener);

typedef struct port_set {
    uint8_t bits[65536 / 8];
} port_set;

/* The ports that this process listens on. */
void sockets_list_listeners(port_set *ports);

/* An unclaimed listener on a port that is not in `before`, and that `text` holds in network order.
 * All zeroes if there is none. */
socket_address sockets_new_listener(const port_set *before, const void *text, size_t bytes);

#endif
