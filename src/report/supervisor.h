/* The `aclshim run` or watched test that this process descends from, found without the help of the
 * environment or of any file. aclshim/checker/inbox.py is the other end. */
#ifndef ACLSHIM_REPORT_SUPERVISOR_H
#define ACLSHIM_REPORT_SUPERVISOR_H

#include <stdbool.h>

/* As of the first time that it is asked. Hold the lock. */
bool supervisor_exists(void);

bool supervisor_tell(const char *line);

#endif
