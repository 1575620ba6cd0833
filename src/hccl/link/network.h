/* Addresses, interfaces and machines. */
#ifndef ACLSHIM_HCCL_LINK_NETWORK_H
#define ACLSHIM_HCCL_LINK_NETWORK_H

#include "hccl/link/link.h"

#include <net/if.h>
#include <sys/socket.h>

/* Unused bytes are zero. */
typedef union socket_address {
    char bytes[48];
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct {
        sa_family_t family;
        char name[46]; /* abstract: it starts with a zero, and all of it counts */
    } local;
} socket_address;

typedef struct address_text {
    char text[INET6_ADDRSTRLEN];
} address_text;

bool address_parse(const char *text, uint16_t port, socket_address *address);
address_text address_print(const socket_address *address);
socklen_t address_length(const socket_address *address);
uint16_t address_port(const socket_address *address);
/* Whether only this machine can reach it. */
bool address_is_loopback(const socket_address *address);

typedef struct interface {
    char name[IF_NAMESIZE];
    socket_address address; /* with no port */
} interface;

link_status interface_find(const link_network *network, interface *found, link_error *error);

/* Differs between network namespaces too, since they do not share loopback. */
uint64_t machine_id(void);

uint64_t hash_bytes(uint64_t seed, const void *data, size_t bytes);

#endif
