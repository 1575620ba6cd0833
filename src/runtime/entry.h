/* What the runtime's own entry points share. A function that checks an argument refuses by itself
 * and gives NULL or a truth value; the entry point then returns refusal(). */
#ifndef ACLSHIM_RUNTIME_ENTRY_H
#define ACLSHIM_RUNTIME_ENTRY_H

#include <acl/acl.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/clock.h"
#include "base/thread.h"
#include "runtime/handle.h"
#include "runtime/hooks.h"

/* The status of this thread's latest refusal. */
static inline aclError refusal(void)
{
    return this_thread.refusal;
}

/* True, after refusing with 100000, if the pointer is null. */
bool missing(const api_call *call, const void *pointer, const char *argument);

/* Zeroed memory, or NULL after refusing. */
void *new_object(const api_call *call, size_t bytes);

/* Frees `*place` and puts a copy of the text there; false after refusing. */
bool replace_text(const api_call *call, char **place, const char *text);

/* Copies the text into the caller's buffer, or refuses with 100000 if it does not fit. */
aclError give_text(const api_call *call, char *buffer, size_t capacity, const char *text);

/* The object behind a handle, or NULL after refusing: 100000 for null, else 107017. */
void *require_object(const api_call *call, const void *handle, handle_kind kind,
                     const char *argument);

/* The same, and ends the handle's life. */
void *retire_object(const api_call *call, const void *handle, handle_kind kind,
                    const char *argument);

/* The whole of a destroy call, for an object that is one block from malloc. Takes the lock. */
aclError destroy_object(const api_call *call, const void *handle, handle_kind kind,
                        const char *argument);

/* Gives a handle to an object from malloc; or frees it, if any, and returns NULL. */
void *publish_object(const api_call *call, handle_kind kind, void *object);

#endif
