/* The thread that introduces ranks to each other. */
#include "base/clock.h"
#include "base/thread_start.h"
#include "hccl/link/error.h"
#include "hccl/link/rendezvous.h"
#include "hccl/link/sockets.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    MAX_STRANGERS = 128,
    MAX_GUESTS = LINK_MAX_RANKS + MAX_STRANGERS,
    MAX_NAMED = 32,
    /* How long a refusal is kept for ranks that have yet to come, and a rank may take to read. */
    LINGER_SECONDS = 5,
    /* How long a full set of ranks waits for a rival. Less than a rank waits for an answer. */
    FAMILY_DOUBT = 100 * MILLISECOND,
    STRANGERS_DOUBT = 2 * SECOND,
};

typedef struct guest {
    int connection; /* -1 once it is closed */
    size_t received;
    application form;
} guest;

typedef struct root {
    int listener;
    socket_address address;
    ticket expected;
    root_answer verdict; /* LINK_PENDING until there is one */
    int64_t closing_time;
    int64_t accepting_time; /* 0 until every rank has come */
    int32_t ranks, applied;
    size_t guest_count;
    guest guests[MAX_GUESTS];        /* oldest first */
    rank_card cards[LINK_MAX_RANKS]; /* `ranks` is 0 in those that are missing */
} root;

bool is_own_user(int connection)
{
    int family = AF_UNSPEC;
    socklen_t length = sizeof family;
    getsockopt(connection, SOL_SOCKET, SO_DOMAIN, &family, &length);
    if (family != AF_UNIX)
        return true;
    struct ucred other;
    length = sizeof other;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &other, &length) == 0 &&
           other.uid == geteuid();
}

static bool has_applied(const guest *visitor)
{
    return visitor->received == sizeof visitor->form;
}

static void dismiss(guest *visitor)
{
    close(visitor->connection);
    visitor->connection = -1;
}

/* Such as "ranks 2, 3 and 5". */
static link_error name_missing(const root *self)
{
    link_error names;
    int32_t missing = self->ranks - self->applied;
    int length = sprintf(names.text, missing == 1 ? "rank" : "ranks");
    for (int32_t rank = 0, named = 0; rank < self->ranks && named < MAX_NAMED; rank++) {
        if (self->cards[rank].ranks)
            continue;
        named++;
        const char *separator = named == missing ? " and " : ", ";
        length += sprintf(names.text + length, "%s%d", named == 1 ? " " : separator, rank);
    }
    if (missing > MAX_NAMED)
        sprintf(names.text + length, " and %d more", missing - MAX_NAMED);
    return names;
}

static bool meets_by_name(const root *self)
{
    return self->address.any.sa_family == AF_UNIX;
}

/* Whether every rank is in this process, or else in a child of it. */
static bool all_belong_to(const root *self, int32_t process, bool or_child)
{
    for (const rank_card *card = self->cards; card < self->cards + self->ranks; card++)
        if (card->process != process && !(or_child && card->parent == process))
            return false;
    return true;
}

/* Two jobs may use one name, and the first to come for each rank may be of either. Only a second
 * claim tells that from one job that was started from several shells, so it is given time. */
static int64_t time_for_rivals(const root *self)
{
    const rank_card *first = &self->cards[0];
    if (!meets_by_name(self) || all_belong_to(self, first->process, false))
        return 0;
    bool is_family = all_belong_to(self, first->process, true) ||
                     (first->parent > 1 && all_belong_to(self, first->parent, true));
    return is_family ? FAMILY_DOUBT : STRANGERS_DOUBT;
}

