#include "tensor/plan.h"

#include <inttypes.h>
#include <stdio.h>

#include "runtime/stream/submit.h"
#include "tensor/held_refusal.h"

enum {
    SENTENCE_BYTES = 1000
};

__attribute__((format(printf, 3, 0))) static void stop(plan *p, int32_t status, const char *format,
                                                       va_list arguments)
{
    if (refused(p))
        return;
    p->status = status;
    if (!p->running) {
        char *held = held_sentence_of(p);
        if (held)
            vsnprintf(held, HELD_REFUSAL_BYTES, format, arguments);
        else
            vrefuse(&p->call, status, format, arguments);
        return;
    }
    if (!p->running->run) /* a trial, which no stream holds */
        return;
    char sentence[SENTENCE_BYTES];
    vsnprintf(sentence, sizeof sentence, format, arguments);
    task_fault(p->running, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "%s", sentence);
}

void plan_refuse(plan *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    stop(p, p->refusal_status, format, arguments);
    va_end(arguments);
}

void plan_refuse_as(plan *p, int32_t status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    stop(p, status, format, arguments);
    va_end(arguments);
}

void plan_refuse_allocation(plan *p, int64_t count, int64_t size)
{
    plan_refuse_as(p, ACLNN_ERR_INNER_NULLPTR,
                   "the host has no memory for %" PRId64 " items of %" PRId64 " bytes", count,
                   size);
}

const char *plan_text(plan *p, const char *format, ...)
{
    char *text = arena_take(&p->memory, SENTENCE_BYTES);
    if (!text)
        return "?";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, SENTENCE_BYTES, format, arguments);
    va_end(arguments);
    return text;
}

void plan_rewind(plan *p, arena mark)
{
    arena_rewind(&p->memory, mark);
}
