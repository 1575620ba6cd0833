/* aclrtReduceAsync: the copy engine combines the source into the destination. */
#include <inttypes.h>
#include <stdlib.h>

#include "kernels/dtype.h"
#include "runtime/byte_range.h"
#include "runtime/memory/blocks.h"
#include "runtime/stream/submit.h"

enum {
    BLOCK = 256
};

typedef struct reduce_task {
    task base;
    operand operands[2];
    int64_t bytes;
    aclrtReduceKind kind;
    dtype type;
} reduce_task;

/* A double holds every value of these types, and the sum of two integers exactly. */
static const dtype_set reducible =
    ONLY(DT_I8) | ONLY(DT_I16) | ONLY(DT_I32) | HALVES | ONLY(DT_F32);

static const dtype_set for_other_chips = ONLY(DT_I4) | ONLY(DT_U8) | ONLY(DT_U16) | ONLY(DT_U32);

#define MAX_SUMMED_BYTES (UINT64_C(1) << 32)

static void combine(aclrtReduceKind kind, double *into, const double *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (kind == ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM)
            into[i] += from[i];
        else if (kind == ACL_RT_MEMCPY_SDMA_AUTOMATIC_MAX ? from[i] > into[i] : from[i] < into[i])
            into[i] = from[i];
    }
}

static void run_reduce(task *self)
{
    const reduce_task *work = (reduce_task *)self;
    char *target = resolve_range(self, &work->operands[0]);
    const char *source = resolve_range(self, &work->operands[1]);
    int64_t width = dtype_size(work->type);
    for (int64_t at = 0; target && source && at < work->bytes; at += BLOCK * width) {
        int64_t left = (work->bytes - at) / width;
        int64_t count = left < BLOCK ? left : BLOCK;
        double into[BLOCK];
        double from[BLOCK];
        convert_dense(into, DT_F64, target + at, work->type, count);
        convert_dense(from, DT_F64, source + at, work->type, count);
        combine(work->kind, into, from, count);
        convert_dense(target + at, work->type, into, DT_F64, count);
    }
}

static void release_reduce(task *self)
{
    free(self);
}

aclError aclrtReduceAsync(void *dst, const void *src, uint64_t count, aclrtReduceKind kind,
                          aclDataType type, aclrtStream stream, void *reserve)
{
    const api_call call = THIS_CALL;
    if (missing(&call, dst, "dst") || missing(&call, src, "src"))
        return refusal();
    if (reserve)
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "reserve must be null");
    if (!dtype_known(type) || !dtype_in((dtype)type, reducible | for_other_chips))
        return refuse(&call, ACL_ERROR_INVALID_PARAM, "type is %d, which no chip reduces", type);
    if (kind < ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM || kind > ACL_RT_MEMCPY_SDMA_AUTOMATIC_EQUAL)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID, "kind is %d, but must be 10 to 13", kind);
    uint64_t most =
        kind == ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM ? MAX_SUMMED_BYTES : MAX_ALLOCATION_BYTES;
    if (count == 0 || count > most)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "count is %" PRIu64 " bytes, but must be 1 to %" PRIu64, count, most);
    if (kind == ACL_RT_MEMCPY_SDMA_AUTOMATIC_EQUAL)
        return refuse(&call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                      "kind is 13 (equal), which is not implemented in aclshim");
    if (!dtype_in((dtype)type, reducible))
        return refuse(&call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                      "type is %d, but must be int8, int16, int32, float16, bfloat16 or float32",
                      type);
    unsigned width = (unsigned)dtype_size((dtype)type);
    if (((uintptr_t)dst | (uintptr_t)src) % width != 0)
        return refuse(&call, ACL_ERROR_RT_ADDR_UNALIGNED,
                      "dst is %p and src %p, but both must be aligned to %u bytes", dst, src,
                      width);
    if (count % width != 0)
        return refuse(&call, ACL_ERROR_RT_PARAM_INVALID,
                      "count is %" PRIu64 " bytes, but must be a multiple of %u", count, width);
    reduce_task *work = new_object(&call, sizeof *work);
    if (!work)
        return refusal();
    work->base = (task){.call = call, .operands = work->operands, .operand_count = 2};
    work->base.run = run_reduce;
    work->base.release = release_reduce;
    work->operands[0] = byte_range("dst", USE_READ | USE_WRITE, dst, &work->bytes);
    work->operands[1] = byte_range("src", USE_READ, src, &work->bytes);
    work->bytes = (int64_t)count;
    work->kind = kind;
    work->type = (dtype)type;
    return stream_submit(stream, &work->base);
}
