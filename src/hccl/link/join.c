/* A rank's side of the rendezvous. */
#include "base/clock.h"
#include "hccl/link/error.h"
#include "hccl/link/mesh.h"
#include "hccl/link/sockets.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    RETRY_MILLISECONDS = 10,
    ANSWER_SECONDS = 5
};

_Static_assert(sizeof(root_location) <= LINK_ROOT_INFO_BYTES, "root info must fit");

typedef struct joining {
    const link_request *request;
    link_error *error;
    root_location root;
    int connection;
    int64_t deadline;
    int64_t warning_time; /* INT64_MAX once it has passed */
} joining;

link_status link_make_root_info(const link_network *network, char info[LINK_ROOT_INFO_BYTES],
                                link_error *error)
{
    interface where;
    link_status status = interface_find(network, &where, error);
    if (status != LINK_OK)
        return status;
    root_location root = {{RENDEZVOUS_MAGIC, {{0}}}, machine_id(), where.address};
    int cause = getentropy(&root.ticket.key, sizeof root.ticket.key) == 0
                    ? root_start(&root.address, &root.ticket)
                    : errno;
    if (cause)
        return fail(error, LINK_BROKEN, "cannot listen on %s: %s", where.name, strerror(cause));
    memset(info, 0, LINK_ROOT_INFO_BYTES);
    memcpy(info, &root, sizeof root);
    return LINK_OK;
}

static link_status read_root_info(joining *self)
{
    root_location *root = &self->root;
    memcpy(root, self->request->root_info, sizeof *root);
    if (memcmp(root->ticket.magic, RENDEZVOUS_MAGIC, sizeof RENDEZVOUS_MAGIC) != 0 ||
        !address_port(&root->address))
        return fail(
            self->error, LINK_REFUSED,
            "the root info was not filled in by HcclGetRootInfo of this version of aclshim");
    if (address_is_loopback(&root->address) && root->machine != machine_id())
        return fail(self->error, LINK_REFUSED,
                    "the root info is from another machine, which listens only on loopback; set "
                    "HCCL_IF_IP or HCCL_SOCKET_IFNAME on every machine");
    return LINK_OK;
}

/* On one machine a name is an abstract socket. Unlike a file, that goes when its owner is killed.
 */
static link_status locate_by_name(joining *self)
{
    const link_request *request = self->request;
    root_location *root = &self->root;
    uint64_t hash = hash_bytes(0, request->name, strlen(request->name));
    root->ticket = (ticket){RENDEZVOUS_MAGIC, {{hash}}};
    if (!request->root_address) {
        root->address.local.family = AF_UNIX;
        snprintf(root->address.local.name + 1, sizeof root->address.local.name - 1,
                 "aclshim-%u-%016" PRIx64, geteuid(), hash);
    } else if (!address_parse(request->root_address, request->root_port, &root->address)) {
        return fail(self->error, LINK_REFUSED, "the root's address, \"%s\", is not an IP address",
                    request->root_address);
    }
    if (request->rank != request->root)
        return LINK_OK;
    int cause = root_start(&root->address, &root->ticket);
    /* Whoever has the name will tell every rank that this one was claimed twice. */
    if (!cause || (cause == EADDRINUSE && !request->root_address))
        return LINK_OK;
    return fail(self->error, LINK_BROKEN, "rank %d cannot listen on %s, port %d: %s", request->rank,
                address_print(&root->address).text, request->root_port, strerror(cause));
}

static bool await(int descriptor, short event, int64_t deadline)
{
    for (int64_t left; (left = deadline - clock_now()) > 0;) {
        struct pollfd watched = {.fd = descriptor, .events = event};
        if (ppoll(&watched, 1, &(struct timespec){left / SECOND, left % SECOND}, NULL) > 0)
            return true;
    }
    return false;
}

/* Returns 0 or an errno. */
static int try_to_connect(joining *self)
{
    const socket_address *address = &self->root.address;
    int connection = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0)
        return errno;
    int cause = connect(connection, &address->any, address_length(address)) == 0 ? 0 : errno;
    socklen_t length = sizeof cause;
    if (cause == EINPROGRESS && await(connection, POLLOUT, self->deadline))
        getsockopt(connection, SOL_SOCKET, SO_ERROR, &cause, &length);
    if (!cause && !is_own_user(connection))
        cause = EACCES;
    /* TCP connects a socket to itself, if it happens to be given the port that it asks for. */
    socket_address near = {0};
    length = sizeof near;
    getsockname(connection, &near.any, &length);
    if (!cause && memcmp(near.bytes, address->bytes, sizeof near) == 0)
        cause = ECONNREFUSED;
    if (cause)
        close(connection);
    else
        self->connection = connection;
    return cause == EINPROGRESS ? ETIMEDOUT : cause;
}

static link_status reach_root(joining *self)
{
    const link_request *request = self->request;
    const socket_address *address = &self->root.address;
    for (int cause; (cause = try_to_connect(self));) {
        if (request->root_info)
            return fail(self->error, cause == ETIMEDOUT ? LINK_TIMED_OUT : LINK_PEER_GONE,
                        "the root at %s, port %d, does not answer (%s): its process has ended, or "
                        "this root info has been used already",
                        address_print(address).text, address_port(address), strerror(cause));
        if (clock_now() >= self->deadline)
            return fail(self->error, LINK_TIMED_OUT,
                        "rank %d, the root, did not join in time (on %s: %s)", request->root,
                        address_print(address).text, strerror(cause));
        if (clock_now() >= self->warning_time) {
            char missing[32];
            snprintf(missing, sizeof missing, "rank %d", request->root);
            request->on_late(request->context, missing);
            self->warning_time = INT64_MAX;
        }
        poll(NULL, 0, RETRY_MILLISECONDS);
    }
    return LINK_OK;
}

