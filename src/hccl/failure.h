/* How a communicator fails. Its peers are told, and its later tasks fail too. */
#ifndef ACLSHIM_HCCL_FAILURE_H
#define ACLSHIM_HCCL_FAILURE_H

#include "hccl/header.h"
#include "report/finding.h"

/* Each of these is called from the task's `run`, faults it with 507048, and gives false. */

bool fail_task(communicator *group, task *work, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* The same, with a collective-mismatch finding. */
bool fail_by_mismatch(communicator *group, task *work, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* The same, with any finding. */
bool fail_by_finding(communicator *group, task *work, const finding *found, const char *format, ...)
    __attribute__((format(printf, 4, 5), cold));

/* The rank has finished or died. */
bool fail_by_absence(communicator *group, task *work, int rank);

/* The rank's header came in place of a call. */
bool fail_by_header(communicator *group, task *work, int rank, const call_header *header);

/* True if the communicator has not failed; else as above. */
bool require_sound(communicator *group, task *work);

/* Where a buffer's bytes are. If they are gone, the task has a copy's fault and no peer waits. */
bool find_buffer(communicator *group, task *work, const char *name, const void *address,
                 int64_t bytes, char **found);

/* Tells the other ranks of a sub-communicator that this one will make no more calls. */
void say_finished(communicator *group);

enum {
    PLACE_BYTES = 256
};

/* Such as "train.py:12 in step". */
void describe_place(char text[PLACE_BYTES], const api_call *call);

#endif
