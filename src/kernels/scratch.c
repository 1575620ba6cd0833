#include "kernels/scratch.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/rounding.h"

enum {
    ALIGNMENT = 64
};

static pthread_key_t buffers_in_use;

static void free_buffers(void *first)
{
    for (scratch_buffer *each = first; each; each = each->next) {
        free(each->bytes);
        *each = (scratch_buffer){.next = each->next};
    }
}

__attribute__((constructor)) static void create_key(void)
{
    pthread_key_create(&buffers_in_use, free_buffers);
}

void *scratch_take(scratch_buffer *buffer, int64_t bytes)
{
    if (buffer->bytes && buffer->capacity >= bytes)
        return buffer->bytes;
    if (buffer->capacity == 0) {
        buffer->next = pthread_getspecific(buffers_in_use);
        pthread_setspecific(buffers_in_use, buffer);
    }
    free(buffer->bytes);
    buffer->capacity = round_up(bytes + 1, ALIGNMENT);
    buffer->bytes = aligned_alloc(ALIGNMENT, (size_t)buffer->capacity);
    return buffer->bytes;
}
