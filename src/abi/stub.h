/* How the library knows which functions of the ABI it does not implement. */
#ifndef ACLSHIM_ABI_STUB_H
#define ACLSHIM_ABI_STUB_H

#include <stdbool.h>

/* Marks a function that can only refuse, so that `aclshim ops` lists it as missing. */
#define NOT_IMPLEMENTED __attribute__((section("aclshim_stubs")))

/* Whether the function at this address is so marked. */
bool aclshim_is_stub(const void *function);

#endif
