/* The collectives' entry points. Each checks its arguments, and says which shares go where. */
#include <inttypes.h>
#include <string.h>

#include "hccl/arguments.h"
#include "hccl/operation.h"

/* In elements. It keeps the sum of a byte offset and a size far from overflow. */
static const uint64_t MAX_DISPLACEMENT = (uint64_t)1 << 48;

static const dtype_set REDUCIBLE = SIGNED | HALVES | ONLY(DT_F32);

static bool take_dtype(operation *self, HcclDataType type, const char *argument)
{
    self->type = require_dtype(&self->queued.call, type, argument);
    operation_agree_on(self, "%s", dtype_name(self->type));
    return self->type != DT_UNDEFINED;
}

static bool take_elements(operation *self, uint64_t count, const char *argument, HcclDataType type)
{
    operation_agree_on(self, "count %" PRIu64 ", ", count);
    return require_count(&self->queued.call, count, argument) && take_dtype(self, type, "dataType");
}

static bool take_root(operation *self, uint32_t root)
{
    operation_agree_on(self, ", root %" PRIu32, root);
    return require_rank(&self->queued.call, root, (uint64_t)self->group->size, "root");
}

static bool take_op(operation *self, HcclReduceOp op, dtype_set types, dtype_set product_types)
{
    static const char *const names[] = {"sum", "product", "max", "min"};
    const api_call *call = &self->queued.call;
    if ((size_t)op >= sizeof names / sizeof *names) {
        refuse(call, HCCL_E_NOT_SUPPORT, "op is %d, but must be a sum, product, max or min", op);
        return false;
    }
    if (!dtype_in(self->type, op == HCCL_REDUCE_PROD ? product_types : types)) {
        refuse(call, HCCL_E_NOT_SUPPORT, "dataType is %s, of which a 910B takes no %s in this call",
               dtype_name(self->type), names[op]);
        return false;
    }
    self->op = (reduction)op;
    operation_agree_on(self, ", %s", names[op]);
    return true;
}

static bool take_reduction(operation *self, HcclReduceOp op)
{
    return take_op(self, op, REDUCIBLE, REDUCIBLE & ~(ONLY(DT_I16) | ONLY(DT_BF16)));
}

static int64_t bytes_of(const operation *self, uint64_t count)
{
    return (int64_t)count * dtype_size(self->type);
}

/* The same `count` elements for every rank. */
static void share_whole(operation *self, operation_buffer *buffer, uint64_t count)
{
    for (int rank = 0; rank < self->group->size; rank++)
        buffer->shares[rank] = (share){0, bytes_of(self, count)};
}

/* `count` elements for each rank in turn. */
static void share_in_turn(operation *self, operation_buffer *buffer, uint64_t count)
{
    for (int rank = 0; rank < self->group->size; rank++)
        buffer->shares[rank] = (share){rank * bytes_of(self, count), bytes_of(self, count)};
}

/* A host array of uint64_t, as the V forms take. */
typedef struct count_array {
    const char *name;
    const void *values;
} count_array;

static uint64_t entry_of(const void *values, int64_t index)
{
    uint64_t value;
    memcpy(&value, (const char *)values + index * (int64_t)sizeof value, sizeof value);
    return value;
}

static bool share_as_listed(operation *self, operation_buffer *buffer, count_array counts,
                            count_array displacements)
{
    const api_call *call = &self->queued.call;
    if (!require_present(call, counts.values, counts.name) ||
        !require_present(call, displacements.values, displacements.name))
        return false;
    for (int rank = 0; rank < self->group->size; rank++) {
        const uint64_t count = entry_of(counts.values, rank);
        const uint64_t first = count > 0 ? entry_of(displacements.values, rank) : 0;
        if (!require_count(call, count, counts.name))
            return false;
        if (first > MAX_DISPLACEMENT) {
            refuse(call, HCCL_E_PARA, "%s[%d] is %" PRIu64 ", which lies beyond any buffer",
                   displacements.name, rank, first);
            return false;
        }
        buffer->shares[rank] = (share){bytes_of(self, first), bytes_of(self, count)};
    }
    return true;
}

/* A row or a column of the matrix, whose blocks are packed. */
static bool share_by_matrix(operation *self, operation_buffer *buffer, const void *matrix,
                            int64_t first, int64_t step)
{
    int64_t offset = 0;
    for (int rank = 0; rank < self->group->size; rank++) {
        const uint64_t count = entry_of(matrix, first + rank * step);
        if (!require_count(&self->queued.call, count, "sendCountMatrix"))
            return false;
        buffer->shares[rank] = (share){offset, bytes_of(self, count)};
        offset += bytes_of(self, count);
    }
    return true;
}

