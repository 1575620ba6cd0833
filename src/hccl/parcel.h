/* Sends and receives as a task. Those of one task do not block each other. */
#ifndef ACLSHIM_HCCL_PARCEL_H
#define ACLSHIM_HCCL_PARCEL_H

#include "hccl/group.h"
#include "hccl/header.h"

/* One send or receive, from malloc. It holds a reference to its communicator. */
typedef struct parcel {
    group_member member;
    api_call call;
    communicator *group;
    aclrtStream stream;
    bool sends;
    int rank;
    const char *name; /* of its buffer */
    const void *address;
    int64_t bytes;
    dtype type;

    /* While it runs. */
    char *data;
    call_header own, heard;
    size_t hearing; /* the transfer that brings `heard` */
} parcel;

/* Takes a list, and queues one task on each of its streams. */
HcclResult parcels_launch(group_member *first);

void parcels_free(group_member *first);

#endif
