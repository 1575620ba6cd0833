#include "runtime/copy/transfer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "kernels/parallel.h"
#include "runtime/memory/blocks.h"
#include "runtime/memory/lazy_zeros.h"
#include "runtime/memory/pages.h"
#include "runtime/memory/resolve.h"
#include "runtime/stream/capture_rules.h"
#include "runtime/stream/scheduler.h"
#include "runtime/stream/submit.h"
#include "runtime/stream/synchronize.h"

enum {
    PIECE_BYTES = 1 << 20,
    /* From here on the target would not stay in the cache, so it is written past it. */
    UNCACHED_FROM = 32 << 20,
    PROBLEM_BYTES = 256,
};

/* A transfer as the checker sees it. It points into itself, so it is never copied. */
typedef struct transfer_task {
    task base;
    transfer move;
    operand operands[2];
    int64_t shape[2];
    int64_t target_strides[2];
    int64_t source_strides[2];
} transfer_task;

/* Saturates, so that an absurd size is simply out of bounds. */
static size_t extent(const transfer *move, size_t pitch)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(move->height - 1, pitch, &bytes) ||
        __builtin_add_overflow(bytes, move->width, &bytes))
        return SIZE_MAX;
    return bytes;
}

static int64_t clamped(size_t size)
{
    return (int64_t)(size < MAX_ALLOCATION_BYTES ? size : MAX_ALLOCATION_BYTES);
}

static void describe(transfer_task *work, const api_call *call, const transfer *move)
{
    work->base = (task){.call = *call, .operands = work->operands};
    work->base.operand_count = move->source ? 2 : 1;
    work->move = *move;
    work->shape[0] = (int64_t)move->height;
    work->shape[1] = clamped(move->width);
    work->target_strides[0] = clamped(move->target_pitch);
    work->source_strides[0] = clamped(move->source_pitch);
    work->target_strides[1] = work->source_strides[1] = 1;

    int skipped = move->height == 1;
    operand *target = &work->operands[0];
    *target = (operand){.name = move->target_name, .member = -1, .base = move->target};
    target->use = move->source ? USE_WRITE | USE_MOVE : USE_WRITE;
    target->element_bits = 8;
    target->rank = 2 - skipped;
    target->shape = work->shape + skipped;
    target->strides = work->target_strides + skipped;

    operand *source = &work->operands[1];
    *source = *target;
    source->name = move->source_name;
    source->base = move->source;
    source->use = USE_READ | USE_MOVE;
    source->strides = work->source_strides + skipped;
}

/* Where the bytes of one side are; or NULL, and why not. */
static char *locate(const void *address, size_t size, const char *name, char *problem)
{
    memory_span span = memory_resolve(address);
    if (span.kind == MEMORY_INVALID) {
        const allocation *block = allocation_at(address);
        snprintf(problem, PROBLEM_BYTES, "%s is %p, which is %s%s", name, address,
                 block ? "memory released by " : "in no allocation",
                 block ? block->released.function : "");
        return NULL;
    }
    size_t room = span.kind == MEMORY_HOST ? MAX_ALLOCATION_BYTES : span.after;
    if (size > room) {
        snprintf(problem, PROBLEM_BYTES,
                 "%zu bytes are out of bounds for %s, whose allocation ends %zu bytes after it",
                 size, name, room);
        return NULL;
    }
    return span.bytes;
}

/* Replaces the addresses with where their bytes are. */
static bool resolve(transfer *move, char *problem)
{
    LOCK_SCOPE;
    move->target =
        locate(move->target, extent(move, move->target_pitch), move->target_name, problem);
    if (!move->target || !move->source)
        return move->target != NULL;
    move->source =
        locate(move->source, extent(move, move->source_pitch), move->source_name, problem);
    return move->source != NULL;
}

static void fill(char *bytes, size_t size, uint32_t pattern)
{
    if (pattern == (pattern & 0xFFU) * 0x01010101U) {
        memset(bytes, (int)(pattern & 0xFFU), size);
        return;
    }
    for (size_t at = 0; at < size; at += sizeof pattern)
        memcpy(bytes + at, &pattern, sizeof pattern);
}

/* memcpy would do this for the whole, but not for a piece. Gives how many bytes it moved. */
static size_t move_past_cache(char *target, const char *source, size_t size, uint32_t pattern)
{
    size_t at = 0;
#ifdef __SSE2__
    const size_t step = sizeof(__m128i);
    size_t whole = (uintptr_t)target % step == 0 ? size - size % step : 0;
    for (; source && at < whole; at += step)
        _mm_stream_si128((__m128i *)(target + at), _mm_loadu_si128((const __m128i *)(source + at)));
    for (; at < whole; at += step)
        _mm_stream_si128((__m128i *)(target + at), _mm_set1_epi32((int)pattern));
    _mm_sfence();
#else
    (void)target, (void)source, (void)size, (void)pattern;
#endif
    return at;
}

static void move_part_of_row(void *context, int64_t begin, int64_t end)
{
    const transfer *move = context;
    char *target = (char *)move->target + begin;
    const char *source = move->source ? (const char *)move->source + begin : NULL;
    size_t size = (size_t)(end - begin);
    size_t done = 0;
    if (move->width >= UNCACHED_FROM)
        done = move_past_cache(target, source, size, move->pattern);
    if (source)
        memcpy(target + done, source + done, size - done);
    else
        fill(target + done, size - done, move->pattern);
}

