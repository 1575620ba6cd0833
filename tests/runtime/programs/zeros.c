/* Every way to zero a large block, on every kind of memory. */
#include "scenario.h"

#include <acl/acl_op_compiler.h>
#include <aclnnop/aclnn_fill_scalar.h>
#include <aclnnop/aclnn_zero.h>

#define LARGE (1280 * MIB)
#define PIECE (20 * MIB)

typedef void zeroing(char *bytes, size_t size);

static void by_memset(char *bytes, size_t size)
{
    OK(aclrtMemset(bytes, size, 0, size));
}

static void by_queued_memset(char *bytes, size_t size)
{
    OK(aclrtMemsetAsync(bytes, size, 0, size, NULL));
    OK(aclrtSynchronizeStream(NULL));
}

/* Rows of float16, `pitch` bytes apart. With no `value`, by aclnnInplaceZero. */
static void fill_rows(char *bytes, int64_t rows, size_t pitch, size_t size, double *value)
{
    const int64_t shape[] = {rows, (int64_t)size / 2};
    const int64_t strides[] = {(int64_t)pitch / 2, 1};
    const int64_t stored = (rows - 1) * strides[0] + shape[1];
    aclTensor *self =
        aclCreateTensor(shape, 2, ACL_FLOAT16, strides, 0, ACL_FORMAT_ND, &stored, 1, bytes);
    uint64_t room = 0;
    aclOpExecutor *executor = NULL;
    if (value) {
        aclScalar *scalar = aclCreateScalar(value, ACL_DOUBLE);
        OK(aclnnInplaceFillScalarGetWorkspaceSize(self, scalar, &room, &executor));
        OK(aclnnInplaceFillScalar(device_bytes(room + 1, -1), room, executor, NULL));
        OK(aclDestroyScalar(scalar));
    } else {
        OK(aclnnInplaceZeroGetWorkspaceSize(self, &room, &executor));
        OK(aclnnInplaceZero(device_bytes(room + 1, -1), room, executor, NULL));
    }
    OK(aclrtSynchronizeStream(NULL));
    OK(aclDestroyTensor(self));
}

static void by_operator(char *bytes, size_t size)
{
    fill_rows(bytes, 1, size, size, NULL);
}

static void by_fill(char *bytes, size_t size)
{
    fill_rows(bytes, 1, size, size, &(double){0.0});
}

static void by_legacy_operator(char *bytes, size_t size)
{
    const aclTensorDesc *shape =
        aclCreateTensorDesc(ACL_INT8, 1, &(int64_t){(int64_t)size}, ACL_FORMAT_ND);
    aclDataBuffer *y = aclCreateDataBuffer(bytes, size);
    const aclDataBuffer *x = y;
    OK(aclopCompileAndExecute("ZerosLike", 1, &shape, &x, 1, &shape, &y, NULL, ACL_ENGINE_SYS,
                              ACL_COMPILE_SYS, NULL, NULL));
    OK(aclrtSynchronizeStream(NULL));
    OK(aclDestroyDataBuffer(y));
    aclDestroyTensorDesc(shape);
}

static zeroing *const ways[] = {by_memset, by_queued_memset, by_operator, by_fill,
                                by_legacy_operator};

static void mark(char *bytes, size_t size)
{
    OK(aclrtMemset(bytes, size, 7, size));
}

/* `seen` shows the same bytes. Neither end of what is zeroed is on a page's edge. */
static void zero_in_every_way(char *bytes, const char *seen, size_t size)
{
    const size_t edge = 1002;
    const size_t marked = 16384;
    const size_t before = resident_bytes();
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        mark(bytes, marked);
        mark(bytes + 2 * PIECE - 1, 2);
        mark(bytes + size - marked, marked);
        OK(aclrtSynchronizeDevice());
        ways[i](bytes + edge, size - 2 * edge);
        CHECK(resident_bytes() < before + 16 * MIB);
        CHECK(byte_at(seen + edge - 1) == 7 && byte_at(seen + size - edge) == 7);
        for (size_t at = edge; at < marked; at += 501)
            CHECK(byte_at(seen + at) == 0 && byte_at(seen + size - 1 - at) == 0);
        CHECK(byte_at(seen + 2 * PIECE - 1) == 0 && byte_at(seen + 2 * PIECE) == 0);
    }
}

