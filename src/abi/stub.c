#include "abi/stub.h"

#include <stdint.h>

/* The linker defines these around the section. */
extern const char stubs_begin[] __asm__("__start_aclshim_stubs");
extern const char stubs_end[] __asm__("__stop_aclshim_stubs");

bool aclshim_is_stub(const void *function)
{
    const uintptr_t address = (uintptr_t)function;
    return address >= (uintptr_t)stubs_begin && address < (uintptr_t)stubs_end;
}
