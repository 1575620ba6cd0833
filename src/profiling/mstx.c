/* libms_tools_ext.so, which torch-npu opens for its marks. A mark has the time of its call, with a
 * stream or without. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/lock.h"
#include "profiling/recording.h"

static int compare_names(const void *first, const void *second)
{
    return strcmp(first, second);
}

/* A domain is its name, kept for good, so that equal names give equal handles. */
void *mstxDomainCreateA(const char *name)
{
    static void *domains;
    LOCK_SCOPE;
    char *copy = name ? strdup(name) : NULL;
    char **entry = copy ? (char **)tsearch(copy, &domains, compare_names) : NULL;
    if (!entry || *entry != copy)
        free(copy);
    return entry ? *entry : NULL;
}

void mstxDomainDestroy(void *domain)
{
    (void)domain;
}

void mstxDomainMarkA(void *domain, const char *message, void *stream)
{
    (void)stream;
    LOCK_SCOPE;
    if (message)
        record_mark(message, domain);
}

uint64_t mstxDomainRangeStartA(void *domain, const char *message, void *stream)
{
    (void)stream;
    LOCK_SCOPE;
    if (!message)
        return 0;
    const uint64_t range = new_range();
    record_range_start(range, message, domain);
    return range;
}

void mstxDomainRangeEnd(void *domain, uint64_t id)
{
    (void)domain;
    LOCK_SCOPE;
    record_range_end(id);
}

void mstxMarkA(const char *message, void *stream)
{
    mstxDomainMarkA(NULL, message, stream);
}

uint64_t mstxRangeStartA(const char *message, void *stream)
{
    return mstxDomainRangeStartA(NULL, message, stream);
}

void mstxRangeEnd(uint64_t id)
{
    mstxDomainRangeEnd(NULL, id);
}