static link_status enrol(root *self, const rank_card *card)
{
    link_error *reason = &self->verdict.reason;
    for (int32_t rank = 0; rank < self->ranks; rank++) {
        const rank_card *other = &self->cards[rank];
        if (!other->ranks)
            continue;
        if (other->ranks != card->ranks)
            return fail(reason, LINK_REFUSED, "rank %d gave nRanks %d, but rank %d gave nRanks %d",
                        rank, other->ranks, card->rank, card->ranks);
        if (rank == card->rank)
            return fail(
                reason, LINK_REFUSED,
                "rank %d was claimed twice: by process %d on %s and by process %d on %s%s", rank,
                other->process, other->host, card->process, card->host,
                meets_by_name(self)
                    ? "; jobs that start together each need a rank table or commDomain of their own"
                    : "");
    }
    for (int32_t rank = 0; rank < self->ranks; rank++) {
        const rank_card *other = &self->cards[rank];
        if (other->ranks && other->machine == card->machine && other->device == card->device)
            return fail(reason, LINK_REFUSED,
                        "ranks %d and %d are both on device %d of %s, and each needs its own",
                        rank < card->rank ? rank : card->rank,
                        rank < card->rank ? card->rank : rank, card->device, card->host);
    }
    self->ranks = card->ranks;
    self->cards[card->rank] = *card;
    if (self->applied == self->ranks)
        self->accepting_time = clock_now() + time_for_rivals(self);
    return LINK_PENDING;
}

static bool is_valid(const root *self, const application *form)
{
    /* In constant time. */
    uint8_t difference = 0;
    for (size_t i = 0; i < sizeof form->ticket; i++)
        difference |= ((const uint8_t *)&form->ticket)[i] ^ ((const uint8_t *)&self->expected)[i];
    const rank_card *card = &form->card;
    return !difference && card->rank >= 0 && card->rank < card->ranks &&
           card->ranks <= LINK_MAX_RANKS && memchr(card->host, 0, sizeof card->host);
}

static void hear_application(root *self, guest *visitor)
{
    ssize_t bytes = recv(visitor->connection, (char *)&visitor->form + visitor->received,
                         sizeof visitor->form - visitor->received, MSG_DONTWAIT);
    if (bytes > 0)
        visitor->received += bytes;
    if (bytes <= 0 || (has_applied(visitor) && !is_valid(self, &visitor->form))) {
        dismiss(visitor);
    } else if (has_applied(visitor)) {
        self->applied++;
        if (self->verdict.status == LINK_PENDING)
            self->verdict.status = enrol(self, &visitor->form.card);
    }
}

static void hear_request(root *self, guest *visitor)
{
    char request = 0;
    recv(visitor->connection, &request, 1, MSG_DONTWAIT);
    /* If nobody is missing, the verdict will be the answer. */
    if (self->verdict.status != LINK_PENDING || (request && self->accepting_time))
        return;
    const rank_card *card = &visitor->form.card;
    if (request == ASK_WHO_IS_MISSING) {
        root_answer answer = {RENDEZVOUS_MAGIC, .status = LINK_PENDING};
        fail(&answer.reason, LINK_PENDING, "%s", name_missing(self).text);
        send(visitor->connection, &answer, sizeof answer, MSG_NOSIGNAL);
    } else if (request == GIVE_UP) {
        self->verdict.status =
            fail(&self->verdict.reason, LINK_TIMED_OUT, "%s of %d did not join in time",
                 name_missing(self).text, self->ranks);
    } else {
        self->verdict.status = fail(&self->verdict.reason, LINK_PEER_GONE,
                                    "rank %d (process %d on %s) died while the ranks were joining",
                                    card->rank, card->process, card->host);
    }
}

/* Forgets the dismissed, and the oldest stranger if there are too many to admit another. */
static void make_room(root *self)
{
    size_t strangers = 0;
    for (size_t i = self->guest_count; i-- > 0;) {
        guest *visitor = &self->guests[i];
        if (visitor->connection >= 0 && !has_applied(visitor) && ++strangers >= MAX_STRANGERS)
            dismiss(visitor);
    }
    size_t kept = 0;
    for (size_t i = 0; i < self->guest_count; i++)
        if (self->guests[i].connection >= 0)
            self->guests[kept++] = self->guests[i];
    self->guest_count = kept;
}

