/* The objects behind tensor, scalar, array and list handles. Each is one block from malloc. */
#ifndef ACLSHIM_TENSOR_DESCRIPTOR_H
#define ACLSHIM_TENSOR_DESCRIPTOR_H

#include <stdalign.h>
#include <stdint.h>

#include "runtime/handle.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    DESCRIPTOR_MAX_RANK = 25
};

/* Everything is as the caller gave it, and so may be negative or unknown: operators check. */
typedef struct tensor_descriptor {
    void *data;
    int64_t offset;
    int32_t dtype;
    int32_t format;
    int32_t storage_format; /* starts equal to format */
    int32_t rank;
    int32_t storage_rank;
    int64_t shape[DESCRIPTOR_MAX_RANK];
    int64_t strides[DESCRIPTOR_MAX_RANK];
    int64_t storage_shape[DESCRIPTOR_MAX_RANK];
} tensor_descriptor;

typedef struct scalar_descriptor {
    int32_t dtype;
    alignas(16) unsigned char bits[16];
} scalar_descriptor;

/* The items are int64_t, float or bool; or, in the two lists, the elements' handles or
 * descriptors. */
typedef struct array_descriptor {
    uint64_t count;
    const void *items;
} array_descriptor;

/* A copy that the caller may free with delete[]. Never NULL for a count of 0, only for want of
 * memory. */
int64_t *new_getter_array(const int64_t *values, uint64_t count);

/* Sets the strides of a row-major tensor of this shape. */
void descriptor_make_contiguous(tensor_descriptor *tensor);

/* False, after refusing, for a type that no scalar can have. */
bool scalar_describe(const api_call *call, scalar_descriptor *scalar, int32_t type,
                     const void *bits);

/* Room for an object, or NULL after refusing. */
void *descriptor_allocate(const api_call *call, uint64_t bytes);

/* Gives `object` a handle that owns it; or frees it and returns NULL. Takes the lock. */
void *descriptor_publish(const api_call *call, handle_kind kind, void *object);

/* The status that refuses this handle: 161001 for null, 161002 for any other that is not live. */
int32_t bad_handle_status(const void *handle);

/* The whole of a destroy call; a list takes its elements with it. Takes the lock. */
int32_t descriptor_destroy(const api_call *call, const void *handle, handle_kind kind,
                           const char *argument);

/* 0, or 161001 after refusing. */
int32_t require_pointer(const api_call *call, const void *pointer, const char *argument);

#ifdef __cplusplus
}
#endif
#endif
