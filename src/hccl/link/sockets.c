#include "hccl/link/sockets.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static socket_address *claims;
static size_t claim_count;

static socket_address *find_claim(const socket_address *address)
{
    for (size_t i = 0; i < claim_count; i++)
        if (memcmp(claims[i].bytes, address->bytes, sizeof *address) == 0)
            return &claims[i];
    return NULL;
}

typedef struct open_socket {
    int descriptor;
    bool listens;
    socket_address near, far;
} open_socket;

static void each_socket(void (*visit)(const open_socket *, void *), void *context)
{
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        open_socket found = {.descriptor = (int)strtol(entry->d_name, NULL, 10)};
        socklen_t length = sizeof found.near;
        if (entry->d_name[0] == '.' || getsockname(found.descriptor, &found.near.any, &length) != 0)
            continue;
        length = sizeof found.far;
        getpeername(found.descriptor, &found.far.any, &length);
        int listens = 0;
        length = sizeof listens;
        getsockopt(found.descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &length);
        found.listens = listens;
        visit(&found, context);
    }
    closedir(directory);
}

static bool is_claimed(const open_socket *found)
{
    return find_claim(&found->near) || find_claim(&found->far);
}

static void close_if_claimed(const open_socket *found, void *unused)
{
    (void)unused;
    if (is_claimed(found))
        close(found->descriptor);
}

static void hold(void)
{
    pthread_mutex_lock(&lock);
}

static void let_go(void)
{
    pthread_mutex_unlock(&lock);
}

static void enter_child(void)
{
    if (claim_count)
        each_socket(close_if_claimed, NULL);
    claim_count = 0;
    let_go();
}

static void watch_for_forks(void)
{
    pthread_atfork(hold, let_go, enter_child);
}

void sockets_claim(const socket_address *listener)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    if (listener->any.sa_family == AF_UNSPEC)
        return;
    hold();
    socket_address *grown = realloc(claims, (claim_count + 1) * sizeof *claims);
    if (grown) {
        claims = grown;
        claims[claim_count++] = *listener;
    }
    let_go();
}

void sockets_unclaim(const socket_address *listener)
{
    hold();
    socket_address *claim = find_claim(listener);
    if (claim)
        *claim = claims[--claim_count];
    let_go();
}

static void seal(const open_socket *found, void *listener)
{
    if (is_claimed(found))
        fcntl(found->descriptor, F_SETFD, FD_CLOEXEC);
    /* The descriptor is UCX's to close. */
    struct sock_filter drop_all = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = {1, &drop_all};
    if (found->listens && memcmp(found->near.bytes, listener, sizeof found->near) == 0)
        setsockopt(found->descriptor, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
}

void sockets_seal(const socket_address *listener)
{
    socket_address sealed = *listener;
    hold();
    each_socket(seal, &sealed);
    let_go();
}

static void note_listener(const open_socket *found, void *context)
{
    port_set *ports = context;
    uint16_t port = address_port(&found->near);
    if (found->listens)
        ports->bits[port / 8] |= 1 << port % 8;
}

void sockets_list_listeners(port_set *ports)
{
    *ports = (port_set){0};
    each_socket(note_listener, ports);
}

typedef struct listener_search {
    const port_set *before;
    const void *text;
    size_t bytes;
    socket_address result;
} listener_search;

static void consider_listener(const open_socket *found, void *context)
{
    listener_search *search = context;
    uint16_t port = address_port(&found->near);
    bool is_new = found->listens && port && !(search->before->bits[port / 8] & 1 << port % 8);
    if (is_new && !is_claimed(found) &&
        memmem(search->text, search->bytes, &found->near.v4.sin_port, sizeof port))
        search->result = found->near;
}

socket_address sockets_new_listener(const port_set *before, const void *text, size_t bytes)
{
    listener_search search = {.before = before, .text = text, .bytes = bytes};
    hold();
    each_socket(consider_listener, &search);
    let_go();
    return search.result;
}
