/* Built together with src/hccl/link. */
#include "../../runtime/programs/scenario.h"

#include "base/clock.h"
#include "base/library_path.h"
#include "hccl/link/mesh.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#define HAS(text, words) check(strstr((text), (words)) != NULL, (text), __LINE__)

const char *library_directory(void)
{
    return getenv("LIBRARY_DIRECTORY");
}

typedef struct member {
    link_request request;
    pthread_t thread;
    link_status status;
    link_error error;
    link_mesh *mesh;
} member;

static char root_info[LINK_ROOT_INFO_BYTES];
static char job_name[32];

static void make_root_info(void)
{
    link_error error;
    OK(link_make_root_info(&(link_network){0}, root_info, &error));
}

/* By root info if there is one, and else by a name that this test has to itself. */
static member rank_of(int32_t rank, int32_t ranks)
{
    if (!job_name[0])
        snprintf(job_name, sizeof job_name, "job %d", getpid());
    return (member){.request = {.rank = rank,
                                .ranks = ranks,
                                .device = rank,
                                .timeout = 30 * (int64_t)SECOND,
                                .root_info = root_info[0] ? root_info : NULL,
                                .name = job_name}};
}

static void *join(void *argument)
{
    member *self = argument;
    self->status = link_join(&self->request, &self->mesh, &self->error);
    return NULL;
}

static void join_together(member *members, int count)
{
    for (int i = 0; i < count; i++)
        members[i].thread = spawn(join, &members[i]);
    for (int i = 0; i < count; i++)
        OK(pthread_join(members[i].thread, NULL));
}

static link_mesh *joined(member self)
{
    join(&self);
    check(self.status == LINK_OK, self.error.text, __LINE__);
    return self.mesh;
}

static void make_meshes(link_mesh **meshes, int count)
{
    member members[16];
    for (int i = 0; i < count; i++)
        members[i] = rank_of(i, count);
    join_together(members, count);
    for (int i = 0; i < count; i++) {
        check(members[i].status == LINK_OK, members[i].error.text, __LINE__);
        meshes[i] = members[i].mesh;
    }
}

static void leave_all(link_mesh **meshes, int count)
{
    for (int i = 0; i < count; i++)
        link_leave(meshes[i]);
}

static bool is_readable(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, milliseconds) == 1;
}

static link_status await(link_batch *batch)
{
    link_status status;
    while ((status = link_test(batch)) == LINK_PENDING)
        CHECK(is_readable(link_descriptor(batch), 10000));
    return status;
}

static link_status finish(link_batch *batch)
{
    link_status status = await(batch);
    link_release(batch);
    return status;
}

static link_batch *sending(link_mesh *mesh, int32_t peer, uint64_t tag, void *data, size_t bytes)
{
    return link_post(mesh, &(link_transfer){peer, true, tag, data, bytes}, 1);
}

static link_batch *receiving(link_mesh *mesh, int32_t peer, uint64_t tag, void *data, size_t bytes)
{
    return link_post(mesh, &(link_transfer){peer, false, tag, data, bytes}, 1);
}

static void exchange_all(link_mesh **meshes, int count, size_t bytes)
{
    char *sent = malloc(count * bytes + 1);
    char *received = malloc(bytes * count * count + 1);
    for (size_t i = 0; i < count * bytes; i++)
        sent[i] = (char)(i % 251);
    link_batch *batches[16];
    for (int rank = 0; rank < count; rank++) {
        link_transfer list[32];
        size_t length = 0;
        for (int peer = 0; peer < count; peer++) {
            if (peer == rank)
                continue;
            char *place = received + (rank * count + peer) * bytes;
            list[length++] = (link_transfer){peer, true, UINT64_MAX, sent + rank * bytes, bytes};
            list[length++] = (link_transfer){peer, false, UINT64_MAX, place, bytes};
        }
        batches[rank] = link_post(meshes[rank], list, length);
    }
    for (int rank = 0; rank < count; rank++) {
        OK(finish(batches[rank]));
        for (int peer = 0; peer < count; peer++)
            CHECK(peer == rank ||
                  !memcmp(received + (rank * count + peer) * bytes, sent + peer * bytes, bytes));
    }
    free(sent);
    free(received);
}