SCENARIO(resident_memory_is_not_taken_by_zeros)
{
    start();
    char *bytes = device_bytes(LARGE, -1);
    zero_in_every_way(bytes, bytes, 5 * PIECE);
    zero_in_every_way(bytes, bytes, LARGE);
    const size_t before = resident_bytes();
    for (size_t at = 0; at < LARGE; at += 4 * MIB) {
        CHECK(byte_at(bytes + at + 2 * MIB) == 0);
        mark(bytes + at, 1);
    }
    CHECK(resident_bytes() < before + 32 * MIB);
}

SCENARIO(resident_memory_is_not_taken_by_zeros_in_neighbouring_mappings)
{
    start();
    aclrtPhysicalMemProp kind = {.allocationType = ACL_MEM_ALLOCATION_TYPE_PINNED,
                                 .memAttr = ACL_HBM_MEM_HUGE,
                                 .location.type = ACL_MEM_LOCATION_TYPE_DEVICE};
    void *range = NULL;
    OK(aclrtReserveMemAddress(&range, 2 * LARGE, 0, NULL, 0));
    char *bytes = range;
    for (size_t at = 0; at < LARGE; at += PIECE) {
        aclrtDrvMemHandle handle = NULL;
        OK(aclrtMallocPhysical(&handle, PIECE, &kind, 0));
        OK(aclrtMapMem(bytes + at, PIECE, 0, handle, 0));
        OK(aclrtMapMem(bytes + LARGE + at, PIECE, 0, handle, 0));
    }
    zero_in_every_way(bytes, bytes + LARGE, 5 * PIECE);
    zero_in_every_way(bytes, bytes + LARGE, LARGE);
}

SCENARIO(resident_memory_is_kept_by_a_buffer_in_use_and_by_pinned_memory)
{
    start();
    char *gradient = device_bytes(PIECE, -1);
    char *pinned = pinned_bytes(PIECE, 0);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        mark(gradient, PIECE);
        const size_t before = resident_bytes();
        ways[i](gradient, PIECE);
        by_memset(pinned, PIECE);
        CHECK(resident_bytes() > before - 4 * MIB);
        CHECK(byte_at(gradient + PIECE / 2) == 0);
    }
}

SCENARIO(resident_memory_is_not_taken_by_zeroing_long_rows_or_what_was_only_read)
{
    start();
    char *bytes = device_bytes(4 * PIECE, -1);
    char *host = pinned_bytes(PIECE, 1);
    by_memset(bytes, 4 * PIECE);
    mark(bytes + PIECE - 1, 2);
    mark(bytes + 3 * PIECE - 1, 2);
    const size_t before = resident_bytes();
    download(host, bytes, PIECE);
    fill_rows(bytes, 2, 2 * PIECE, PIECE, NULL);
    CHECK(resident_bytes() < before + 8 * MIB);
    CHECK(byte_at(bytes + PIECE - 1) == 0 && byte_at(bytes + PIECE) == 7);
    CHECK(byte_at(bytes + 3 * PIECE - 1) == 0 && byte_at(bytes + 3 * PIECE) == 7);
}

SCENARIO(a_large_fill_with_negative_zero_keeps_its_sign)
{
    start();
    char *bytes = device_bytes(PIECE, -1);
    fill_rows(bytes, 1, PIECE, PIECE, &(double){-0.0});
    CHECK(byte_at(bytes + PIECE / 2) == 0 && byte_at(bytes + PIECE / 2 + 1) == 0x80);
}
