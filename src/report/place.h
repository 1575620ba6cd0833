/* A call site as the user would name it. */
#ifndef ACLSHIM_REPORT_PLACE_H
#define ACLSHIM_REPORT_PLACE_H

#include <stdio.h>

#include "base/call.h"
#include "report/symbols.h"

enum {
    PLACE_FRAMES = 5
};

/* The user's own frames, innermost first. With none, frames[0] is all that is known. */
typedef struct place {
    source_frame frames[PLACE_FRAMES];
    int count; /* at least 1 */
} place;

/* Only a site's address is recorded, so its callers are found only if the call is still going on in
 * this thread. Hold the lock. */
place place_of(call_site site, bool with_callers);

/* Such as "add.c:12 in main". */
void print_frame(FILE *out, const source_frame *frame);

#endif