static void move_rows(void *context, int64_t begin, int64_t end)
{
    const transfer *move = context;
    for (size_t row = (size_t)begin; row < (size_t)end; row++)
        memmove((char *)move->target + row * move->target_pitch,
                (const char *)move->source + row * move->source_pitch, move->width);
}

static bool overlaps_itself(const transfer *move)
{
    uintptr_t target = (uintptr_t)move->target;
    uintptr_t source = (uintptr_t)move->source;
    return source && target < source + extent(move, move->source_pitch) &&
           source < target + extent(move, move->target_pitch);
}

static void move_bytes(const task *work, transfer *move)
{
    int64_t rows = (int64_t)move->height;
    if (!move->source && move->pattern == 0 && zero_lazily(work, (char *)move->target, move->width))
        return;
    if (overlaps_itself(move))
        move_rows(move, 0, rows);
    else if (rows == 1)
        parallel_for((int64_t)move->width, PIECE_BYTES, move_part_of_row, move);
    else
        parallel_for(rows, PIECE_BYTES / (int64_t)move->width + 1, move_rows, move);
}

/* The device whose memory this is, or -1. */
static int32_t device_of(const void *address)
{
    const allocation *block = allocation_at(address);
    bool on_device =
        block && (block->kind == ALLOCATION_DEVICE || block->kind == ALLOCATION_MAPPING);
    return on_device && block->live ? block->device : -1;
}

static bool lacks_peer_access(const api_call *call, const transfer *move)
{
    int32_t to = device_of(move->target);
    int32_t from = to >= 0 && move->source ? device_of(move->source) : -1;
    if (from < 0 || from == to || devices_are_peers(from, to))
        return false;
    char problem[PROBLEM_BYTES];
    snprintf(problem, sizeof problem,
             "%s is on device %d and %s on device %d, and peer access between them is not enabled",
             move->source_name, from, move->target_name, to);
    if (settings.checks) {
        finding found = {.kind = FINDING_WRONG_DEVICE, .call = *call};
        found.hardware = "a copy between devices needs peer access, and is refused without it";
        found.fix = "call aclrtDeviceEnablePeerAccess on each device before copying between them";
        report_finding(&found, "%s", problem);
    }
    refuse(call, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "%s", problem);
    return true;
}

static aclError move_on_host(const api_call *call, const transfer *move)
{
    if (lacks_peer_access(call, move))
        return refusal();
    transfer_task work;
    describe(&work, call, move);
    if (settings.checks)
        on_host_access(call, work.operands, work.base.operand_count);
    char problem[PROBLEM_BYTES];
    bool possible = resolve(&work.move, problem);
    if (possible) {
        memory_hold hold;
        memory_hold_begin(&hold);
        int depth = lock_suspend();
        move_bytes(&work.base, &work.move);
        lock_resume(depth);
        memory_hold_end(&hold);
    }
    if (!possible)
        return refuse(call, ACL_ERROR_RT_PARAM_INVALID, "%s", problem);
    /* A stream may be waiting for one of these bytes. */
    scheduler_run();
    return ACL_SUCCESS;
}

bool transfer_is_possible(const api_call *call, const transfer *move)
{
    transfer located = *move;
    char problem[PROBLEM_BYTES];
    if (resolve(&located, problem))
        return !lacks_peer_access(call, move);
    /* It moves nothing, but tells the checker and refuses. */
    move_on_host(call, move);
    return false;
}

aclError transfer_now(const api_call *call, const transfer *move)
{
    LOCK_SCOPE;
    const struct context *context = require_context(call);
    if (!context || capture_forbids_call(call, context, ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT))
        return refusal();
    return move_on_host(call, move);
}

static void run_transfer(task *self)
{
    transfer move = ((transfer_task *)self)->move;
    char problem[PROBLEM_BYTES];
    if (resolve(&move, problem))
        move_bytes(self, &move);
    else
        task_fault(self, ACL_ERROR_RT_SYS_DMA, "%s", problem);
}

bool is_transfer(const task *work)
{
    return work->run == run_transfer;
}

static void release_transfer(task *self)
{
    free(self);
}

static bool is_ordinary(const void *address)
{
    return address && !allocation_at(address) && !is_device_address(address);
}

static aclError move_after_stream(const api_call *call, const transfer *move, aclrtStream handle)
{
    struct stream *stream = require_open_stream(call, handle);
    if (!stream || capture_forbids_ordinary_memory(call, stream) ||
        synchronize_stream(call, stream, WAIT_FOR_EVER) != ACL_SUCCESS)
        return refusal();
    if (stream_stores_jobs(stream)) {
        finding found = {.kind = FINDING_IGNORED_ARGUMENT, .call = *call};
        found.fix = "take the host's memory from aclrtMallocHost";
        report_finding(&found,
                       "stream %d stores its work for a graph, but a copy with ordinary host "
                       "memory is made at once, and not when the graph runs",
                       stream->info.id);
    }
    return move_on_host(call, move);
}

aclError transfer_on_stream(const api_call *call, const transfer *move, aclrtStream stream)
{
    {
        LOCK_SCOPE;
        if (is_ordinary(move->target) || is_ordinary(move->source))
            return move_after_stream(call, move, stream);
        if (lacks_peer_access(call, move))
            return refusal();
    }
    transfer_task *work = malloc(sizeof *work);
    if (!work)
        return refuse(call, ACL_ERROR_BAD_ALLOC, "the host is out of memory");
    describe(work, call, move);
    work->base.run = run_transfer;
    work->base.release = release_transfer;
    return stream_submit(stream, &work->base);
}
