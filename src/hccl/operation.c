#include "hccl/operation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hccl/arguments.h"
#include "hccl/failure.h"
#include "hccl/launch.h"
#include "runtime/byte_range.h"
#include "runtime/entry.h"

static operation *operation_of(task *queued)
{
    return (operation *)((char *)queued - offsetof(operation, queued));
}

static int64_t extent_of(const operation *self, const operation_buffer *buffer)
{
    int64_t extent = 0;
    for (const share *part = buffer->shares; part < buffer->shares + self->group->size; part++) {
        if (part->bytes > 0 && part->offset + part->bytes > extent)
            extent = part->offset + part->bytes;
    }
    return extent;
}

static void note_empty_call(communicator *group, const api_call *call)
{
    LOCK_SCOPE;
    group->empty_calls++;
    group->empty_call = *call;
}

static void run(task *queued)
{
    const operation *self = operation_of(queued);
    communicator *group = self->group;
    char *from = NULL;
    char *to = NULL;
    if (!find_buffer(group, queued, self->from.name, self->from.address,
                     extent_of(self, &self->from), &from) ||
        !find_buffer(group, queued, self->to.name, self->to.address, extent_of(self, &self->to),
                     &to))
        return;
    collective call;
    collective_begin(&call, group, queued, "%s", self->terms);
    const int64_t bytes = self->to.shares[group->rank].bytes;
    switch (self->step) {
    case STEP_NONE:
        note_empty_call(group, &queued->call);
        break;
    case STEP_EXCHANGE:
        collective_exchange(&call, to, self->to.shares, from, self->from.shares);
        break;
    case STEP_ALL_GATHER:
        collective_all_gather(&call, to, from, bytes);
        break;
    case STEP_FOLD:
        collective_fold(&call, to, bytes, from, self->from.shares, self->type, self->op);
        break;
    case STEP_ALL_REDUCE:
        collective_all_reduce(&call, to, from, bytes / dtype_size(self->type), self->type,
                              self->op);
        break;
    }
}

static void release(task *queued)
{
    operation *self = operation_of(queued);
    communicator_release(self->group);
    free(self);
}

/* It has room for two operands, two shares and two operands' sizes for each rank, in that order. */
operation *operation_create(const api_call *call, HcclComm comm, aclrtStream stream,
                            const void *from, const void *to)
{
    communicator *group = require_communicator(call, comm);
    if (!group)
        return NULL;
    const size_t slots = 2 * (size_t)group->size;
    operation *self = NULL;
    if (require_stream_for(call, group, stream))
        self = zeroed(call,
                      sizeof *self + slots * (sizeof(operand) + sizeof(share) + sizeof(int64_t)));
    if (!self) {
        communicator_release(group);
        return NULL;
    }
    share *shares = (share *)(self->operands + slots);
    self->queued =
        (task){.call = *call, .operands = self->operands, .run = run, .release = release};
    self->group = group;
    self->stream = stream;
    self->from = (operation_buffer){"sendBuf", from, shares};
    self->to = (operation_buffer){"recvBuf", to, shares + group->size};
    return self;
}

void operation_agree_on(operation *self, const char *format, ...)
{
    const size_t length = strlen(self->terms);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->terms + length, sizeof self->terms - length, format, arguments);
    va_end(arguments);
}

/* One operand for each run of shares that touch or repeat, so that gaps are left to others. */
static void state_operands(operation *self, const operation_buffer *buffer, unsigned use)
{
    int64_t *sizes = (int64_t *)(self->to.shares + self->group->size);
    operand *last = NULL;
    int64_t *last_size = NULL;
    for (const share *part = buffer->shares; part < buffer->shares + self->group->size; part++) {
        if (part->bytes == 0 || (last && part->offset == last->offset && part->bytes == *last_size))
            continue;
        if (last && part->offset == last->offset + *last_size) {
            *last_size += part->bytes;
            continue;
        }
        last_size = &sizes[self->queued.operand_count];
        last = &self->operands[self->queued.operand_count++];
        *last_size = part->bytes;
        *last = byte_range(buffer->name, use, buffer->address, last_size);
        last->offset = part->offset;
    }
}

static bool require_buffer(const operation *self, const operation_buffer *buffer,
                           bool is_computed_on)
{
    const api_call *call = &self->queued.call;
    if (extent_of(self, buffer) == 0)
        return true;
    if (is_computed_on && (uintptr_t)buffer->address % (uintptr_t)dtype_size(self->type) != 0) {
        refuse(call, HCCL_E_PARA, "%s is %p, but must be aligned to its %s elements", buffer->name,
               buffer->address, dtype_name(self->type));
        return false;
    }
    return require_present(call, buffer->address, buffer->name);
}

static HcclResult launch_each(group_member *first)
{
    HcclResult result = HCCL_SUCCESS;
    for (group_member *next; first; first = next) {
        next = first->next;
        operation *self = (operation *)first;
        const HcclResult status = launch_on(self->stream, &self->queued);
        result = result == HCCL_SUCCESS ? status : result;
    }
    return result;
}

HcclResult operation_launch(operation *self, operation_step step)
{
    const bool folds = step == STEP_FOLD || step == STEP_ALL_REDUCE;
    if (!require_buffer(self, &self->from, folds) || !require_buffer(self, &self->to, folds) ||
        !group_admits(&self->queued.call, GROUP_OF_COLLECTIVES))
        return operation_refuse(self);
    self->step = step;
    state_operands(self, &self->from, folds ? USE_READ : USE_READ | USE_MOVE);
    state_operands(self, &self->to, USE_WRITE);
    return group_launch(&self->queued.call, self->stream, &self->member, launch_each);
}

HcclResult operation_refuse(operation *self)
{
    if (self)
        release(&self->queued);
    return hccl_refusal();
}

static bool could_be_queued(HcclComm comm, aclrtStream stream)
{
    LOCK_SCOPE;
    return handle_find(comm, HANDLE_COMMUNICATOR) && handle_find(stream, HANDLE_STREAM);
}

/* It is still queued, so that the rank's next header can tell of it. */
HcclResult operation_skip(const api_call *call, HcclComm comm, aclrtStream stream)
{
    operation *self =
        could_be_queued(comm, stream) ? operation_create(call, comm, stream, NULL, NULL) : NULL;
    if (self)
        operation_launch(self, STEP_NONE);
    return HCCL_SUCCESS;
}
