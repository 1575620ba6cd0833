/* One stream's reads, or its writes, of one allocation, for as long as the host has not waited for
 * them. A pool puts thousands of tensors in one allocation, so this is an interval tree. */
#ifndef ACLSHIM_CHECK_ACCESS_LOG_H
#define ACLSHIM_CHECK_ACCESS_LOG_H

#include "check/access.h"

typedef struct access_record {
    footprint bytes;
    uint64_t time;
    unsigned use;
    int32_t member;
    const char *name;
    actor who;
} access_record;

typedef struct access_node access_node;

/* Starts as zeros. */
typedef struct access_log {
    epoch newest;
    bool writes;
    uint32_t root; /* links count from 1; 0 is no node */
    uint32_t count;
    uint32_t capacity;
    access_node *nodes;
} access_log;

/* Touching the same bytes again replaces the earlier record. A full log forgets its older half,
 * which can hide a race but never invent one. */
void access_log_add(access_log *log, const actor *who, uint64_t time, const touch *use);

typedef bool record_test(const access_record *record, const void *context);

/* The newest record later than `after` that has bytes between `begin` and `end` and passes the
 * test, if there is one; or NULL. */
const access_record *access_log_find(const access_log *log, uintptr_t begin, uintptr_t end,
                                     uint64_t after, record_test *test, const void *context);

/* Keeps the memory for reuse. */
void access_log_clear(access_log *log);
void access_log_release(access_log *log);

#endif
