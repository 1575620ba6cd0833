/* Objects that a program holds by address, and that are therefore in no table of the runtime. */
#ifndef ACLSHIM_CHECK_LEAK_H
#define ACLSHIM_CHECK_LEAK_H

#include "runtime/call.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct watched_object {
    struct watched_object *next; /* the two links come first, for insque */
    struct watched_object *previous;
    api_call created;
    const char *noun; /* text that lives as long as the process */
} watched_object;

/* Between these two calls the object is a leak if the process exits. The second may be repeated. */
void leak_watch(watched_object *object);
void leak_forget(watched_object *object);

#ifdef __cplusplus
}
#endif
#endif
