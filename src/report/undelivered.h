/* For calls that ask for a card's measurements or dumps. They change no result, so they succeed,
 * and a warning says what will not come. */
#ifndef ACLSHIM_REPORT_UNDELIVERED_H
#define ACLSHIM_REPORT_UNDELIVERED_H

#include "base/call.h"

/* `what` is such as "a profile". */
void report_undelivered(const api_call *call, const char *what);

#endif
