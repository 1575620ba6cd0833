#include "hccl/group.h"

#include "runtime/collective_hooks.h"
#include "runtime/stream/stream.h"

typedef struct open_group {
    int depth;
    api_call started;
    group_kind kind;
    group_launcher *launch;
    group_member *first, *last;
} open_group;

static _Thread_local open_group current;

bool group_is_open(void)
{
    return current.depth > 0;
}

bool group_admits(const api_call *call, group_kind kind)
{
    static const char *const contents[] = {
        [GROUP_OF_COMMUNICATORS] = "the making and destroying of communicators",
        [GROUP_OF_COLLECTIVES] = "collectives",
        [GROUP_OF_PAIRS] = "sends and receives",
    };
    if (!group_is_open())
        return true;
    if (current.kind == GROUP_EMPTY)
        current.kind = kind;
    if (current.kind != kind)
        refuse(call, HCCL_E_NOT_SUPPORT, "the open group holds %s, which cannot be mixed with %s",
               contents[current.kind], contents[kind]);
    return current.kind == kind;
}

static void announce_first(const api_call *call, aclrtStream stream)
{
    LOCK_SCOPE;
    const struct stream *found = handle_find(stream, HANDLE_STREAM);
    on_group_holds(&current.started, call, found ? &found->info : NULL);
}

HcclResult group_launch(const api_call *call, aclrtStream stream, group_member *member,
                        group_launcher *launch)
{
    member->next = NULL;
    if (!group_is_open())
        return launch(member);
    if (!current.first && checks_enabled())
        announce_first(call, stream);
    *(current.first ? &current.last->next : &current.first) = member;
    current.last = member;
    current.launch = launch;
    return HCCL_SUCCESS;
}

HcclResult HcclGroupStart(void)
{
    const api_call call = THIS_CALL;
    if (current.depth++ == 0)
        current.started = call;
    return HCCL_SUCCESS;
}

HcclResult HcclGroupEnd(void)
{
    const api_call call = THIS_CALL;
    if (!group_is_open())
        return refuse(&call, HCCL_E_NOT_SUPPORT, "this thread has no HcclGroupStart to end");
    if (--current.depth > 0)
        return HCCL_SUCCESS;
    const open_group ended = current;
    current = (open_group){0};
    if (ended.first && checks_enabled()) {
        LOCK_SCOPE;
        on_group_ended();
    }
    return ended.first ? ended.launch(ended.first) : HCCL_SUCCESS;
}
