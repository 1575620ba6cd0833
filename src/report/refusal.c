/* Refusals, and the text and codes that they leave behind. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/lock.h"
#include "base/thread.h"
#include "report/finding.h"
#include "report/refusal.h"
#include <acl/acl.h>

enum {
    ENTRY_BYTES = 1536,
    /* A program that never reads its errors must not grow: the oldest entries make room. */
    PILE_BYTES = 8192,
};

typedef struct error_text {
    char pile[PILE_BYTES];
    char answer[ENTRY_BYTES]; /* to the latest probe, which a later refusal displaces */
    char handed_out[PILE_BYTES];
} error_text;

static pthread_key_t text_key;
static pthread_once_t text_key_once = PTHREAD_ONCE_INIT;
static char shared_pile[PILE_BYTES];
static bool pile_is_shared;

static void create_text_key(void)
{
    pthread_key_create(&text_key, free);
}

static error_text *own_text(void)
{
    pthread_once(&text_key_once, create_text_key);
    error_text *text = pthread_getspecific(text_key);
    if (!text) {
        text = calloc(1, sizeof *text);
        pthread_setspecific(text_key, text);
    }
    return text;
}

static void pile_up(char *pile, const char *entry)
{
    size_t length = strlen(entry);
    const char *kept = pile;
    while (strlen(kept) + length >= PILE_BYTES)
        kept = strchr(kept, '\n') + 1;
    size_t used = strlen(kept);
    memmove(pile, kept, used);
    memcpy(pile + used, entry, length + 1);
}

static bool is_runtime_status(int32_t status)
{
    int32_t family = status / 1000;
    return family == 107 || family == 207 || family == 507;
}

/* The vendor's message codes: EH for the interface layer, EZ for operators, EE for the rest. */
static const char *message_code(int32_t status)
{
    if (status / 1000 == 100)
        return "EH0001";
    if (status / 1000 == 161)
        return "EZ1001";
    if (status / 1000 == 361 || status / 1000 == 561)
        return "EZ9999";
    return status / 1000 == 107 ? "EE1001" : "EE9999";
}

typedef enum refusal_manner {
    AS_MISTAKE,
    AS_ANSWER,
} refusal_manner;

__attribute__((format(printf, 5, 0))) static int32_t
leave_text(const api_call *call, refusal_manner manner, int32_t status, const char *code,
           const char *format, va_list arguments)
{
    char sentence[ENTRY_BYTES - 256];
    vsnprintf(sentence, sizeof sentence, format, arguments);
    char entry[ENTRY_BYTES];
    snprintf(entry, sizeof entry, "%s: %.200s: %s\n", code, call->function, sentence);
    if (manner == AS_MISTAKE && !this_thread.has_finding)
        report_finding(&(finding){.kind = FINDING_REFUSED, .call = *call}, "%s (status %d)",
                       sentence, status);

    this_thread.refusal = status;
    if (is_runtime_status(status))
        this_thread.last_error = status;
    error_text *text = own_text();
    if (!text)
        return status;
    LOCK_SCOPE;
    snprintf(text->answer, sizeof text->answer, "%s", manner == AS_ANSWER ? entry : "");
    if (manner == AS_MISTAKE)
        pile_up(pile_is_shared ? shared_pile : text->pile, entry);
    return status;
}

int32_t vrefuse(const api_call *call, int32_t status, const char *format, va_list arguments)
{
    return leave_text(call, AS_MISTAKE, status, message_code(status), format, arguments);
}

int32_t refuse_as(const api_call *call, int32_t status, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    leave_text(call, AS_MISTAKE, status, code, format, arguments);
    va_end(arguments);
    return status;
}

int32_t answer_no(const api_call *call, int32_t status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    leave_text(call, AS_ANSWER, status, message_code(status), format, arguments);
    va_end(arguments);
    return status;
}

int32_t refuse(const api_call *call, int32_t status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vrefuse(call, status, format, arguments);
    va_end(arguments);
    return status;
}

void share_error_text(bool shared)
{
    pile_is_shared = shared;
}

const char *aclGetRecentErrMsg(void)
{
    error_text *text = own_text();
    if (!text)
        return NULL;
    LOCK_SCOPE;
    char *pile = text->pile[0] ? text->pile : shared_pile;
    if (text->answer[0])
        pile_up(pile, text->answer);
    text->answer[0] = '\0';
    size_t length = strlen(pile);
    if (length == 0)
        return NULL;
    memcpy(text->handed_out, pile, length - 1);
    text->handed_out[length - 1] = '\0';
    pile[0] = '\0';
    return text->handed_out;
}

static aclError last_error(const api_call *call, aclrtLastErrLevel level, bool clear)
{
    if (level != ACL_RT_THREAD_LEVEL)
        return refuse(call, ACL_ERROR_INVALID_PARAM,
                      "level is %d, but only ACL_RT_THREAD_LEVEL (0) exists", level);
    aclError status = this_thread.last_error;
    if (clear)
        this_thread.last_error = ACL_SUCCESS;
    return status;
}

aclError aclrtPeekAtLastError(aclrtLastErrLevel level)
{
    const api_call call = THIS_CALL;
    return last_error(&call, level, false);
}

aclError aclrtGetLastError(aclrtLastErrLevel level)
{
    const api_call call = THIS_CALL;
    return last_error(&call, level, true);
}
