/* Custom allocators. Only offline models would call one, so they are just kept and given back. */
#include <acl/acl_rt_allocator.h>

#include "runtime/stream/stream.h"

static custom_allocator *require_description(const api_call *call, aclrtAllocatorDesc handle,
                                             bool has_value, const char *argument)
{
    if (!has_value) {
        refuse(call, ACL_ERROR_INVALID_PARAM, "%s is null", argument);
        return NULL;
    }
    return require_object(call, handle, HANDLE_ALLOCATOR_DESC, "allocatorDesc");
}

aclrtAllocatorDesc aclrtAllocatorCreateDesc(void)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    return publish_object(&call, HANDLE_ALLOCATOR_DESC,
                          new_object(&call, sizeof(custom_allocator)));
}

aclError aclrtAllocatorDestroyDesc(aclrtAllocatorDesc allocatorDesc)
{
    const api_call call = THIS_CALL;
    return destroy_object(&call, allocatorDesc, HANDLE_ALLOCATOR_DESC, "allocatorDesc");
}

aclError aclrtAllocatorSetObjToDesc(aclrtAllocatorDesc allocatorDesc, aclrtAllocator allocator)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    custom_allocator *found =
        require_description(&call, allocatorDesc, allocator != NULL, "allocator");
    if (!found)
        return refusal();
    found->object = allocator;
    return ACL_SUCCESS;
}

aclError aclrtAllocatorSetAllocFuncToDesc(aclrtAllocatorDesc allocatorDesc,
                                          aclrtAllocatorAllocFunc func)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    custom_allocator *found = require_description(&call, allocatorDesc, func != NULL, "func");
    if (!found)
        return refusal();
    found->allocate = func;
    return ACL_SUCCESS;
}

aclError aclrtAllocatorSetFreeFuncToDesc(aclrtAllocatorDesc allocatorDesc,
                                         aclrtAllocatorFreeFunc func)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    custom_allocator *found = require_description(&call, allocatorDesc, func != NULL, "func");
    if (!found)
        return refusal();
    found->release = func;
    return ACL_SUCCESS;
}

aclError aclrtAllocatorSetAllocAdviseFuncToDesc(aclrtAllocatorDesc allocatorDesc,
                                                aclrtAllocatorAllocAdviseFunc func)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    custom_allocator *found = require_description(&call, allocatorDesc, func != NULL, "func");
    if (!found)
        return refusal();
    found->allocate_near = func;
    return ACL_SUCCESS;
}

aclError aclrtAllocatorSetGetAddrFromBlockFuncToDesc(aclrtAllocatorDesc allocatorDesc,
                                                     aclrtAllocatorGetAddrFromBlockFunc func)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    custom_allocator *found = require_description(&call, allocatorDesc, func != NULL, "func");
    if (!found)
        return refusal();
    found->address_of = func;
    return ACL_SUCCESS;
}

static struct stream *require_named_stream(const api_call *call, aclrtStream handle)
{
    return require_object(call, handle, HANDLE_STREAM, "stream");
}

aclError aclrtAllocatorRegister(aclrtStream stream, aclrtAllocatorDesc allocatorDesc)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *owner = require_named_stream(&call, stream);
    const custom_allocator *found =
        owner ? require_object(&call, allocatorDesc, HANDLE_ALLOCATOR_DESC, "allocatorDesc") : NULL;
    if (!found)
        return refusal();
    if (!found->object || !found->allocate || !found->release || !found->address_of)
        return refuse(
            &call, ACL_ERROR_INVALID_PARAM,
            "allocatorDesc needs its object and its alloc, free and get-address functions");
    owner->allocator = *found;
    owner->allocator.description = allocatorDesc;
    return ACL_SUCCESS;
}

aclError aclrtAllocatorUnregister(aclrtStream stream)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    struct stream *owner = require_named_stream(&call, stream);
    if (!owner)
        return refusal();
    owner->allocator = (custom_allocator){0};
    return ACL_SUCCESS;
}

aclError aclrtAllocatorGetByStream(aclrtStream stream, aclrtAllocatorDesc *allocatorDesc,
                                   aclrtAllocator *allocator, aclrtAllocatorAllocFunc *allocFunc,
                                   aclrtAllocatorFreeFunc *freeFunc,
                                   aclrtAllocatorAllocAdviseFunc *allocAdviseFunc,
                                   aclrtAllocatorGetAddrFromBlockFunc *getAddrFromBlockFunc)
{
    const api_call call = THIS_CALL;
    LOCK_SCOPE;
    const struct stream *owner = require_named_stream(&call, stream);
    if (!owner || missing(&call, allocatorDesc, "allocatorDesc"))
        return refusal();
    const custom_allocator *found = &owner->allocator;
    if (!found->description)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "stream %d has no allocator", owner->info.id);
    *allocatorDesc = found->description;
    if (allocator)
        *allocator = found->object;
    if (allocFunc)
        *allocFunc = found->allocate;
    if (freeFunc)
        *freeFunc = found->release;
    if (allocAdviseFunc)
        *allocAdviseFunc = found->allocate_near;
    if (getAddrFromBlockFunc)
        *getAddrFromBlockFunc = found->address_of;
    return ACL_SUCCESS;
}
