/* The line of Python that the calling thread is at, in a process that happens to be Python. */
#ifndef ACLSHIM_REPORT_PYTHON_LINE_H
#define ACLSHIM_REPORT_PYTHON_LINE_H

#include <stdbool.h>
#include <stdint.h>

#include "report/site.h"

/* Whether the process has an interpreter. The rest may be called only if it has. */
bool python_attach(void);

bool python_lock_is_held(void);

/* The innermost line that is the user's, or NULL; takes Python's lock. Lines of this package and of
 * the standard library are never the user's. When the call came `through_extension`, lines of
 * installed packages are not either, so that a model is named and not torch.nn. */
const source_line *python_current_line(uintptr_t address, bool through_extension);

#endif
