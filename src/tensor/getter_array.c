/* The arrays that the shape getters hand out. Callers free them with delete[], so they must come
 * from C++'s operator new[]: malloc would trip AddressSanitizer or a replaced allocator. */
#include <aclshim/aclshim.h>
#include <stddef.h>
#include <string.h>

#include "tensor/descriptor.h"

extern void *operator_new_array(size_t bytes, const void *nothrow) __asm__("_ZnamRKSt9nothrow_t");
extern void operator_delete_array(void *array) __asm__("_ZdaPv");

int64_t *new_getter_array(const int64_t *values, uint64_t count)
{
    static const char nothrow_tag = 0;
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, sizeof *values, &bytes))
        return NULL;
    int64_t *array = operator_new_array(bytes, &nothrow_tag);
    if (array && bytes > 0)
        memcpy(array, values, bytes);
    return array;
}

void aclshimFreeArray(void *array)
{
    operator_delete_array(array);
}
