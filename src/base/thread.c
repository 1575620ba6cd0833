#include "base/thread.h"

#include <unistd.h>

_Thread_local thread_state this_thread;

int32_t thread_id(void)
{
    if (this_thread.id == 0)
        this_thread.id = gettid();
    return this_thread.id;
}
