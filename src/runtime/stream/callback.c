#include "runtime/stream/callback.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/thread_start.h"
#include "runtime/device/process.h"
#include "runtime/stream/fault.h"
#include "runtime/stream/interruption.h"

/* A callback that its stream has reached. */
typedef struct delivery {
    STAILQ_ENTRY(delivery) neighbours;
    api_call call;
    aclrtCallback function;
    void *argument;
    struct stream *stream;
    struct mark *done; /* what a blocked stream waits for; NULL if the stream goes on */
} delivery;

/* Where deliveries wait for one thread: a context's own, or one that the user subscribed. */
struct mailbox {
    int references;
    STAILQ_HEAD(, delivery) deliveries;
    pthread_cond_t changed;
    int users; /* subscribed streams, or 1 for the context; at 0 its thread stops waiting */
    int32_t device;
    void *context;                  /* a handle */
    uint64_t thread;                /* a subscriber's pthread_t */
    LIST_ENTRY(mailbox) neighbours; /* among subscribers */
};

typedef struct callback_job {
    struct job job;
    struct mailbox *mailbox;
    aclrtCallback function;
    void *argument;
    bool blocks;
} callback_job;

static LIST_HEAD(, mailbox) subscribers;

static struct mailbox *mailbox_create(const api_call *call)
{
    struct mailbox *mailbox = new_object(call, sizeof *mailbox);
    if (mailbox) {
        STAILQ_INIT(&mailbox->deliveries);
        pthread_cond_init(&mailbox->changed, NULL);
    }
    return mailbox;
}

/* Each delivery holds a reference too, so a mailbox that goes is empty. */
static void mailbox_release(struct mailbox *mailbox)
{
    if (--mailbox->references > 0)
        return;
    if (!mailbox->context)
        LIST_REMOVE(mailbox, neighbours);
    pthread_cond_destroy(&mailbox->changed);
    free(mailbox);
}

void mailbox_close(struct mailbox *mailbox)
{
    if (!mailbox)
        return;
    mailbox->users--;
    pthread_cond_broadcast(&mailbox->changed);
    mailbox_release(mailbox);
}

void stream_unsubscribe(struct stream *stream)
{
    mailbox_close(stream->subscriber);
    stream->subscriber = NULL;
}

static void deliver(delivery *letter)
{
    stream_info *stream = &letter->stream->info;
    if (settings.checks)
        on_callback_entered(stream, &letter->call, letter->done != NULL);
    int depth = lock_suspend();
    letter->function(letter->argument);
    lock_resume(depth);
    if (letter->done && settings.checks)
        on_callback_returned(stream, &letter->call);
}

/* The caller holds a reference to the mailbox. */
static void deliver_next(struct mailbox *mailbox)
{
    delivery *letter = STAILQ_FIRST(&mailbox->deliveries);
    STAILQ_REMOVE_HEAD(&mailbox->deliveries, neighbours);
    mailbox->references--;
    /* It is done already if its stream dropped it. */
    if (!letter->done || !letter->done->reached)
        deliver(letter);
    if (letter->done)
        letter->done->reached = true;
    mark_release(letter->done);
    stream_release(letter->stream);
    free(letter);
    scheduler_run();
}

static bool has_mail(const struct mailbox *mailbox)
{
    return !STAILQ_EMPTY(&mailbox->deliveries);
}

static void *serve_context(void *argument)
{
    struct mailbox *mailbox = argument;
    LOCK_SCOPE;
    this_thread.context = mailbox->context;
    while (mailbox->users > 0 || has_mail(mailbox)) {
        if (has_mail(mailbox))
            deliver_next(mailbox);
        else
            lock_sleep(&mailbox->changed, 0);
    }
    mailbox_release(mailbox);
    return NULL;
}

