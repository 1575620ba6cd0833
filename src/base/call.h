/* Who called which entry point. */
#ifndef ACLSHIM_BASE_CALL_H
#define ACLSHIM_BASE_CALL_H

#include <stdint.h>

/* A place in the user's program: a return address, or an interned Python line. 0 is unknown. */
typedef uintptr_t call_site;

typedef struct api_call {
    const char *function; /* static text, so a call may be copied and kept */
    call_site site;
} api_call;

#endif
