/* A communicator's state, and its life. The lock guards what changes. */
#ifndef ACLSHIM_HCCL_COMMUNICATOR_H
#define ACLSHIM_HCCL_COMMUNICATOR_H

#include <hccl/hccl.h>
#include <sys/queue.h>

#include "hccl/collective.h"
#include "hccl/link/link.h"
#include "hccl/settings.h"
#include "runtime/collective_hooks.h"

struct communicator {
    link_mesh *mesh;
    communicator *parent; /* whose mesh it shares, or NULL */
    uint64_t key;         /* the same on all ranks; its tags start from it */
    int rank, size;
    int device;
    hccl_settings settings; /* its name is never empty */

    LIST_ENTRY(communicator) neighbours; /* while it has a handle */
    int references;
    communicator_info info;
    uint64_t calls;       /* collectives that have begun to run */
    uint32_t empty_calls; /* since the last of those: calls with a count of 0, which meet no one */
    api_call empty_call;  /* the latest of them */
    bool has_failed;      /* so all its later tasks fail */
    bool has_finding;     /* for that failure */
    char failure[512];
    void *child_keys; /* a tsearch tree of the keys of its sub-communicators, past and present */

    int32_t peers[]; /* each rank's number in the mesh */
};

/* Its ranks are the mesh's until `peers` is changed. NULL after refusing. */
communicator *communicator_create(const api_call *call, int rank, int size, int device,
                                  const hccl_settings *chosen);

/* Gives it a handle, or releases it. */
HcclResult communicator_publish(const api_call *call, communicator *group, HcclComm *handle);

/* As communicator_of, but refuses. */
communicator *require_communicator(const api_call *call, HcclComm handle);

communicator *communicator_retain(communicator *group);

/* Walks over those that have handles, from NULL to NULL. Hold the lock. */
communicator *communicator_after(const communicator *previous);

/* From a task's `run`, as it starts: tells the checker. */
void communicator_note_use(communicator *group, const task *work);

/* The first of its ranks to have died, or -1. */
int communicator_dead_rank(const communicator *group);

#endif