/* Loopback if the root is there; else as the user says; else the way that leads to the root. */
static link_status choose_interface(const joining *self, interface *where)
{
    link_network network = self->request->network;
    socket_address near = {0};
    socklen_t length = sizeof near;
    getsockname(self->connection, &near.any, &length);
    address_text route = address_print(&near);
    if (address_is_loopback(&self->root.address))
        network = (link_network){0};
    else if (!network.address)
        network.address = route.text;
    return interface_find(&network, where, self->error);
}

static bool receive(const joining *self, void *data, size_t bytes)
{
    int64_t deadline = clock_now() + (int64_t)ANSWER_SECONDS * SECOND;
    for (size_t done = 0; done < bytes;) {
        ssize_t count = recv(self->connection, (char *)data + done, bytes - done, 0);
        if (count > 0)
            done += count;
        else if (count == 0 || errno != EAGAIN || !await(self->connection, POLLIN, deadline))
            return false;
    }
    return true;
}

static link_status lost_root(const joining *self)
{
    return fail(self->error, LINK_PEER_GONE,
                "the root on %s broke off: its process has ended or stopped, or it belongs to "
                "another communicator",
                address_print(&self->root.address).text);
}

static link_status await_verdict(joining *self, root_answer *answer)
{
    for (;;) {
        bool warns = self->warning_time < self->deadline;
        if (!await(self->connection, POLLIN, warns ? self->warning_time : self->deadline)) {
            send(self->connection, &(char){warns ? ASK_WHO_IS_MISSING : GIVE_UP}, 1, MSG_NOSIGNAL);
            self->warning_time = INT64_MAX;
        }
        if (!receive(self, answer, sizeof *answer) ||
            memcmp(answer->magic, RENDEZVOUS_MAGIC, sizeof RENDEZVOUS_MAGIC) != 0 ||
            answer->status < LINK_OK || answer->status > LINK_BROKEN)
            return lost_root(self);
        answer->reason.text[sizeof answer->reason.text - 1] = '\0';
        if (answer->status != LINK_PENDING) {
            *self->error = answer->reason;
            return (link_status)answer->status;
        }
        if (self->request->on_late)
            self->request->on_late(self->request->context, answer->reason.text);
    }
}

static link_status meet_peers(joining *self, link_mesh *mesh)
{
    const link_request *request = self->request;
    interface where;
    link_status status = choose_interface(self, &where);
    if (status == LINK_OK && request->ranks > 1)
        status = worker_open(&mesh->worker, &where, self->error);
    if (status != LINK_OK)
        return status;

    application form = {self->root.ticket,
                        {.rank = request->rank,
                         .ranks = request->ranks,
                         .process = getpid(),
                         .parent = getppid(),
                         .device = request->device,
                         .machine = machine_id(),
                         .listener = mesh->worker.listener}};
    gethostname(form.card.host, sizeof form.card.host - 1);
    memcpy(form.card.worker, mesh->worker.address, sizeof form.card.worker);
    if (send(self->connection, &form, sizeof form, MSG_NOSIGNAL) != sizeof form)
        return lost_root(self);

    root_answer answer;
    status = await_verdict(self, &answer);
    if (status != LINK_OK)
        return status;
    mesh->id = answer.mesh_id;
    mesh->key = answer.mesh_key;
    for (int32_t rank = 0; rank < request->ranks; rank++)
        if (!receive(self, &mesh->peers[rank].card, sizeof(rank_card)))
            return lost_root(self);
    /* The others may have come at the last moment. */
    int64_t at_least = clock_now() + (int64_t)ANSWER_SECONDS * SECOND;
    return mesh_connect(mesh, self->deadline > at_least ? self->deadline : at_least, self->error);
}

link_status link_join(const link_request *request, link_mesh **joined, link_error *error)
{
    if (request->rank < 0 || request->rank >= request->ranks || request->ranks > LINK_MAX_RANKS)
        return fail(error, LINK_REFUSED, "there is no rank %d of %d, with at most %d ranks",
                    request->rank, request->ranks, LINK_MAX_RANKS);
    int64_t now = clock_now();
    joining self = {.request = request,
                    .error = error,
                    .connection = -1,
                    .deadline = now + request->timeout,
                    .warning_time = request->on_late ? now + request->patience : INT64_MAX};
    link_mesh *mesh = mesh_create(request->rank, request->ranks);
    if (!mesh)
        return fail(error, LINK_BROKEN, "cannot make a communicator: %s", strerror(errno));
    link_status status = request->root_info ? read_root_info(&self) : locate_by_name(&self);
    if (status == LINK_OK) {
        sockets_claim(&self.root.address);
        status = reach_root(&self);
        if (status == LINK_OK) {
            status = meet_peers(&self, mesh);
            close(self.connection);
        }
        sockets_unclaim(&self.root.address);
    }
    if (status == LINK_OK)
        *joined = mesh;
    else
        link_leave(mesh);
    return status;
}
