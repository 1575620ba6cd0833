#ifndef ACLSHIM_BASE_THREAD_START_H
#define ACLSHIM_BASE_THREAD_START_H

#include <stdbool.h>

/* Starts a detached thread that receives none of the program's signals, but its own faults. */
bool thread_start(void *(*body)(void *), void *argument);

#endif
