/* Zeroing device memory by giving its pages back, so that it costs nothing until it is written. */
#ifndef ACLSHIM_RUNTIME_MEMORY_LAZY_ZEROS_H
#define ACLSHIM_RUNTIME_MEMORY_LAZY_ZEROS_H

#include "runtime/task.h"

enum {
    /* Smaller blocks have no huge pages to make a refill cheap, and little to save. */
    LAZY_ZEROS_FROM = 4 << 20
};

/* Zeroes resolved bytes of an operand of the running `work`. False if the caller is to write the
 * zeros: these are few, or not the device's, or in use and quicker to overwrite. */
bool zero_lazily(const task *work, char *bytes, size_t size);

#endif
