/* What is kept for each host thread. */
#ifndef ACLSHIM_BASE_THREAD_H
#define ACLSHIM_BASE_THREAD_H

#include <stdbool.h>
#include <stdint.h>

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

#endif
