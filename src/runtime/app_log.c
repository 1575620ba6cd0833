/* The program's own log lines. The vendor writes them to files unless told to print them; here
 * they are printed on the same terms, and otherwise dropped. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/entry.h"

void aclAppLog(aclLogLevel logLevel, const char *func, const char *file, uint32_t line,
               const char *fmt, ...)
{
    static const char *const levels[] = {"DEBUG", "INFO", "WARNING", "ERROR"};
    const char *prints = getenv("ASCEND_SLOG_PRINT_TO_STDOUT");
    const char *threshold = getenv("ASCEND_GLOBAL_LOG_LEVEL");
    if (!fmt || !prints || strcmp(prints, "1") != 0 || (unsigned)logLevel > ACL_ERROR ||
        (long)logLevel < (threshold ? strtol(threshold, NULL, 10) : ACL_ERROR))
        return;
    va_list arguments;
    va_start(arguments, fmt);
    flockfile(stdout);
    printf("[%s] APP [%s:%u] %s: ", levels[logLevel], file ? file : "", line, func ? func : "");
    vprintf(fmt, arguments);
    putchar('\n');
    funlockfile(stdout);
    va_end(arguments);
}