static bool post(struct stream *stream, callback_job *callback)
{
    struct job *job = &callback->job;
    delivery *letter = new_object(&job->info.call, sizeof *letter);
    job->mark = letter && callback->blocks ? mark_create(&job->info.call) : NULL;
    if (!letter || (callback->blocks && !job->mark)) {
        free(letter);
        stream_fault(stream, job, ACL_ERROR_RT_INTERNAL_ERROR, "out of host memory");
        return false;
    }
    letter->call = job->info.call;
    letter->function = callback->function;
    letter->argument = callback->argument;
    letter->stream = stream_retain(stream);
    letter->done = mark_retain(job->mark);
    callback->mailbox->references++;
    STAILQ_INSERT_TAIL(&callback->mailbox->deliveries, letter, neighbours);
    pthread_cond_broadcast(&callback->mailbox->changed);
    return true;
}

/* Leaves the job as new, for a graph's next replay. */
static void stop_waiting(struct stream *stream, struct job *job)
{
    (void)stream;
    if (job->mark)
        job->mark->reached = true;
    mark_release(job->mark);
    job->mark = NULL;
}

static bool step_callback(struct stream *stream, struct job *job)
{
    if (!job->mark && !post(stream, (callback_job *)job))
        return true;
    if (job->mark && !job->mark->reached)
        return false;
    stop_waiting(stream, job);
    return true;
}

static void release_callback(struct job *job)
{
    mailbox_release(((callback_job *)job)->mailbox);
}

static const job_type callback_type = {
    .name = "callback",
    .step = step_callback,
    .cancel = stop_waiting,
    .release = release_callback,
};

static aclError enqueue(const api_call *call, struct stream *stream, callback_job wanted)
{
    callback_job *callback = job_create(call, &callback_type, sizeof *callback);
    if (!callback)
        return refusal();
    wanted.job = callback->job;
    *callback = wanted;
    callback->mailbox->references++;
    return stream_enqueue(stream, &callback->job);
}

static struct mailbox *host_functions_of(const api_call *call, struct context *context)
{
    if (context->host_functions)
        return context->host_functions;
    struct mailbox *mailbox = mailbox_create(call);
    if (!mailbox)
        return NULL;
    mailbox->references = 2; /* the context's and the thread's */
    mailbox->users = 1;
    mailbox->context = context->handle;
    if (!thread_start(serve_context, mailbox)) {
        free(mailbox);
        refuse(call, ACL_ERROR_RT_RESOURCE_ALLOC_FAIL, "the host would not start another thread");
        return NULL;
    }
    context->host_functions = mailbox;
    return mailbox;
}

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void *args)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!fn)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "fn is null");
    struct stream *found = require_open_stream(&call, stream);
    struct mailbox *mailbox = found ? host_functions_of(&call, found->context) : NULL;
    if (!mailbox)
        return refusal();
    callback_job wanted = {.mailbox = mailbox, .function = fn, .argument = args, .blocks = true};
    return enqueue(&call, found, wanted);
}

aclError aclrtLaunchCallback(aclrtCallback fn, void *userData, aclrtCallbackBlockType blockType,
                             aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    if (!fn)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "fn is null");
    if ((unsigned)blockType > ACL_CALLBACK_BLOCK)
        return refuse(&call, ACL_ERROR_INVALID_PARAM,
                      "blockType is %d, which is no aclrtCallbackBlockType", blockType);
    struct stream *found = require_open_stream(&call, stream);
    if (!found)
        return refusal();
    if (!found->subscriber)
        return refuse(&call, ACL_ERROR_RT_STREAM_NO_CB_REG,
                      "no thread serves stream %d; call aclrtSubscribeReport first",
                      found->info.id);
    callback_job wanted = {.mailbox = found->subscriber, .function = fn, .argument = userData};
    wanted.blocks = blockType == ACL_CALLBACK_BLOCK;
    return enqueue(&call, found, wanted);
}

static struct mailbox *subscriber_named(uint64_t thread)
{
    struct mailbox *mailbox = LIST_FIRST(&subscribers);
    while (mailbox && mailbox->thread != thread)
        mailbox = LIST_NEXT(mailbox, neighbours);
    return mailbox;
}

