/* How an entry point refuses. */
#ifndef ACLSHIM_REPORT_REFUSAL_H
#define ACLSHIM_REPORT_REFUSAL_H

#include <stdarg.h>
#include <stdbool.h>

#include "base/status.h"
#include "report/site.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Leaves "function: sentence" for aclGetRecentErrMsg and returns `status`. */
int32_t refuse(const api_call *call, int32_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));
int32_t vrefuse(const api_call *call, int32_t status, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0), cold));

/* The same under a message code, such as "EZ1006", other than the status's usual one. */
int32_t refuse_as(const api_call *call, int32_t status, const char *code, const char *format, ...)
    __attribute__((format(printf, 4, 5), cold));

/* Refuses a probe: a call that correct programs make to ask a question. It is no finding, and its
 * text is kept only until the next refusal. */
aclError answer_no(const api_call *call, aclError status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* Whether refusals pile up for the whole process, and not for each thread. */
void share_error_text(bool shared);

#ifdef __cplusplus
}
#endif
#endif
