/* TQue: a rotation of buffers, and the two flags that hand each between pipes. */
#include <stdio.h>
#include <string.h>

#include "cores/buffers.h"
#include "cores/pipes.h"
#include "cores/report.h"

static uint32_t queue_id(const allocator *pool, int index)
{
    return pool->generation << 8 | (index + 1);
}

static chip_queue *require_queue(core *self, uint32_t id)
{
    const int index = (int)(id & UINT8_MAX) - 1;
    allocator *pool = &self->allocator;
    if (index < 0 || index >= pool->buffer_count || pool->buffers[index].queue != index ||
        id != queue_id(pool, index))
        core_fail(self, FINDING_QUEUE_MISUSE, fault_code(self),
                  "the queue has no buffers: the current TPipe has not called InitBuffer for it");
    return &pool->queues[index];
}

typedef struct queue_text {
    char text[640];
} queue_text;

/* The queue, its buffers and who holds each. */
static queue_text describe(const core *self, const chip_queue *queue)
{
    static const char *const states[] = {"", "free", "held since", "queued by"};
    queue_text result;
    size_t length = snprintf(result.text, sizeof result.text, "the %s queue of depth %d from %s",
                             position_name(queue->shape.position), queue->shape.depth,
                             site_text(&queue->created).text);
    for (int i = 0; i < queue->buffer_count && length < sizeof result.text; i++) {
        const chip_buffer *buffer = &self->allocator.buffers[queue->first_buffer + i];
        const bool idle = buffer->state == BUFFER_IDLE;
        length += snprintf(result.text + length, sizeof result.text - length,
                           "; buffer %d is %s%s%s", i, states[buffer->state], idle ? "" : " ",
                           idle ? "" : site_text(&buffer->changed).text);
    }
    return result;
}

static void drop_flag(core *self, chip_buffer *buffer)
{
    if (buffer->flag.is_set)
        release_event_id(self, buffer->flag.event, buffer->flag.id);
    buffer->flag.is_set = false;
}

static void set_flag(core *self, chip_buffer *buffer, aclshimEvent event)
{
    drop_flag(self, buffer);
    buffer->flag =
        (queue_flag){true, take_event_id(self, event), event, pipe_finished(self, event.from)};
}

static void await_flag(core *self, chip_buffer *buffer)
{
    if (buffer->flag.is_set)
        pipe_await(self, buffer->flag.event.to, &buffer->flag.clock);
    drop_flag(self, buffer);
}

static void change_state(core *self, chip_buffer *buffer, buffer_state state)
{
    if (buffer->state != BUFFER_SCRATCH)
        buffer->state = state;
    buffer->changed = *self->site;
}

/* The buffer of a tensor that is being given back. Hardware would go on with a wrong one. */
static chip_buffer *returned_buffer(core *self, const chip_queue *queue, const aclshimLocal *tensor)
{
    chip_buffer *buffer = buffer_of(self, tensor);
    if (!buffer)
        core_fail(self, FINDING_QUEUE_MISUSE, fault_code(self),
                  "the tensor came from no buffer, and was given to %s",
                  describe(self, queue).text);
    if (buffer->queue != queue - self->allocator.queues)
        core_error(self, FINDING_QUEUE_MISUSE, "the tensor, at %s byte %u, does not belong to %s",
                   position_name(tensor->position), tensor->address, describe(self, queue).text);
    else if (buffer->state == BUFFER_IDLE)
        core_error(self, FINDING_QUEUE_MISUSE, "the tensor was already freed by %s, in %s",
                   site_text(&buffer->changed).text, describe(self, queue).text);
    return buffer;
}

static uint32_t make_queue(core *self, aclshimQueueShape shape, chip_buffer *first, int64_t buffers)
{
    allocator *pool = &self->allocator;
    const int index = (int)(first - pool->buffers);
    pool->queues[index] = (chip_queue){
        .shape = shape,
        .created = *self->site,
        .first_buffer = index,
        .buffer_count = (int)buffers,
    };
    for (int i = 0; i < buffers; i++) {
        first[i].state = BUFFER_IDLE;
        first[i].queue = index;
    }
    return queue_id(pool, index);
}

