/* Who called which entry point, and how an entry point refuses. */
#ifndef ACLSHIM_RUNTIME_CALL_H
#define ACLSHIM_RUNTIME_CALL_H

#include <stdarg.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A place in the user's program: a return address, or an interned Python line. 0 is unknown. */
typedef uintptr_t call_site;

typedef struct api_call {
    const char *function; /* static text, so a call may be copied and kept */
    call_site site;
} api_call;

api_call call_from(const char *function, const void *return_address);

/* The first statement of an exported function: `const api_call call = THIS_CALL;` */
#define THIS_CALL call_from(__func__, __builtin_return_address(0))

/* Leaves "function: sentence" for aclGetRecentErrMsg and returns `status`. */
int32_t refuse(const api_call *call, int32_t status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));
int32_t vrefuse(const api_call *call, int32_t status, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0), cold));

/* The same under a message code, such as "EZ1006", other than the status's usual one. */
int32_t refuse_as(const api_call *call, int32_t status, const char *code, const char *format, ...)
    __attribute__((format(printf, 4, 5), cold));

#ifdef __cplusplus
}
#endif
#endif
