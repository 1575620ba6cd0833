#include "cores/buffers.h"

#include <stdio.h>
#include <string.h>

#include "cores/pipes.h"
#include "cores/report.h"
#include "cores/scheduler.h"

/* In the order of TPosition. */
static const struct {
    const char *name;
    chip_memory memory;
} positions[] = {
    {"GM", CHIP_UB},
    {"A1", CHIP_L1},
    {"A2", CHIP_L0A},
    {"B1", CHIP_L1},
    {"B2", CHIP_L0B},
    {"C1", CHIP_L1},
    {"C2", CHIP_BIAS},
    {"CO1", CHIP_L0C},
    {"CO2", CHIP_UB},
    {"VECIN", CHIP_UB},
    {"VECOUT", CHIP_UB},
    {"VECCALC", CHIP_UB},
    {"SPM", CHIP_L1},
    {"TSCM", CHIP_L1},
    {"C2PIPE2GM", CHIP_FIXPIPE},
    {"C2PIPE2LOCAL", CHIP_FIXPIPE},
    {"no position", CHIP_FIXPIPE},
};

enum {
    LAST_POSITION = sizeof positions / sizeof *positions - 1
};

chip_memory memory_of(int position)
{
    return positions[least(position, LAST_POSITION)].memory;
}

const char *position_name(int position)
{
    return positions[least(position, LAST_POSITION)].name;
}

void reset_buffers(core *self)
{
    allocator *pool = &self->allocator;
    pool->generation++;
    pool->buffer_count = pool->tag_count = 0;
    memset(pool->used, 0, sizeof pool->used);
    for (int from = 0; from < PIPES; from++)
        for (int to = 0; to < PIPES; to++)
            self->events[from][to].held = 0;
}

static _Noreturn void overflow(core *self, chip_memory memory, int64_t count, int64_t bytes)
{
    const allocator *pool = &self->allocator;
    char sizes[MAX_BUFFERS * 10] = "";
    size_t length = 0;
    for (int i = 0; i < pool->buffer_count; i++) {
        const aclshimLocal *whole = &pool->buffers[i].whole;
        if (memory_of(whole->position) == memory)
            length += snprintf(sizes + length, sizeof sizes - length, "%u + ", whole->length);
    }
    core_fail(self, FINDING_UB_OVERFLOW, ACL_ERROR_RT_AICORE_EXCEPTION,
              "the buffers need %s%ld x %ld = %ld bytes, but %s holds %u", sizes, (long)count,
              (long)bytes, (long)(pool->used[memory] + count * bytes), memory_name(memory),
              memory_capacity(memory));
}

chip_buffer *add_buffers(core *self, int position, int64_t count, int64_t bytes)
{
    allocator *pool = &self->allocator;
    const chip_memory memory = memory_of(position);
    const int64_t size = whole_blocks(bytes);
    if (count < 1)
        core_fail(self, FINDING_QUEUE_MISUSE, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the number of buffers is %ld, but a queue needs at least 1", (long)count);
    if (count > MAX_BUFFERS - pool->buffer_count)
        core_fail(self, FINDING_UB_OVERFLOW, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "%d buffers exist and this asks for %ld more, but a TPipe holds at most %d",
                  pool->buffer_count, (long)count, MAX_BUFFERS);
    if (pool->used[memory] + count * size > memory_capacity(memory))
        overflow(self, memory, count, size);

    chip_buffer *first = &pool->buffers[pool->buffer_count];
    for (int64_t i = 0; i < count; i++) {
        const uint32_t begin = pool->used[memory];
        pool->used[memory] += size;
        pool->buffer_count++;
        first[i] = (chip_buffer){
            .whole = {begin, size, begin, begin + size, pool->buffer_count, position},
            .state = BUFFER_SCRATCH,
            .queue = -1,
            .changed = *self->site,
        };
    }
    return first;
}

chip_buffer *buffer_of(core *self, const aclshimLocal *tensor)
{
    if (tensor->buffer == 0 || tensor->buffer > self->allocator.buffer_count)
        return NULL;
    chip_buffer *buffer = &self->allocator.buffers[tensor->buffer - 1];
    return buffer->whole.address == tensor->bufferBegin ? buffer : NULL;
}

void aclshimCoreResetBuffers(void)
{
    core *self = current_core();
    reset_buffers(self);
    /* A cube core's TPipe takes and sets three ids for Matmul, and waits for them in Destroy. */
    event_flags *flags = &self->events[PIPE_M][PIPE_MTE1];
    if (self->is_cube)
        flags->held = flags->preset = 7;
}

aclshimLocal aclshimCoreInitBuffer(uint8_t position, int64_t bytes, const aclshimSite *site)
{
    return add_buffers(core_at(site), position, 1, bytes)->whole;
}

aclshimLocal aclshimCoreSpareBuffer(uint8_t position)
{
    const chip_memory memory = memory_of(position);
    const uint32_t begin = current_core()->allocator.used[memory];
    const uint32_t end = memory_capacity(memory);
    return (aclshimLocal){begin, end - begin, begin, end, 0, position};
}

void aclshimCoreReserve(const aclshimLocal *tensor, const aclshimSite *site)
{
    const chip_memory memory = memory_of(tensor->position);
    const uint64_t end = (uint64_t)tensor->address + tensor->length;
    if (end > memory_capacity(memory))
        core_fail(core_at(site), FINDING_UB_OVERFLOW, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "the tensors need %u + %u = %lu bytes, but %s holds %u", tensor->address,
                  tensor->length, (unsigned long)end, memory_name(memory), memory_capacity(memory));
}

int32_t *aclshimCoreTag(const aclshimLocal *tensor)
{
    allocator *pool = &current_core()->allocator;
    const buffer_tag fresh = {memory_of(tensor->position), tensor->bufferBegin, -1};
    for (int i = 0; i < pool->tag_count; i++)
        if (pool->tags[i].memory == fresh.memory && pool->tags[i].begin == fresh.begin)
            return &pool->tags[i].value;
    if (pool->tag_count == sizeof pool->tags / sizeof *pool->tags) {
        static const aclshimSite site = {"SetUserTag", "", 0, false};
        core_fail(core_at(&site), FINDING_UB_OVERFLOW, ACL_ERROR_RT_AICORE_EXCEPTION,
                  "at most %d buffers can have tags", pool->tag_count);
    }
    pool->tags[pool->tag_count] = fresh;
    return &pool->tags[pool->tag_count++].value;
}

void aclshimCoreSlicePastEnd(const aclshimLocal *tensor, uint64_t bytes, const aclshimSite *site)
{
    core *self = core_at(site);
    const uint64_t end = tensor->address + bytes;
    if (self->checking && end > tensor->bufferEnd)
        core_warn(self, FINDING_OUT_OF_BOUNDS,
                  "it reaches %lu bytes into a tensor of %u, past the end of its %u-byte buffer",
                  (unsigned long)bytes, tensor->length, tensor->bufferEnd - tensor->bufferBegin);
}
