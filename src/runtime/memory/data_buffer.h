/* aclDataBuffer: a borrowed pointer and a size. */
#ifndef ACLSHIM_RUNTIME_MEMORY_DATA_BUFFER_H
#define ACLSHIM_RUNTIME_MEMORY_DATA_BUFFER_H

#include <stddef.h>

typedef struct data_buffer {
    void *data;
    size_t size;
} data_buffer;

#endif
