/* What a call_site holds: a return address, or a line of source. */
#ifndef ACLSHIM_CHECK_SITE_H
#define ACLSHIM_CHECK_SITE_H

#include "runtime/call.h"

/* Lasts as long as the process. */
typedef struct source_line {
    const char *file;
    const char *function;
    int line;
    uintptr_t address; /* the return address of the native call that it led to, or 0 */
} source_line;

uintptr_t site_address(call_site site);

/* NULL if the site is only an address. */
const source_line *site_line(call_site site);

/* From a signal handler: the site of the instruction, or of the user's call that led to it. Takes
 * Python's lock, so call it before taking the runtime's. */
call_site site_of_fault(uintptr_t instruction);

#endif
