/* A Python function as a task of a stream.
 *
 * The body needs Python's lock, whose holder may be waiting for the very thread that unblocks the
 * stream: torch-npu waits so for its queue. So only the launching thread calls the body itself.
 * Any other gives it a thread, and leaves the stream parked meanwhile. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/thread.h"
#include "python/calls.h"
#include "report/finding.h"
#include "runtime/byte_range.h"
#include "runtime/hooks.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/resolve.h"
#include "runtime/start.h"
#include "runtime/stream/fault.h"
#include "runtime/stream/submit.h"

typedef struct function_task {
    waiting_task work;
    aclshimTaskBody body;
    int64_t token;
    int32_t launcher;
    struct function_run *away; /* the run that is on a thread of its own, if any */
    struct function_task *next_retired;
    char name[128];
    operand operands[]; /* and then their sizes */
} function_task;

typedef struct function_run {
    function_task *owner; /* NULL once the stream has given the run up */
    aclshimTaskBody body;
    int64_t token;
    memory_hold hold;
    bool is_over;
    bool succeeded;
    char fault[FAULT_TEXT_BYTES];
    char *bytes[];
} function_run;

/* Python cannot be called while the lock is held, so it comes for these. */
static function_task *retired;

static void call_body(function_run *run)
{
    run->succeeded = run->body(run->token, run, run->bytes, run->fault, sizeof run->fault);
}

static void *call_body_away(void *argument)
{
    function_run *run = argument;
    call_body(run);
    LOCK_SCOPE;
    memory_hold_end(&run->hold);
    run->is_over = true;
    if (run->owner)
        eventfd_write(run->owner->work.descriptor, 1);
    else
        free(run);
    return NULL;
}

/* The hold keeps the bytes for a body that outlasts its task. */
static bool send_away(function_task *self, function_run *run)
{
    LOCK_SCOPE;
    pthread_t thread;
    self->work.descriptor = eventfd(0, EFD_CLOEXEC);
    if (self->work.descriptor < 0)
        return false;
    if (pthread_create(&thread, NULL, call_body_away, run) != 0) {
        close(self->work.descriptor);
        return false;
    }
    pthread_detach(thread);
    memory_hold_begin(&run->hold);
    self->away = run;
    return true;
}

static void let_go(waiting_task *work)
{
    function_task *self = (function_task *)work;
    close(work->descriptor);
    self->away->owner = NULL;
    if (self->away->is_over)
        free(self->away);
    self->away = NULL;
}

static void pass_on_fault(task *work, const function_run *run)
{
    if (!run->succeeded)
        task_fault(work, ACL_ERROR_RT_AICORE_EXCEPTION, "%s", run->fault);
}

static bool resolve_operands(task *work, char **bytes)
{
    for (int32_t i = 0; i < work->operand_count; i++) {
        const operand *range = &work->operands[i];
        const memory_span span = memory_resolve(range->base);
        bytes[i] = span.bytes;
        if (*range->shape > 0 && (span.kind == MEMORY_HOST || span.after < (size_t)*range->shape)) {
            task_fault(work, ACL_ERROR_RT_AICORE_EXCEPTION,
                       "tensor %d, at %p, is not in one live allocation, so the kernel was not run",
                       i, range->base);
            return false;
        }
    }
    return true;
}

static void begin_run(function_task *self)
{
    task *work = &self->work.base;
    function_run *run = calloc(1, sizeof *run + (size_t)work->operand_count * sizeof *run->bytes);
    if (!run) {
        task_fault(work, ACL_ERROR_RT_MEMORY_ALLOCATION, "the host has no memory left to run it");
        return;
    }
    *run = (function_run){.owner = self, .body = self->body, .token = self->token};
    if (resolve_operands(work, run->bytes)) {
        if (thread_id() == self->launcher) {
            call_body(run);
            pass_on_fault(work, run);
        } else if (send_away(self, run)) {
            return;
        } else {
            task_fault(work, ACL_ERROR_RT_RESOURCE_ALLOC_FAIL,
                       "the host would not give a thread and a descriptor to run it with");
        }
    }
    free(run);
}

static void run_task(task *work)
{
    function_task *self = (function_task *)work;
    if (!self->away)
        begin_run(self);
    LOCK_SCOPE;
    if (self->away && self->away->is_over) {
        pass_on_fault(work, self->away);
        let_go(&self->work);
    }
    self->work.awaits = self->away ? "a Python function" : NULL;
}

static void retire(task *work)
{
    LOCK_SCOPE;
    function_task *self = (function_task *)work;
    self->next_retired = retired;
    retired = self;
}

int32_t aclshimLaunchFunction(const char *name, aclshimTaskBody body, int64_t token,
                              const aclshimRange *ranges, int32_t count, aclrtStream stream)
{
    const api_call call = {"a Python kernel", THIS_CALL.site};
    function_task *self =
        malloc(sizeof *self + (size_t)count * (sizeof(operand) + sizeof(int64_t)));
    if (!self)
        return refuse(&call, ACL_ERROR_RT_MEMORY_ALLOCATION, "the host has no memory left");
    *self = (function_task){
        .work = {.base = {call, self->name, self->operands, count, run_task, retire},
                 .cancel = let_go},
        .body = body,
        .token = token,
        .launcher = thread_id(),
    };
    snprintf(self->name, sizeof self->name, "%s", name);
    int64_t *sizes = (int64_t *)(self->operands + count);
    for (int32_t i = 0; i < count; i++) {
        sizes[i] = ranges[i].size;
        self->operands[i] = byte_range("tensors", USE_OPAQUE, ranges[i].address, &sizes[i]);
        self->operands[i].member = i;
    }
    return stream_submit_waiting(stream, &self->work);
}

void aclshimTouch(void *run, int32_t range, bool writes, int32_t element_bits, int64_t offset,
                  int32_t rank, const int64_t *shape, const int64_t *strides)
{
    LOCK_SCOPE;
    const function_task *self = ((function_run *)run)->owner;
    if (!self || !checks_enabled())
        return;
    operand view = self->operands[range];
    view.use = writes ? USE_WRITE : USE_READ;
    view.offset = offset;
    view.element_bits = element_bits;
    view.rank = rank;
    view.shape = shape;
    view.strides = strides;
    on_task_touched(&self->work.base, &view, 1);
}

bool aclshimSeeksNonFinite(void)
{
    return checks_enabled() && settings.seeks_non_finite;
}

void aclshimReportNonFinite(const char *operation, const char *message)
{
    const call_site site = THIS_CALL.site;
    LOCK_SCOPE;
    const finding found = {.kind = FINDING_NON_FINITE, .call = {heap_intern(operation), site}};
    report_finding(&found, "%s", message);
}

int64_t aclshimTakeRetiredToken(void)
{
    LOCK_SCOPE;
    function_task *self = retired;
    if (!self)
        return 0;
    retired = self->next_retired;
    const int64_t token = self->token;
    free(self);
    return token;
}