static void admit(root *self)
{
    int connection = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0) {
        if ((errno == EMFILE || errno == ENFILE) && self->verdict.status == LINK_PENDING)
            self->verdict.status = fail(&self->verdict.reason, LINK_BROKEN,
                                        "the root cannot accept another rank: %s", strerror(errno));
        return;
    }
    if (!is_own_user(connection) || self->guest_count == MAX_GUESTS) {
        close(connection);
        return;
    }
    struct timeval limit = {.tv_sec = LINGER_SECONDS};
    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    self->guests[self->guest_count++] = (guest){.connection = connection};
}

static void listen_once(root *self)
{
    make_room(self);
    struct pollfd watched[MAX_GUESTS + 1];
    size_t count = self->guest_count;
    for (size_t i = 0; i < count; i++)
        watched[i] = (struct pollfd){.fd = self->guests[i].connection, .events = POLLIN};
    watched[count] = (struct pollfd){.fd = self->listener, .events = POLLIN};
    if (poll(watched, count + 1, self->closing_time || self->accepting_time ? 20 : -1) <= 0)
        return;
    for (size_t i = 0; i < count; i++) {
        if (watched[i].revents && has_applied(&self->guests[i]))
            hear_request(self, &self->guests[i]);
        else if (watched[i].revents)
            hear_application(self, &self->guests[i]);
    }
    if (watched[count].revents)
        admit(self);
}

static void announce_to(root *self, bool own_process)
{
    for (size_t i = 0; i < self->guest_count; i++) {
        guest *visitor = &self->guests[i];
        if (visitor->connection < 0 || !has_applied(visitor) ||
            (visitor->form.card.process == getpid()) != own_process)
            continue;
        bool has_cards = self->verdict.status == LINK_OK;
        send(visitor->connection, &self->verdict, sizeof self->verdict,
             MSG_NOSIGNAL | (has_cards ? MSG_MORE : 0));
        if (has_cards)
            send(visitor->connection, self->cards, self->ranks * sizeof *self->cards, MSG_NOSIGNAL);
        dismiss(visitor);
    }
}

static void *serve(void *argument)
{
    root *self = argument;
    for (bool is_over = false; !is_over;) {
        listen_once(self);
        if (self->verdict.status == LINK_PENDING && self->accepting_time &&
            clock_now() >= self->accepting_time)
            self->verdict.status = LINK_OK;
        if (self->verdict.status == LINK_PENDING)
            continue;
        if (!self->closing_time)
            self->closing_time = clock_now() + (int64_t)LINGER_SECONDS * SECOND;
        is_over = self->verdict.status != LINK_REFUSED || self->applied >= self->ranks ||
                  clock_now() > self->closing_time;
        /* Before anyone hears, and may join again by the same name. */
        if (is_over)
            close(self->listener);
        /* This process may exit as soon as its own rank has heard. */
        announce_to(self, false);
        announce_to(self, true);
    }
    for (size_t i = 0; i < self->guest_count; i++)
        if (self->guests[i].connection >= 0)
            dismiss(&self->guests[i]);
    sockets_unclaim(&self->address);
    free(self);
    return NULL;
}

static bool open_listener(root *self)
{
    int yes = 1;
    socklen_t length = address_length(&self->address);
    self->listener =
        socket(self->address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return self->listener >= 0 &&
           setsockopt(self->listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
           bind(self->listener, &self->address.any, length) == 0 &&
           listen(self->listener, MAX_GUESTS) == 0 &&
           getsockname(self->listener, &self->address.any, &length) == 0;
}

int root_start(socket_address *address, const ticket *expected)
{
    root *self = calloc(1, sizeof *self);
    if (!self)
        return ENOMEM;
    self->address = *address;
    self->expected = *expected;
    root_answer *verdict = &self->verdict;
    *verdict = (root_answer){RENDEZVOUS_MAGIC, .status = LINK_PENDING};
    if (open_listener(self) && getentropy(&verdict->mesh_id, sizeof verdict->mesh_id) == 0 &&
        getentropy(&verdict->mesh_key, sizeof verdict->mesh_key) == 0) {
        *address = self->address;
        sockets_claim(address);
        if (thread_start(serve, self))
            return 0;
        sockets_unclaim(address);
        errno = EAGAIN;
    }
    int cause = errno;
    if (self->listener >= 0)
        close(self->listener);
    free(self);
    return cause;
}