static bool require_own_entry(const operation *self, uint64_t count, const char *argument,
                              count_array counts)
{
    const uint64_t entry = entry_of(counts.values, self->group->rank);
    if (count != entry)
        refuse(&self->queued.call, HCCL_E_PARA,
               "%s is %" PRIu64 ", but this rank's %s[%d] is %" PRIu64, argument, count,
               counts.name, self->group->rank, entry);
    return count == entry;
}

static bool require_two_buffers(const operation *self)
{
    const bool is_in_place = self->from.address && self->from.address == self->to.address;
    if (is_in_place)
        refuse(&self->queued.call, HCCL_E_PARA,
               "sendBuf is recvBuf, but this call cannot work in place");
    return !is_in_place;
}

static bool take_two_dtypes(operation *self, HcclDataType sent, HcclDataType received)
{
    if (sent != received)
        refuse(&self->queued.call, HCCL_E_PARA,
               "sendType is %d and recvType is %d, but they must be equal", sent, received);
    return sent == received && take_dtype(self, sent, "sendType");
}

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    operation *self = operation_create(&call, comm, stream, NULL, NULL);
    return self ? operation_launch(self, STEP_EXCHANGE) : hccl_refusal();
}

HcclResult HcclAllReduce(void *sendBuf, void *recvBuf, uint64_t count, HcclDataType dataType,
                         HcclReduceOp op, HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (count == 0)
        return operation_skip(&call, comm, stream);
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (!self || !take_elements(self, count, "count", dataType) || !take_reduction(self, op))
        return operation_refuse(self);
    share_whole(self, &self->from, count);
    share_whole(self, &self->to, count);
    return operation_launch(self, STEP_ALL_REDUCE);
}

HcclResult HcclReduce(void *sendBuf, void *recvBuf, uint64_t count, HcclDataType dataType,
                      HcclReduceOp op, uint32_t root, HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (count == 0)
        return operation_skip(&call, comm, stream);
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (!self || !require_present(&call, recvBuf, "recvBuf") ||
        !take_elements(self, count, "count", dataType) || !take_reduction(self, op) ||
        !take_root(self, root))
        return operation_refuse(self);
    self->from.shares[root].bytes = bytes_of(self, count);
    share_whole(self, &self->to, self->group->rank == (int)root ? count : 0);
    return operation_launch(self, STEP_FOLD);
}

HcclResult HcclReduceScatter(void *sendBuf, void *recvBuf, uint64_t recvCount,
                             HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                             aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (recvCount == 0)
        return operation_skip(&call, comm, stream);
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (!self || !take_elements(self, recvCount, "recvCount", dataType) ||
        !take_reduction(self, op))
        return operation_refuse(self);
    share_in_turn(self, &self->from, recvCount);
    share_whole(self, &self->to, recvCount);
    return operation_launch(self, STEP_FOLD);
}

HcclResult HcclReduceScatterV(void *sendBuf, const void *sendCounts, const void *sendDispls,
                              void *recvBuf, uint64_t recvCount, HcclDataType dataType,
                              HcclReduceOp op, HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    const count_array counts = {"sendCounts", sendCounts};
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (!self || !take_dtype(self, dataType, "dataType") ||
        !take_op(self, op, REDUCIBLE & ~ONLY(DT_I64), 0) ||
        !share_as_listed(self, &self->from, counts, (count_array){"sendDispls", sendDispls}) ||
        !require_own_entry(self, recvCount, "recvCount", counts) ||
        (recvCount > 0 && !require_two_buffers(self)))
        return operation_refuse(self);
    share_whole(self, &self->to, recvCount);
    return operation_launch(self, STEP_FOLD);
}

HcclResult HcclBroadcast(void *buf, uint64_t count, HcclDataType dataType, uint32_t root,
                         HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (count == 0)
        return operation_skip(&call, comm, stream);
    operation *self = operation_create(&call, comm, stream, buf, buf);
    if (!self || !require_present(&call, buf, "buf") ||
        !take_elements(self, count, "count", dataType) || !take_root(self, root))
        return operation_refuse(self);
    const bool is_root = self->group->rank == (int)root;
    self->from.name = self->to.name = "buf";
    share_whole(self, &self->from, is_root ? count : 0);
    self->from.shares[root].bytes = 0;
    self->to.shares[root].bytes = is_root ? 0 : bytes_of(self, count);
    return operation_launch(self, STEP_EXCHANGE);
}