SCENARIO(threads_exchange_messages_of_any_size)
{
    make_root_info();
    link_mesh *meshes[3];
    make_meshes(meshes, 3);
    CHECK(link_mesh_id(meshes[0]) == link_mesh_id(meshes[2]));
    const size_t sizes[] = {0, 4, MIB / 4, MIB / 4 + 1, 2 * MIB + 3};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        exchange_all(meshes, 3, sizes[i]);
    leave_all(meshes, 3);
}

SCENARIO(threads_make_sixteen_ranks)
{
    link_mesh *meshes[16];
    make_meshes(meshes, 16);
    exchange_all(meshes, 16, 100);
    CHECK(link_first_dead(meshes[15]) == -1);
    leave_all(meshes, 16);
}

SCENARIO(threads_never_receive_more_than_they_asked_for)
{
    link_mesh *meshes[2];
    make_meshes(meshes, 2);
    char *sent = memset(malloc(MIB), 1, MIB);
    for (size_t bytes = 16; bytes <= MIB; bytes *= 256) {
        char place[16] = {0};
        link_batch *send = sending(meshes[0], 1, 0, sent, bytes);
        EXPECT(LINK_TOO_LONG, finish(receiving(meshes[1], 0, 0, place, 8)));
        CHECK(place[8] == 0);
        finish(send);
    }
    OK(finish(sending(meshes[0], 1, 0, sent, 3)));
    link_batch *shorter = receiving(meshes[1], 0, 0, sent, MIB);
    size_t received = 0;
    OK(await(shorter));
    OK(link_outcome(shorter, 0, &received));
    CHECK(received == 3);
    link_release(shorter);
    free(sent);
    leave_all(meshes, 2);
}

SCENARIO(threads_sleep_until_a_notice_comes)
{
    link_mesh *meshes[2];
    make_meshes(meshes, 2);
    int value = 0;
    link_batch *batch = receiving(meshes[1], 0, 0, &value, sizeof value);
    EXPECT(LINK_PENDING, link_test(batch));
    clock_t before = clock();
    CHECK(!is_readable(link_descriptor(batch), 300));
    CHECK(clock() - before < CLOCKS_PER_SEC / 20);
    link_notify(meshes[0], 1, "hello", 6);
    CHECK(is_readable(link_descriptor(batch), 10000));
    link_notice notice;
    CHECK(link_take_notice(meshes[1], &notice) && notice.peer == 0 && notice.bytes == 6);
    HAS(notice.data, "hello");
    CHECK(!link_take_notice(meshes[1], &notice));
    link_leave(meshes[1]);
    EXPECT(LINK_BROKEN, finish(batch));
    link_leave(meshes[0]);
}

SCENARIO(threads_give_up_transfers)
{
    link_mesh *meshes[2];
    make_meshes(meshes, 2);
    int given_up = 0;
    int value = 0;
    link_release(receiving(meshes[1], 0, 0, &given_up, sizeof given_up));
    OK(finish(sending(meshes[0], 1, 0, &(int){7}, sizeof value)));
    OK(finish(receiving(meshes[1], 0, 0, &value, sizeof value)));
    CHECK(value == 7 && given_up == 0);

    char *bytes = calloc(1, MIB);
    link_release(sending(meshes[0], 1, 1, bytes, MIB));
    EXPECT(LINK_PEER_GONE, finish(receiving(meshes[1], 0, 1, bytes, MIB)));
    EXPECT(LINK_PEER_GONE, finish(receiving(meshes[1], 0, 2, bytes, 1)));
    CHECK(link_first_dead(meshes[0]) == 1 && link_first_dead(meshes[1]) == 0);
    free(bytes);
    leave_all(meshes, 2);
}

