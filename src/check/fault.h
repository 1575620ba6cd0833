/* The SIGSEGV handler, and living beside other people's. */
#ifndef ACLSHIM_CHECK_FAULT_H
#define ACLSHIM_CHECK_FAULT_H

/* Installs it, again if something such as Python's faulthandler has displaced it. Hold the lock. */
void catch_faults(void);

#endif
