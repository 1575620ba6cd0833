/* Python only notes a signal, and runs the handler when its main thread is next between
 * instructions. So a wait on that thread runs the handlers itself, as time.sleep does. */
#include "runtime/stream/interruption.h"

#include <aclshim/aclshim.h>
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "runtime/stream/scheduler.h"

enum {
    CHECK_INTERVAL = 50 * MILLISECOND
};

static struct {
    int (*is_initialized)(void);
    int (*lock)(void);
    void (*unlock)(int);
    int (*run_handlers)(void);
    int (*call_later)(int (*)(void *), void *);
    void (*take_error)(void **, void **, void **);
    void (*restore_error)(void *, void *, void *);
} python;

/* Only the main thread uses these. */
static void *raised[3];
static int64_t next_check;

static uint64_t newest_abandoned_job;

static bool find_python(void)
{
    const struct {
        const char *name;
        void *slot;
    } functions[] = {
        {"PyGILState_Ensure", (void *)&python.lock},
        {"PyGILState_Release", (void *)&python.unlock},
        {"PyErr_CheckSignals", (void *)&python.run_handlers},
        {"Py_AddPendingCall", (void *)&python.call_later},
        {"PyErr_Fetch", (void *)&python.take_error},
        {"PyErr_Restore", (void *)&python.restore_error},
        {"Py_IsInitialized", (void *)&python.is_initialized},
    };
    for (size_t i = 0; !python.is_initialized && i < sizeof functions / sizeof *functions; i++) {
        void *function = dlsym(RTLD_DEFAULT, functions[i].name);
        if (!function)
            return false;
        memcpy(functions[i].slot, (const void *)&function, sizeof function);
    }
    return python.is_initialized();
}

static int raise_now(void *unused)
{
    (void)unused;
    python.restore_error(raised[0], raised[1], raised[2]);
    raised[0] = NULL;
    return -1;
}

/* A foreign function cannot return with an exception set, so one is put off until just after. */
static void run_handlers(void)
{
    const int state = python.lock();
    void *earlier[3]; /* The call may come from a destructor, with an exception on its way. */
    python.take_error(&earlier[0], &earlier[1], &earlier[2]);
    if (python.run_handlers() != 0) {
        python.take_error(&raised[0], &raised[1], &raised[2]);
        if (python.call_later(raise_now, NULL) != 0)
            raised[0] = NULL;
    }
    python.restore_error(earlier[0], earlier[1], earlier[2]);
    python.unlock(state);
}

bool wait_is_interrupted(const api_call *call, int32_t status)
{
    if (thread_id() != getpid())
        return false;
    if (!raised[0] && clock_now() >= next_check) {
        const int depth = lock_suspend();
        if (find_python())
            run_handlers();
        lock_resume(depth);
        next_check = clock_now() + CHECK_INTERVAL;
    }
    if (!raised[0])
        return false;
    newest_abandoned_job = scheduler_newest_job();
    refuse(call, status, "a signal interrupted the wait");
    return true;
}

int64_t interruptible_until(int64_t deadline)
{
    const int64_t soon = clock_now() + CHECK_INTERVAL;
    const bool is_later = deadline == 0 || deadline > soon;
    return is_later && thread_id() == getpid() && find_python() ? soon : deadline;
}

int32_t aclshimHasAbandonedWork(void)
{
    LOCK_SCOPE;
    return scheduler_has_jobs_up_to(newest_abandoned_job);
}
