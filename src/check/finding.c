#include "check/finding.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void report_finding(const finding *found, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (checks_enabled()) {
        fprintf(stderr, "aclshim: %s: %s\n", found->call.function, message);
    }
}
