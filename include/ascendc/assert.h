/* The C library's header defines assert afresh each time it is included. After kernel_operator.h,
 * this puts the kernel's assert back. */
#pragma GCC system_header
#include_next <assert.h>

#ifdef ACLSHIM_ASSERT
#undef assert
#define assert(...) ACLSHIM_ASSERT(__VA_ARGS__, "")
#endif
