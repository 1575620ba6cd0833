/* A task's wait for other ranks: late ones are named, and circles of waits are found. */
#ifndef ACLSHIM_HCCL_STALL_H
#define ACLSHIM_HCCL_STALL_H

#include "hccl/circle.h"

/* It must not move. The members are private. */
typedef struct stall {
    transfers *wire;
    int64_t since;
    int64_t next_look;
    bool has_warned, has_warned_of_circle;
    circle_search *search; /* once the wait has lasted */
} stall;

stall stall_begin(transfers *wire);

/* Suspends the task until its transfers are worth another test. False after faulting it. */
bool stall_wait(stall *self);

void stall_end(stall *self);

#endif