static aclError subscribe(const api_call *call, uint64_t thread, aclrtStream handle)
{
    LOCK_SCOPE;
    struct stream *stream = require_own_stream(call, handle);
    if (!stream)
        return refusal();
    if (stream->subscriber)
        return refuse(call, ACL_ERROR_RT_STREAM_SUBSCRIBE,
                      "stream %d is already served by thread %" PRIu64, stream->info.id,
                      stream->subscriber->thread);
    struct mailbox *mailbox = subscriber_named(thread);
    if (mailbox && mailbox->users > 0 && mailbox->device != stream->info.device)
        return refuse(call, ACL_ERROR_RT_THREAD_SUBSCRIBE,
                      "the thread serves device %d, but stream %d is on device %d", mailbox->device,
                      stream->info.id, stream->info.device);
    if (!mailbox) {
        mailbox = mailbox_create(call);
        if (!mailbox)
            return refusal();
        mailbox->thread = thread;
        LIST_INSERT_HEAD(&subscribers, mailbox, neighbours);
    }
    mailbox->device = stream->info.device;
    mailbox->users++;
    mailbox->references++;
    stream->subscriber = mailbox;
    return ACL_SUCCESS;
}

static aclError unsubscribe(const api_call *call, uint64_t thread, aclrtStream handle)
{
    LOCK_SCOPE;
    struct stream *stream = require_own_stream(call, handle);
    if (!stream)
        return refusal();
    if (!stream->subscriber || stream->subscriber->thread != thread)
        return refuse(call, ACL_ERROR_RT_STREAM_SUBSCRIBE,
                      "stream %d is not served by thread %" PRIu64, stream->info.id, thread);
    stream_unsubscribe(stream);
    return ACL_SUCCESS;
}

/* A serving thread polls from before its subscription until after it. */
static aclError refuse_unsubscribed(const api_call *call)
{
    return answer_no(call, ACL_ERROR_RT_THREAD_SUBSCRIBE,
                     "this thread serves no stream; pass its pthread_t to aclrtSubscribeReport");
}

static aclError process_reports(const api_call *call, int32_t timeout)
{
    LOCK_SCOPE;
    if (timeout == 0 || timeout < -1)
        return refuse(call, ACL_ERROR_INVALID_PARAM,
                      "timeout is %d, but must be positive milliseconds, or -1 to wait for ever",
                      timeout);
    if (!require_own_process(call))
        return refusal();
    struct mailbox *mailbox = subscriber_named((uint64_t)pthread_self());
    if (!mailbox)
        return refuse_unsubscribed(call);
    mailbox->references++;
    int64_t deadline = timeout < 0 ? 0 : clock_now() + (int64_t)timeout * MILLISECOND;
    while (!has_mail(mailbox) && mailbox->users > 0 && (deadline == 0 || clock_now() < deadline)) {
        lock_sleep(&mailbox->changed, interruptible_until(deadline));
        if (wait_is_interrupted(call, ACL_ERROR_RT_REPORT_TIMEOUT)) {
            mailbox_release(mailbox);
            return refusal();
        }
    }

    aclError status = ACL_SUCCESS;
    if (has_mail(mailbox))
        deliver_next(mailbox);
    else if (mailbox->users == 0)
        status = refuse_unsubscribed(call);
    else
        status = answer_no(call, ACL_ERROR_RT_REPORT_TIMEOUT, "no callback came in %d ms", timeout);
    mailbox_release(mailbox);
    return status;
}

aclError aclrtSubscribeReport(uint64_t threadId, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    return subscribe(&call, threadId, stream);
}

aclError aclrtSubscribeHostFunc(uint64_t hostFuncThreadId, aclrtStream exeStream)
{
    const api_call call = THIS_CALL;
    return subscribe(&call, hostFuncThreadId, exeStream);
}

aclError aclrtUnSubscribeReport(uint64_t threadId, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    return unsubscribe(&call, threadId, stream);
}

aclError aclrtUnSubscribeHostFunc(uint64_t hostFuncThreadId, aclrtStream exeStream)
{
    const api_call call = THIS_CALL;
    return unsubscribe(&call, hostFuncThreadId, exeStream);
}

aclError aclrtProcessReport(int32_t timeout)
{
    const api_call call = THIS_CALL;
    return process_reports(&call, timeout);
}

aclError aclrtProcessHostFunc(int32_t timeout)
{
    const api_call call = THIS_CALL;
    return process_reports(&call, timeout);
}
