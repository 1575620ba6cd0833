/* HcclGroupStart and HcclGroupEnd. A group is its thread's, and holds calls of one kind. */
#ifndef ACLSHIM_HCCL_GROUP_H
#define ACLSHIM_HCCL_GROUP_H

#include <hccl/hccl.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/call.h"

typedef enum group_kind {
    GROUP_EMPTY,
    GROUP_OF_COMMUNICATORS,
    GROUP_OF_COLLECTIVES,
    GROUP_OF_PAIRS,
} group_kind;

bool group_is_open(void);

/* False, after refusing, if a group is open that holds another kind. */
bool group_admits(const api_call *call, group_kind kind);

/* The first member of whatever a call leaves to be launched. */
typedef struct group_member {
    struct group_member *next;
} group_member;

/* Takes the whole list, and gives the first failure. */
typedef HcclResult group_launcher(group_member *first);

/* Launches an admitted call with the rest of its group, or alone and at once if none is open. */
HcclResult group_launch(const api_call *call, aclrtStream stream, group_member *member,
                        group_launcher *launch);

#endif