HcclResult HcclScatter(void *sendBuf, void *recvBuf, uint64_t recvCount, HcclDataType dataType,
                       uint32_t root, HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (recvCount == 0)
        return operation_skip(&call, comm, stream);
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (!self || !take_elements(self, recvCount, "recvCount", dataType) || !take_root(self, root))
        return operation_refuse(self);
    share_in_turn(self, &self->from, self->group->rank == (int)root ? recvCount : 0);
    self->to.shares[root].bytes = bytes_of(self, recvCount);
    return operation_launch(self, STEP_EXCHANGE);
}

HcclResult HcclAllGather(void *sendBuf, void *recvBuf, uint64_t sendCount, HcclDataType dataType,
                         HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (sendCount == 0)
        return operation_skip(&call, comm, stream);
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (!self || !take_elements(self, sendCount, "sendCount", dataType))
        return operation_refuse(self);
    share_whole(self, &self->from, sendCount);
    share_in_turn(self, &self->to, sendCount);
    return operation_launch(self, STEP_ALL_GATHER);
}

HcclResult HcclAllGatherV(void *sendBuf, uint64_t sendCount, void *recvBuf, const void *recvCounts,
                          const void *recvDispls, HcclDataType dataType, HcclComm comm,
                          aclrtStream stream)
{
    const api_call call = THIS_CALL;
    const count_array counts = {"recvCounts", recvCounts};
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (!self || !take_dtype(self, dataType, "dataType") ||
        !share_as_listed(self, &self->to, counts, (count_array){"recvDispls", recvDispls}) ||
        !require_own_entry(self, sendCount, "sendCount", counts) ||
        (sendCount > 0 && self->to.shares[self->group->rank].offset > 0 &&
         !require_two_buffers(self)))
        return operation_refuse(self);
    share_whole(self, &self->from, sendCount);
    return operation_launch(self, STEP_EXCHANGE);
}

HcclResult HcclAlltoAll(const void *sendBuf, uint64_t sendCount, HcclDataType sendType,
                        const void *recvBuf, uint64_t recvCount, HcclDataType recvType,
                        HcclComm comm, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    if (sendCount == 0 && recvCount == 0)
        return operation_skip(&call, comm, stream);
    if (sendCount != recvCount)
        return refuse(&call, HCCL_E_PARA,
                      "sendCount is %" PRIu64 " and recvCount is %" PRIu64
                      ", but they must be equal",
                      sendCount, recvCount);
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (self)
        operation_agree_on(self, "count %" PRIu64 ", ", sendCount);
    if (!self || !require_count(&call, sendCount, "sendCount") ||
        !take_two_dtypes(self, sendType, recvType) || !require_two_buffers(self))
        return operation_refuse(self);
    share_in_turn(self, &self->from, sendCount);
    share_in_turn(self, &self->to, recvCount);
    return operation_launch(self, STEP_EXCHANGE);
}

HcclResult HcclAlltoAllV(const void *sendBuf, const void *sendCounts, const void *sdispls,
                         HcclDataType sendType, const void *recvBuf, const void *recvCounts,
                         const void *rdispls, HcclDataType recvType, HcclComm comm,
                         aclrtStream stream)
{
    const api_call call = THIS_CALL;
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (!self || !require_two_buffers(self) || !take_dtype(self, sendType, "sendType") ||
        !share_as_listed(self, &self->from, (count_array){"sendCounts", sendCounts},
                         (count_array){"sdispls", sdispls}))
        return operation_refuse(self);
    operation_agree_on(self, " to ");
    if (!take_dtype(self, recvType, "recvType") ||
        !share_as_listed(self, &self->to, (count_array){"recvCounts", recvCounts},
                         (count_array){"rdispls", rdispls}))
        return operation_refuse(self);
    return operation_launch(self, STEP_EXCHANGE);
}

HcclResult HcclAlltoAllVC(const void *sendBuf, const void *sendCountMatrix, HcclDataType sendType,
                          const void *recvBuf, HcclDataType recvType, HcclComm comm,
                          aclrtStream stream)
{
    const api_call call = THIS_CALL;
    operation *self = operation_create(&call, comm, stream, sendBuf, recvBuf);
    if (!self || !require_present(&call, sendCountMatrix, "sendCountMatrix") ||
        !require_two_buffers(self) || !take_two_dtypes(self, sendType, recvType))
        return operation_refuse(self);
    const int64_t rank = self->group->rank;
    const int64_t size = self->group->size;
    if (!share_by_matrix(self, &self->from, sendCountMatrix, rank * size, 1) ||
        !share_by_matrix(self, &self->to, sendCountMatrix, rank, size))
        return operation_refuse(self);
    return operation_launch(self, STEP_EXCHANGE);
}
