#include "hccl/arguments.h"

#include <inttypes.h>
#include <stdlib.h>

#include "hccl/launch.h"

static const uint64_t MAX_COUNT = 0x7FFFFFFFF;

void *zeroed(const api_call *call, size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        refuse(call, HCCL_E_MEMORY, "the host has no memory for %zu bytes", bytes);
    return memory;
}

bool require_present(const api_call *call, const void *pointer, const char *argument)
{
    if (!pointer)
        refuse(call, HCCL_E_PTR, "%s is null", argument);
    return pointer != NULL;
}

bool require_count(const api_call *call, uint64_t count, const char *argument)
{
    if (count > MAX_COUNT)
        refuse(call, HCCL_E_PARA, "%s is %" PRIu64 ", but may be at most %" PRIu64, argument, count,
               MAX_COUNT);
    return count <= MAX_COUNT;
}

bool require_size(const api_call *call, uint32_t ranks, const char *argument)
{
    const bool fits = ranks >= 1 && ranks <= LINK_MAX_RANKS;
    if (!fits)
        refuse(call, HCCL_E_PARA, "%s is %" PRIu32 ", but aclshim takes 1 to %d", argument, ranks,
               LINK_MAX_RANKS);
    return fits;
}

bool require_rank(const api_call *call, uint64_t rank, uint64_t size, const char *argument)
{
    if (rank >= size)
        refuse(call, HCCL_E_PARA, "%s is %" PRIu64 ", but the ranks are 0 to %" PRIu64, argument,
               rank, size - 1);
    return rank < size;
}

dtype require_dtype(const api_call *call, HcclDataType type, const char *argument)
{
    static const dtype types[] = {
        [HCCL_DATA_TYPE_INT8] = DT_I8,    [HCCL_DATA_TYPE_INT16] = DT_I16,
        [HCCL_DATA_TYPE_INT32] = DT_I32,  [HCCL_DATA_TYPE_INT64] = DT_I64,
        [HCCL_DATA_TYPE_UINT8] = DT_U8,   [HCCL_DATA_TYPE_UINT16] = DT_U16,
        [HCCL_DATA_TYPE_UINT32] = DT_U32, [HCCL_DATA_TYPE_UINT64] = DT_U64,
        [HCCL_DATA_TYPE_FP16] = DT_F16,   [HCCL_DATA_TYPE_BFP16] = DT_BF16,
        [HCCL_DATA_TYPE_FP32] = DT_F32,   [HCCL_DATA_TYPE_FP64] = DT_F64,
    };
    if ((size_t)type < sizeof types / sizeof *types)
        return types[type];
    refuse(call, HCCL_E_NOT_SUPPORT,
           "%s is %d, but a 910B moves only integers of 8 to 64 bits, float16, bfloat16, float32 "
           "and float64",
           argument, type);
    return DT_UNDEFINED;
}

bool require_stream_for(const api_call *call, const communicator *group, aclrtStream stream)
{
    const int device =
        require_present(call, stream, "stream") ? device_of_stream(call, stream) : -1;
    if (device >= 0 && device != group->device)
        refuse(call, HCCL_E_PARA, "stream is on device %d, but comm is rank %d, on device %d",
               device, group->rank, group->device);
    return device == group->device;
}