uint32_t aclshimCoreInitQueue(aclshimQueueShape shape, int64_t buffers, int64_t bytes,
                              const aclshimSite *site)
{
    core *self = core_at(site);
    return make_queue(self, shape, add_buffers(self, shape.position, buffers, bytes), buffers);
}

/* So many retired buffers in a row, emptied, or NULL. */
static chip_buffer *revive_buffers(core *self, uint8_t position, int64_t count)
{
    allocator *pool = &self->allocator;
    for (int end = 0, run = 0; end < pool->buffer_count; end++) {
        run = pool->buffers[end].is_retired ? run + 1 : 0;
        if (run < count)
            continue;
        for (int i = end + 1 - run; i <= end; i++)
            pool->buffers[i] = (chip_buffer){.whole = {.buffer = i + 1, .position = position},
                                             .changed = *self->site};
        return &pool->buffers[end + 1 - run];
    }
    return NULL;
}

uint32_t aclshimCoreInitUnplacedQueue(aclshimQueueShape shape, int64_t buffers,
                                      const aclshimSite *site)
{
    core *self = core_at(site);
    const bool is_full = buffers > MAX_BUFFERS - self->allocator.buffer_count;
    chip_buffer *first = is_full ? revive_buffers(self, shape.position, buffers) : NULL;
    return make_queue(self, shape, first ? first : add_buffers(self, shape.position, buffers, 0),
                      buffers);
}

void aclshimCoreCheckPooled(const aclshimPool *pool, const aclshimLocal *part, bool isBuffer,
                            const aclshimSite *site)
{
    core *self = core_at(site);
    const uint64_t end = (uint64_t)part->address + part->length;
    if (part->address < pool->begin || end > pool->end)
        core_error(self, FINDING_UB_OVERFLOW,
                   "it takes bytes [%u, %lu), but the pool is [%u, %u)%s", part->address,
                   (unsigned long)end, pool->begin, pool->end,
                   pool->end ? "" : ": InitBufPool must come first, and again after Reset");
    else if (isBuffer && pool->buffers >= pool->mostBuffers)
        core_error(self, FINDING_UB_OVERFLOW,
                   "this makes %u buffers, but the pool was declared for %u", pool->buffers + 1,
                   pool->mostBuffers);
}

void aclshimCorePlaceBuffer(uint32_t id, uint32_t index, uint32_t address, uint32_t bytes,
                            aclshimPool *pool, const aclshimSite *site)
{
    core *self = core_at(site);
    const chip_queue *queue = require_queue(self, id);
    if (index >= (uint32_t)queue->buffer_count)
        core_fail(self, FINDING_QUEUE_MISUSE, fault_code(self), "there is no buffer %u in %s",
                  index, describe(self, queue).text);
    aclshimLocal *whole = &self->allocator.buffers[queue->first_buffer + index].whole;
    *whole =
        (aclshimLocal){address, bytes, address, address + bytes, whole->buffer, whole->position};
    aclshimCoreReserve(whole, site);
    if (!pool)
        return;
    aclshimCoreCheckPooled(pool, whole, true, site);
    if (pool->generation != self->allocator.generation)
        pool->slots = 0;
    pool->generation = self->allocator.generation;
    pool->slots |= (uint64_t)1 << (whole->buffer - 1);
}

void aclshimCoreRetirePool(const aclshimPool *pool, const aclshimSite *site)
{
    core *self = core_at(site);
    for (uint64_t left = pool->generation == self->allocator.generation ? pool->slots : 0;
         left != 0; left &= left - 1) {
        chip_buffer *buffer = &self->allocator.buffers[__builtin_ctzll(left)];
        await_flag(self, buffer);
        buffer->is_retired = true;
    }
}

