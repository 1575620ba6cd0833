/* What the runtime keeps for each host thread, and the one lock that they share. */
#ifndef ACLSHIM_RUNTIME_THREAD_H
#define ACLSHIM_RUNTIME_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "runtime/events.h"

typedef struct thread_state {
    int lock_depth;
    int32_t id;           /* use thread_id() */
    int32_t refusal;      /* the status of the latest refusal */
    int32_t last_error;   /* as aclrtGetLastError gives it */
    int32_t capture_mode; /* an aclmdlRICaptureMode */
    uint32_t last_job;
    bool has_finding;      /* the current call has had one, so its refusal needs none */
    void *context;         /* a handle, since another thread may destroy the context */
    void *limiting_stream; /* a handle: the stream whose core limits this thread uses */
} thread_state;

extern _Thread_local thread_state this_thread;

/* The kernel's number for the calling thread. */
int32_t thread_id(void);

static inline void unlock_at_scope_end(const int *guard)
{
    (void)guard;
    runtime_unlock();
}

/* Takes the lock until the enclosing block ends. */
#define LOCK_SCOPE                                                                                 \
    const int lock_guard __attribute__((cleanup(unlock_at_scope_end), unused)) = (runtime_lock(), 0)

/* Lets go of the lock however often it is held, to run a task or the user's code. */
int lock_suspend(void);
void lock_resume(int depth);

enum {
    MILLISECOND = 1000000,
    SECOND = 1000000000,
};

/* Monotonic, in nanoseconds. */
int64_t clock_now(void);

/* Releases the lock until the signal, or until `deadline` unless that is 0. May wake early. */
void lock_sleep(pthread_cond_t *signal, int64_t deadline);

/* Whether a thread that sleeps on this futex word is only waiting for the lock. */
bool lock_has_word(uintptr_t address);

void lock_reset_in_child(void);

#endif
