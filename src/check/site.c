/* Places in the user's program. */
#include "runtime/call.h"

api_call call_from(const char *function, const void *return_address)
{
    return (api_call){function, (call_site)return_address};
}