aclshimLocal aclshimCoreAllocTensor(uint32_t id, const aclshimSite *site)
{
    core *self = core_at(site);
    chip_queue *queue = require_queue(self, id);
    for (int tries = 0; tries < queue->buffer_count; tries++) {
        chip_buffer *buffer = &self->allocator.buffers[queue->first_buffer + queue->next];
        queue->next = (queue->next + 1) % queue->buffer_count;
        if (buffer->state == BUFFER_IDLE) {
            await_flag(self, buffer);
            change_state(self, buffer, BUFFER_HELD);
            return buffer->whole;
        }
    }
    core_fail(self, FINDING_QUEUE_MISUSE, ACL_ERROR_RT_AICORE_TIMEOUT,
              "deadlock: no buffer is free in %s", describe(self, queue).text);
}

void aclshimCoreFreeTensor(uint32_t id, const aclshimLocal *tensor, const aclshimSite *site)
{
    core *self = core_at(site);
    const chip_queue *queue = require_queue(self, id);
    chip_buffer *buffer = returned_buffer(self, queue, tensor);
    set_flag(self, buffer, queue->shape.release);
    change_state(self, buffer, BUFFER_IDLE);
}

void aclshimCoreEnQue(uint32_t id, const aclshimLocal *tensor, aclshimEvent event,
                      const aclshimSite *site)
{
    core *self = core_at(site);
    chip_queue *queue = require_queue(self, id);
    chip_buffer *buffer = returned_buffer(self, queue, tensor);
    if (buffer->state == BUFFER_QUEUED)
        core_error(self, FINDING_QUEUE_MISUSE, "the tensor is already in %s",
                   describe(self, queue).text);
    else if (queue->shape.depth > 0 && queue->length >= queue->shape.depth)
        core_error(self, FINDING_QUEUE_MISUSE, "this makes %d tensors in %s", queue->length + 1,
                   describe(self, queue).text);
    if (queue->length == MAX_BUFFERS)
        core_fail(self, FINDING_QUEUE_MISUSE, fault_code(self),
                  "%d tensors are queued and none is dequeued", MAX_BUFFERS);
    queue->waiting[queue->length++] = buffer - self->allocator.buffers;
    set_flag(self, buffer, event);
    change_state(self, buffer, BUFFER_QUEUED);
}

aclshimLocal aclshimCoreDeQue(uint32_t id, const aclshimLocal *wanted, aclshimEvent event,
                              const aclshimSite *site)
{
    core *self = core_at(site);
    chip_queue *queue = require_queue(self, id);
    if (queue->length == 0)
        core_fail(self, FINDING_QUEUE_MISUSE, ACL_ERROR_RT_AICORE_TIMEOUT,
                  "nothing is queued in %s", describe(self, queue).text);

    uint8_t *slot = wanted ? memchr(queue->waiting, wanted->buffer - 1, queue->length) : NULL;
    if (!slot)
        slot = queue->waiting;
    chip_buffer *buffer = &self->allocator.buffers[*slot];
    queue->length--;
    memmove(slot, slot + 1, queue->waiting + queue->length - slot);

    const aclshimEvent sent = buffer->flag.event;
    if (buffer->state == BUFFER_QUEUED && (sent.from != event.from || sent.to != event.to))
        core_fail(self, FINDING_FLAG_MISMATCH, ACL_ERROR_RT_AICORE_TIMEOUT,
                  "deadlock: it waits for %s, but %s set %s", event_text(event).text,
                  site_text(&buffer->changed).text, event_text(sent).text);
    await_flag(self, buffer);
    change_state(self, buffer, BUFFER_HELD);
    return buffer->whole;
}

aclshimQueueState aclshimCoreQueueState(uint32_t id, const aclshimSite *site)
{
    core *self = core_at(site);
    const chip_queue *queue = require_queue(self, id);
    aclshimQueueState state = {.queued = queue->length};
    for (int i = 0; i < queue->buffer_count; i++)
        state.idle += self->allocator.buffers[queue->first_buffer + i].state == BUFFER_IDLE;
    return state;
}

void aclshimCoreFreeEvents(uint32_t id, const aclshimSite *site)
{
    core *self = core_at(site);
    const chip_queue *queue = require_queue(self, id);
    for (int i = 0; i < queue->buffer_count; i++) {
        chip_buffer *buffer = &self->allocator.buffers[queue->first_buffer + i];
        if (buffer->state == BUFFER_IDLE)
            await_flag(self, buffer);
    }
}
