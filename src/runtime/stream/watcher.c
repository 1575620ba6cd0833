#include "runtime/stream/watcher.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/rounding.h"
#include "base/thread_start.h"
#include "runtime/stream/scheduler.h"
#include "runtime/stream/wait.h"

struct watcher {
    SLIST_ENTRY(watcher) next_idle;
    pthread_cond_t has_work;
    bool is_busy;
    int bell;               /* an eventfd, for cutting its sleep short */
    struct watcher **place; /* NULL once cancelled */
    int descriptor;
    int64_t deadline;
};

static SLIST_HEAD(, watcher) idle;

static void sleep_until_woken(const struct watcher *self)
{
    struct pollfd sources[] = {{self->descriptor, POLLIN, 0}, {self->bell, POLLIN, 0}};
    const int64_t left = self->deadline - least(self->deadline, clock_now());
    const struct timespec time = {.tv_sec = left / SECOND, .tv_nsec = left % SECOND};
    waiter sleeper;
    waiter_enter(&sleeper, NULL);
    const int depth = lock_suspend();
    ppoll(sources, 2, self->deadline ? &time : NULL, NULL);
    lock_resume(depth);
    waiter_leave(&sleeper);
}

static void *serve(void *argument)
{
    struct watcher *self = argument;
    LOCK_SCOPE;
    for (;;) {
        while (!self->is_busy)
            lock_sleep(&self->has_work, 0);
        sleep_until_woken(self);
        if (self->place) {
            *self->place = NULL;
            this_thread.has_finding = false;
            scheduler_run();
        } else {
            eventfd_read(self->bell, &(eventfd_t){0});
        }
        self->is_busy = false;
        SLIST_INSERT_HEAD(&idle, self, next_idle);
    }
    return NULL;
}

static struct watcher *watcher_create(void)
{
    struct watcher *created = malloc(sizeof *created);
    if (!created)
        return NULL;
    *created =
        (struct watcher){.has_work = PTHREAD_COND_INITIALIZER, .bell = eventfd(0, EFD_CLOEXEC)};
    if (created->bell >= 0 && thread_start(serve, created))
        return created;
    if (created->bell >= 0)
        close(created->bell);
    free(created);
    return NULL;
}

bool watch_begin(struct watcher **place, int descriptor, int64_t deadline)
{
    struct watcher *chosen = SLIST_FIRST(&idle);
    if (chosen)
        SLIST_REMOVE_HEAD(&idle, next_idle);
    else
        chosen = watcher_create();
    if (!chosen)
        return false;
    chosen->is_busy = true;
    chosen->place = place;
    chosen->descriptor = descriptor;
    chosen->deadline = deadline;
    pthread_cond_signal(&chosen->has_work);
    *place = chosen;
    return true;
}

void watch_cancel(struct watcher **place)
{
    if (!*place)
        return;
    (*place)->place = NULL;
    eventfd_write((*place)->bell, 1);
    *place = NULL;
}
