/* A benchmark that was refused has measured nothing. */
#ifndef BENCHMARKS_CHECK_H
#define BENCHMARKS_CHECK_H

#include <acl/acl.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(int status)
{
    if (status != 0) {
        fprintf(stderr, "status %d: %s\n", status, aclGetRecentErrMsg());
        exit(1);
    }
}

#endif