static void expect_refusal(member first, member second, const char *words)
{
    make_root_info();
    member members[] = {first, second};
    members[0].request.root_info = members[1].request.root_info = root_info;
    join_together(members, 2);
    for (int i = 0; i < 2; i++) {
        EXPECT(LINK_REFUSED, members[i].status);
        HAS(members[i].error.text, words);
    }
}

SCENARIO(threads_that_contradict_each_other_are_refused)
{
    member on_device_0 = rank_of(1, 2);
    on_device_0.request.device = 0;
    expect_refusal(rank_of(0, 2), on_device_0, "ranks 0 and 1 are both on device 0");
    expect_refusal(rank_of(0, 2), rank_of(1, 3), "gave nRanks");
    /* Last, since the root above may stay for a third rank. */
    expect_refusal(rank_of(1, 2), on_device_0, "rank 1 was claimed twice");

    member late = rank_of(0, 2);
    join(&late);
    HAS(late.error.text, "has been used already");
    memset(root_info, 'x', sizeof root_info);
    join(&late);
    EXPECT(LINK_REFUSED, late.status);
}

static void note_missing(void *context, const char *missing)
{
    snprintf(context, 64, "%s", missing);
}

SCENARIO(threads_learn_who_is_missing)
{
    char missing[64] = "";
    member members[] = {rank_of(2, 5), rank_of(0, 5)};
    members[0].request.timeout = SECOND / 10;
    join(&members[0]);
    EXPECT(LINK_TIMED_OUT, members[0].status);
    HAS(members[0].error.text, "rank 0, the root, did not join in time");

    members[0].request.timeout = 2 * (int64_t)SECOND;
    members[0].request.patience = 3 * (int64_t)SECOND / 2;
    members[0].request.on_late = note_missing;
    members[0].request.context = missing;
    join_together(members, 2);
    HAS(missing, "ranks 1, 3 and 4");
    for (int i = 0; i < 2; i++) {
        EXPECT(LINK_TIMED_OUT, members[i].status);
        HAS(members[i].error.text, "ranks 1, 3 and 4 of 5 did not join in time");
    }
}

/* -1 with errno if it is refused or, for a tenth of a second, ignored. */
static int connect_to(const socket_address *address)
{
    CHECK(address_is_loopback(address) && address_port(address));
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    struct timeval limit = {.tv_usec = 100000};
    OK(setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit));
    if (connect(connection, &address->any, address_length(address)) == 0)
        return connection;
    close(connection);
    return -1;
}

static void expect_dropped(const socket_address *address, const void *data, size_t bytes)
{
    int connection = connect_to(address);
    CHECK(send(connection, data, bytes, MSG_NOSIGNAL) > 0);
    char answer;
    CHECK(is_readable(connection, 10000) && recv(connection, &answer, 1, 0) <= 0);
    close(connection);
}

SCENARIO(threads_are_not_disturbed_by_stray_bytes)
{
    make_root_info();
    root_location root;
    memcpy(&root, root_info, sizeof root);
    char noise[4096];
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (char)(i * i % 251);
    expect_dropped(&root.address, noise, sizeof noise);

    application good = {root.ticket, {.rank = 0, .ranks = 1}};
    application bad[] = {good, good, good, good, good};
    bad[0].ticket.key.words[1] ^= 1;
    bad[1].card.rank = -1;
    bad[2].card.rank = 1;
    bad[3].card.ranks = INT32_MAX;
    memset(bad[4].card.host, 'x', sizeof good.card.host);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        expect_dropped(&root.address, &bad[i], sizeof good);
    int idle[200];
    for (int i = 0; i < 200; i++)
        CHECK(send(idle[i] = connect_to(&root.address), &good, i + 1, MSG_NOSIGNAL) > 0);

    link_mesh *meshes[2];
    make_meshes(meshes, 2);
    CHECK(connect_to(&meshes[0]->worker.listener) < 0);
    exchange_all(meshes, 2, 8);
    leave_all(meshes, 2);
    for (int i = 0; i < 200; i++)
        close(idle[i]);

    /* As a worker is while its rank waits for the others. */
    interface loopback;
    link_error error;
    OK(interface_find(&(link_network){0}, &loopback, &error));
    link_mesh *waiting = mesh_create(0, 1);
    OK(worker_open(&waiting->worker, &loopback, &error));
    int connection = connect_to(&waiting->worker.listener);
    CHECK(send(connection, noise, sizeof noise, MSG_NOSIGNAL) > 0);
    for (int tries = 0; !is_readable(connection, 1); tries++) {
        CHECK(tries < 10000);
        ucx.ucp_worker_progress(waiting->worker.handle);
    }
    CHECK(recv(connection, noise, 1, 0) <= 0);
    close(connection);
    link_leave(waiting);
}

