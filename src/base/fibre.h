/* A stack of its own for a simulated core or a task, so that it can wait midway. */
#ifndef ACLSHIM_BASE_FIBRE_H
#define ACLSHIM_BASE_FIBRE_H

#include <stdbool.h>
#include <stddef.h>
#include <ucontext.h>

typedef struct fibre {
    ucontext_t inside;
    ucontext_t outside;
    char *stack;
    void (*body)(void);
    /* For the sanitizers, which must hear of every switch. */
    const void *outer_stack;
    size_t outer_size;
    void *thread;
    void *outer_thread;
    bool finished;
} fibre;

bool fibre_create(fibre *self);

const char *fibre_stack_end(const fibre *self);

/* Makes the next fibre_resume run `body`, which must end in fibre_finish. */
void fibre_prepare(fibre *self, void (*body)(void));

/* Returns when the fibre pauses or finishes. */
void fibre_resume(fibre *self);
void fibre_pause(fibre *self);

/* Abandons the stack as it is, without unwinding. */
_Noreturn void fibre_finish(fibre *self);

#endif
