#ifndef ACLSHIM_HCCL_LINK_ERROR_H
#define ACLSHIM_HCCL_LINK_ERROR_H

#include "hccl/link/link.h"

#include <stdarg.h>
#include <stdio.h>

/* Writes the sentence, and returns the status. */
__attribute__((format(printf, 3, 4))) static inline link_status
fail(link_error *error, link_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return status;
}

#endif
