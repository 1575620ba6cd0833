#include "runtime/thread.h"

#include <time.h>
#include <unistd.h>

_Thread_local thread_state this_thread;

/* A plain mutex and a depth: unlike a recursive mutex it can be slept on at any depth, and glibc
 * skips its atomic instructions while the process has one thread. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void runtime_lock(void)
{
    if (this_thread.lock_depth++ == 0)
        pthread_mutex_lock(&mutex);
}

void runtime_unlock(void)
{
    if (--this_thread.lock_depth == 0)
        pthread_mutex_unlock(&mutex);
}

void handles_lock(void)
{
    runtime_lock();
}

void handles_unlock(void)
{
    runtime_unlock();
}

int lock_suspend(void)
{
    int depth = this_thread.lock_depth;
    this_thread.lock_depth = 0;
    pthread_mutex_unlock(&mutex);
    return depth;
}

void lock_resume(int depth)
{
    pthread_mutex_lock(&mutex);
    this_thread.lock_depth = depth;
}

int64_t clock_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

void lock_sleep(pthread_cond_t *signal, int64_t deadline)
{
    if (deadline == 0) {
        pthread_cond_wait(signal, &mutex);
        return;
    }
    struct timespec time = {.tv_sec = deadline / SECOND, .tv_nsec = deadline % SECOND};
    pthread_cond_clockwait(signal, &mutex, CLOCK_MONOTONIC, &time);
}

bool lock_has_word(uintptr_t address)
{
    return address - (uintptr_t)&mutex < sizeof mutex;
}

void lock_reset_in_child(void)
{
    this_thread.id = 0;
    runtime_unlock();
}

int32_t thread_id(void)
{
    if (this_thread.id == 0)
        this_thread.id = gettid();
    return this_thread.id;
}