static int entries_in(const char *path)
{
    DIR *directory = opendir(path);
    CHECK(directory != NULL);
    int count = 0;
    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count;
}

static void join_and_leave(void)
{
    link_mesh *meshes[2];
    make_meshes(meshes, 2);
    exchange_all(meshes, 2, 8);
    leave_all(meshes, 2);
}

SCENARIO(leaving_frees_descriptors_and_threads)
{
    int threads = entries_in("/proc/self/task");
    join_and_leave();
    int descriptors = entries_in("/proc/self/fd");
    join_and_leave();
    for (int tries = 0;
         entries_in("/proc/self/task") > threads || entries_in("/proc/self/fd") > descriptors;
         tries++) {
        CHECK(tries < 500);
        usleep(10000);
    }
}

SCENARIO(the_programs_signals_and_environment_are_left_alone)
{
    struct sigaction before[NSIG];
    for (int number = 1; number < SIGSYS; number++)
        OK(sigaction(number, NULL, &before[number]));
    char mmap_code[16];
    memcpy(mmap_code, dlsym(RTLD_NEXT, "mmap"), sizeof mmap_code);
    join_and_leave();
    for (int number = 1; number < SIGSYS; number++) {
        struct sigaction after;
        OK(sigaction(number, NULL, &after));
        CHECK(after.sa_handler == before[number].sa_handler);
    }
    CHECK(memcmp(mmap_code, dlsym(RTLD_NEXT, "mmap"), sizeof mmap_code) == 0);
    CHECK(!getenv("UCX_MEM_EVENTS"));
}

/* Its test also runs it with another UCX loaded. */
SCENARIO(says_which_ucx_it_uses)
{
    join_and_leave();
    Dl_info library;
    CHECK(dladdr((void *)ucx.ucp_worker_create, &library));
    puts(library.dli_fname);
}

static pid_t start_rank(member self, void (*body)(link_mesh *))
{
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        static link_mesh *volatile never_left;
        never_left = joined(self);
        body(never_left);
        exit(0);
    }
    return child;
}

