#include "hccl/link/network.h"

#include "hccl/link/error.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool address_parse(const char *text, uint16_t port, socket_address *address)
{
    *address = (socket_address){0};
    if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1)
        address->any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1)
        address->any.sa_family = AF_INET6;
    address->v4.sin_port = htons(port); /* the same place in both */
    return address->any.sa_family != AF_UNSPEC;
}

address_text address_print(const socket_address *address)
{
    address_text printed = {"this machine"};
    if (address->any.sa_family == AF_INET)
        inet_ntop(AF_INET, &address->v4.sin_addr, printed.text, sizeof printed.text);
    else if (address->any.sa_family == AF_INET6)
        inet_ntop(AF_INET6, &address->v6.sin6_addr, printed.text, sizeof printed.text);
    return printed;
}

socklen_t address_length(const socket_address *address)
{
    if (address->any.sa_family == AF_INET)
        return sizeof address->v4;
    return address->any.sa_family == AF_INET6 ? sizeof address->v6 : sizeof address->local;
}

uint16_t address_port(const socket_address *address)
{
    bool has_port = address->any.sa_family == AF_INET || address->any.sa_family == AF_INET6;
    return has_port ? ntohs(address->v4.sin_port) : 0;
}

bool address_is_loopback(const socket_address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return address->any.sa_family != AF_INET6 || IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static bool has_address(const struct ifaddrs *entry, const socket_address *address)
{
    return entry->ifa_flags & IFF_RUNNING && entry->ifa_addr &&
           entry->ifa_addr->sa_family == address->any.sa_family &&
           memcmp(entry->ifa_addr, address->bytes, address_length(address)) == 0;
}

link_status interface_find(const link_network *network, interface *found, link_error *error)
{
    const char *address = network->address ? network->address : "127.0.0.1";
    *found = (interface){0};
    if (!address_parse(address, 0, &found->address))
        return fail(error, LINK_REFUSED, "\"%s\" is not an IP address", address);
    struct ifaddrs *entries;
    if (getifaddrs(&entries) != 0)
        return fail(error, LINK_BROKEN, "the network interfaces cannot be listed: %s",
                    strerror(errno));
    for (const struct ifaddrs *entry = entries; entry; entry = entry->ifa_next)
        if (has_address(entry, &found->address))
            snprintf(found->name, sizeof found->name, "%s", entry->ifa_name);
    freeifaddrs(entries);
    if (!found->name[0])
        return fail(error, LINK_REFUSED, "no interface that is up and connected has the address %s",
                    address);
    return LINK_OK;
}

/* FNV-1a. */
uint64_t hash_bytes(uint64_t seed, const void *data, size_t bytes)
{
    uint64_t hash = 0xcbf29ce484222325 ^ seed;
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
    return hash;
}

uint64_t machine_id(void)
{
    char boot[64];
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    ssize_t bytes = file < 0 ? 0 : read(file, boot, sizeof boot);
    if (file >= 0)
        close(file);
    struct stat namespace = {0};
    stat("/proc/thread-self/ns/net", &namespace);
    return hash_bytes(namespace.st_ino, boot, bytes > 0 ? (size_t)bytes : 0);
}
