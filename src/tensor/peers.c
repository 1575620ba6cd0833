#include "tensor/peers.h"

#include "tensor/executor_state.h"

static executor *executor_of(plan *p)
{
    return p->running ? executor_of_task(p->running)
                      : (executor *)((char *)p - offsetof(executor, checking));
}

void hold_peers(plan *p, void *peers, void (*release)(void *))
{
    executor *work = executor_of(p);
    work->peers = peers;
    work->release_peers = release;
}

void *held_peers(plan *p)
{
    return executor_of(p)->peers;
}
