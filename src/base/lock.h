/* The one lock, which guards all that threads share. It is recursive, so it may be taken in the
 * handler of a synchronous signal. */
#ifndef ACLSHIM_BASE_LOCK_H
#define ACLSHIM_BASE_LOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void lock_acquire(void);
void lock_release(void);

static inline void unlock_at_scope_end(const int *guard)
{
    (void)guard;
    lock_release();
}

/* Takes the lock until the enclosing block ends. */
#define LOCK_SCOPE                                                                                 \
    const int lock_guard __attribute__((cleanup(unlock_at_scope_end), unused)) = (lock_acquire(), 0)

/* Lets go of the lock however often it is held, to run a task or the user's code. */
int lock_suspend(void);
void lock_resume(int depth);

/* Releases the lock until the signal, or until `deadline` unless that is 0. May wake early. */
void lock_sleep(pthread_cond_t *signal, int64_t deadline);

/* Whether a thread that sleeps on this futex word is only waiting for the lock. */
bool lock_has_word(uintptr_t address);

void lock_reset_in_child(void);

#ifdef __cplusplus
}
#endif
#endif