static void expect_success(pid_t child)
{
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void send_and_exit(link_mesh *mesh)
{
    OK(finish(sending(mesh, 0, 0, &(int){42}, sizeof(int))));
    link_set_calls(mesh, 9);
}

SCENARIO(a_rank_that_exits_has_finished)
{
    pid_t child = start_rank(rank_of(1, 2), send_and_exit);
    link_mesh *mesh = joined(rank_of(0, 2));
    int value = 0;
    EXPECT(LINK_PEER_GONE, finish(receiving(mesh, 1, 1, &value, sizeof value)));
    expect_success(child);
    OK(finish(receiving(mesh, 1, 0, &value, sizeof value)));
    EXPECT(LINK_PEER_GONE, finish(sending(mesh, 1, 0, &value, sizeof value)));
    link_peer peer = link_peer_of(mesh, 1);
    CHECK(value == 42 && peer.state == LINK_FINISHED && peer.calls == 9 && peer.process == child);
    CHECK(link_first_dead(mesh) == -1);
    link_leave(mesh);
}

static int lifeline[2];

/* Its children outlive it, as a data loader's may, until the lifeline is closed. */
static void have_children_and_die(link_mesh *mesh)
{
    close(lifeline[1]);
    dup2(lifeline[0], STDIN_FILENO);
    if (fork() == 0)
        _exit(!is_readable(lifeline[0], 60000));
    OK(posix_spawnp(&(pid_t){0}, "cat", NULL, NULL, (char *[]){"cat", NULL}, environ));
    static char long_message[MIB];
    sending(mesh, 0, 1, long_message, MIB);
    OK(finish(receiving(mesh, 0, 0, NULL, 0)));
    raise(SIGKILL);
}

static void survive(link_mesh *mesh)
{
    static char long_message[MIB];
    EXPECT(LINK_PEER_GONE, finish(receiving(mesh, 2, 5, NULL, 0)));
    EXPECT(LINK_PEER_GONE, finish(receiving(mesh, 2, 1, long_message, MIB)));
    CHECK(link_first_dead(mesh) == 2 && link_peer_of(mesh, 2).state == LINK_DEAD);
}

SCENARIO(a_killed_rank_fails_every_survivor)
{
    OK(pipe(lifeline));
    pid_t survivor = start_rank(rank_of(1, 3), survive);
    pid_t victim = start_rank(rank_of(2, 3), have_children_and_die);
    link_mesh *mesh = joined(rank_of(0, 3));
    static char long_message[MIB];
    link_batch *unreceived = sending(mesh, 2, 3, long_message, MIB);
    OK(finish(sending(mesh, 2, 0, NULL, 0)));
    survive(mesh);
    EXPECT(LINK_PEER_GONE, finish(unreceived));
    expect_success(survivor);
    CHECK(waitpid(victim, NULL, 0) == victim);
    CHECK(connect_to(&mesh->peers[2].card.listener) < 0 && errno == ECONNREFUSED);
    link_leave(mesh);
}

SCENARIO(a_child_that_exits_leaves_its_parents_links_alone)
{
    link_mesh *meshes[2];
    make_meshes(meshes, 2);
    pid_t child = fork();
    if (child == 0) {
        link_leave(meshes[0]);
        exit(0);
    }
    expect_success(child);
    exchange_all(meshes, 2, 8);
    leave_all(meshes, 2);
}

static void die(void *context, const char *missing)
{
    (void)context;
    (void)missing;
    raise(SIGKILL);
}

SCENARIO(a_killed_roots_name_is_free_again)
{
    member root = rank_of(0, 2);
    root.request.on_late = die;
    pid_t victim = start_rank(root, send_and_exit);
    int status = 0;
    CHECK(waitpid(victim, &status, 0) == victim && WTERMSIG(status) == SIGKILL);
    join_and_leave();
}

SCENARIO(a_rank_that_is_killed_while_joining_is_named)
{
    int channel[2];
    OK(pipe(channel));
    pid_t victim = fork();
    if (victim == 0) {
        CHECK(read(channel[0], root_info, sizeof root_info) == sizeof root_info);
        member self = rank_of(1, 3);
        self.request.on_late = die;
        self.request.patience = 2 * (int64_t)SECOND;
        join(&self);
        _exit(1);
    }
    make_root_info();
    CHECK(write(channel[1], root_info, sizeof root_info) == sizeof root_info);
    member self = rank_of(0, 3);
    join(&self);
    EXPECT(LINK_PEER_GONE, self.status);
    HAS(self.error.text, "rank 1 (process ");
    CHECK(waitpid(victim, NULL, 0) == victim);
}

/* Rank 0 of one job and rank 1 of another make a full set, before the first job's rank 1 comes. */
SCENARIO(two_jobs_with_one_name_are_not_mixed)
{
    member own[] = {rank_of(0, 2), rank_of(1, 2)};
    pid_t launcher = fork();
    if (launcher == 0) {
        pid_t stranger = fork();
        if (stranger == 0) {
            join(&own[1]);
            _exit(own[1].status != LINK_REFUSED);
        }
        expect_success(stranger);
        _exit(0);
    }
    own[0].thread = spawn(join, &own[0]);
    poll(NULL, 0, 500);
    join(&own[1]);
    OK(pthread_join(own[0].thread, NULL));
    EXPECT(LINK_REFUSED, own[0].status);
    HAS(own[1].error.text, "each need a rank table or commDomain of their own");
    expect_success(launcher);
}
