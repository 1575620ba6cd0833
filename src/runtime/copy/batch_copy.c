/* Many copies in one call. All are checked before any is made. */
#include <string.h>

#include "runtime/copy/transfer.h"
#include "runtime/memory/pages.h"

typedef struct batch {
    void **targets;
    const size_t *rooms;
    void **sources;
    const size_t *sizes;
    size_t count;
    const aclrtMemcpyBatchAttr *attributes;
    const size_t *first_copies; /* for each attribute */
    size_t attribute_count;
} batch;

static transfer copy_at(const batch *copies, size_t index)
{
    return (transfer){.target = copies->targets[index],
                      .source = copies->sources[index],
                      .width = copies->sizes[index],
                      .height = 1,
                      .target_name = "dsts",
                      .source_name = "srcs"};
}

static bool is_device(aclrtMemLocation location)
{
    return location.type == ACL_MEM_LOCATION_TYPE_DEVICE;
}

static aclError check_attributes(const api_call *call, const batch *copies)
{
    for (size_t i = 0; i < copies->attribute_count; i++) {
        static const aclrtMemcpyBatchAttr blank;
        const aclrtMemcpyBatchAttr *attribute = &copies->attributes[i];
        size_t first = copies->first_copies[i];
        if (memcmp(attribute->rsv, blank.rsv, sizeof blank.rsv) != 0)
            return refuse(call, ACL_ERROR_INVALID_PARAM, "attrs[%zu].rsv must be all zeros", i);
        if (first >= copies->count || (i == 0 ? first != 0 : first <= copies->first_copies[i - 1]))
            return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                          "attrsIndexes[%zu] is %zu, but they must rise from 0 and stay below %zu",
                          i, first, copies->count);
    }
    return ACL_SUCCESS;
}

static aclError check_copy(const api_call *call, const batch *copies, size_t index,
                           const aclrtMemcpyBatchAttr *attribute)
{
    const transfer move = copy_at(copies, index);
    if (move.width == 0)
        return ACL_SUCCESS;
    if (!move.target || !move.source)
        return refuse(call, ACL_ERROR_INVALID_PARAM, "dsts[%zu] or srcs[%zu] is null", index,
                      index);
    if (move.width > copies->rooms[index])
        return refuse(call, ACL_ERROR_INVALID_PARAM,
                      "sizes[%zu] is %zu bytes, but destMaxs[%zu] is only %zu", index, move.width,
                      index, copies->rooms[index]);
    bool upload = is_device(copies->attributes[0].dstLoc);
    if (is_device(attribute->dstLoc) != upload || is_device(attribute->srcLoc) == upload ||
        is_device_address(move.target) != upload || is_device_address(move.source) == upload)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID,
                      "copy %zu is not from %s; attributes and pointers must all agree on host to "
                      "device, or on device to host",
                      index, upload ? "host to device" : "device to host");
    return transfer_is_possible(call, &move) ? ACL_SUCCESS : refusal();
}

static aclError check_batch(const api_call *call, const batch *copies, size_t *failed)
{
    LOCK_SCOPE;
    if (missing(call, copies->targets, "dsts") || missing(call, copies->rooms, "destMaxs") ||
        missing(call, copies->sources, "srcs") || missing(call, copies->sizes, "sizes") ||
        missing(call, copies->attributes, "attrs") ||
        missing(call, copies->first_copies, "attrsIndexes"))
        return refusal();
    if (copies->count == 0 || copies->attribute_count == 0)
        return refuse(call, ACL_ERROR_INVALID_PARAM, "numBatches and numAttrs must be at least 1");
    if (check_attributes(call, copies) != ACL_SUCCESS)
        return refusal();
    size_t attribute = 0;
    for (size_t i = 0; i < copies->count; i++) {
        if (attribute + 1 < copies->attribute_count && copies->first_copies[attribute + 1] == i)
            attribute++;
        if (check_copy(call, copies, i, &copies->attributes[attribute]) != ACL_SUCCESS) {
            *failed = i;
            return refusal();
        }
    }
    return ACL_SUCCESS;
}

/* A null `stream` pointer asks for the synchronous form. */
static aclError copy_batch(api_call call, batch copies, size_t *fail_index,
                           const aclrtStream *stream)
{
    size_t failed = SIZE_MAX;
    aclError status = check_batch(&call, &copies, &failed);
    for (size_t i = 0; status == ACL_SUCCESS && i < copies.count; i++) {
        const transfer move = copy_at(&copies, i);
        if (move.width > 0)
            status =
                stream ? transfer_on_stream(&call, &move, *stream) : transfer_now(&call, &move);
    }
    if (fail_index)
        *fail_index = failed;
    return status;
}

aclError aclrtMemcpyBatch(void **dsts, size_t *destMaxs, void **srcs, size_t *sizes,
                          size_t numBatches, aclrtMemcpyBatchAttr *attrs, size_t *attrsIndexes,
                          size_t numAttrs, size_t *failIndex)
{
    const batch copies = {dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs};
    return copy_batch(THIS_CALL, copies, failIndex, NULL);
}

aclError aclrtMemcpyBatchAsync(void **dsts, size_t *destMaxs, void **srcs, size_t *sizes,
                               size_t numBatches, aclrtMemcpyBatchAttr *attrs, size_t *attrsIndexes,
                               size_t numAttrs, size_t *failIndex, aclrtStream stream)
{
    const batch copies = {dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs};
    return copy_batch(THIS_CALL, copies, failIndex, &stream);
}

aclError aclrtMemcpyBatchAsyncV2(void **dsts, size_t *destMaxs, void **srcs, size_t *sizes,
                                 size_t numBatches, aclrtMemcpyBatchAttr *attrs,
                                 size_t *attrsIndexes, size_t numAttrs, aclrtStream stream)
{
    const batch copies = {dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs};
    return copy_batch(THIS_CALL, copies, NULL, &stream);
}

aclError aclrtMemcpyBatchV2(void **dsts, size_t *destMaxs, void **srcs, size_t *sizes,
                            size_t numBatches, aclrtMemcpyBatchAttr *attrs, size_t *attrsIndexes,
                            size_t numAttrs)
{
    const batch copies = {dsts, destMaxs, srcs, sizes, numBatches, attrs, attrsIndexes, numAttrs};
    return copy_batch(THIS_CALL, copies, NULL, NULL);
}
