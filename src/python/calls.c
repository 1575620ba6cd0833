/* One call from Python: its records become descriptors, and the registry does the rest. */
#include "python/calls.h"

#include <string.h>

#include "base/rounding.h"
#include "base/thread.h"
#include "python/storage.h"
#include "tensor/registry.h"

_Static_assert((int)ACLSHIM_NEEDS_MEMBERS == (int)NEEDS_MEMBERS, "inference's status is passed on");
_Static_assert(sizeof(aclshimRecord) == sizeof((scalar_descriptor){0}.bits), "a scalar fills one");

enum {
    NO_LABEL = -1
};

typedef struct omitted_output {
    tensor_descriptor described;
    const parameter *rule;
    const void **place; /* among the arguments, or the members of a list */
    struct omitted_output *next;
} omitted_output;

typedef struct python_call {
    plan work; /* for its status and its memory */
    const aclshimRecord *next;
    aclshimAttempt *attempt;
    int32_t device;
    bool needs_inference;
    omitted_output *omitted;
    omitted_output **last_omitted;
    int tensors_seen;
    bool first_label_is_lent;
    int32_t shared_label; /* of the tensors that must have the same */
} python_call;

/* An ND tensor is passed with the label that its operator demands. */
static const void *with_label(python_call *call, const parameter *rule, const void *handle)
{
    const bool is_first = call->tensors_seen++ == 0;
    const tensor_descriptor *tensor =
        rule->usual_labels ? handle_find(handle, HANDLE_TENSOR) : NULL;
    if (!tensor)
        return handle;
    const bool shares = rule->flags & PARAMETER_SAME_LABEL;
    int32_t label = tensor->format;
    if (label == FORMAT_ND && shares && call->shared_label != NO_LABEL)
        label = call->shared_label;
    else if (label == FORMAT_ND && tensor->rank < LABELLED_RANKS)
        label = rule->usual_labels[tensor->rank];
    if (shares && call->shared_label == NO_LABEL)
        call->shared_label = label;

    tensor_descriptor *lent =
        label == tensor->format ? NULL : plan_allocate(&call->work, 1, sizeof *lent);
    if (!lent)
        return handle;
    *lent = *tensor;
    lent->format = lent->storage_format = label;
    call->first_label_is_lent |= is_first;
    return lent;
}

static void omit(python_call *call, const parameter *rule, const void **place)
{
    omitted_output *output = plan_allocate(&call->work, 1, sizeof *output);
    if (!output)
        return;
    *output = (omitted_output){.described.dtype = DT_UNDEFINED, .rule = rule, .place = place};
    *place = &output->described;
    *call->last_omitted = output;
    call->last_omitted = &output->next;
    call->needs_inference = true;
}

/* The registry would take any other pointer for a descriptor, and follow it. */
static void want_handles(python_call *call, const parameter *rule, const void *given)
{
    const array_descriptor *list = handle_find(given, HANDLE_TENSOR_LIST);
    list = list ? list : handle_find(given, HANDLE_SCALAR_LIST);
    const void *const *handles = list ? (const void *const *)list->items : &given;
    for (uint64_t i = 0; i < (list ? list->count : 1); i++) {
        if (handles[i] && !is_handle(handles[i]))
            plan_refuse(&call->work, "%s has %p, which is no handle", rule->name, handles[i]);
    }
}

static const void *array_of(python_call *call, int64_t count, const void *items)
{
    array_descriptor *array = plan_allocate(&call->work, 1, sizeof *array);
    if (array)
        *array = (array_descriptor){(uint64_t)count, items};
    return array;
}

static const void *scalar_of(python_call *call, int32_t type, const void *bits)
{
    scalar_descriptor *scalar = plan_allocate(&call->work, 1, sizeof *scalar);
    if (!scalar || !scalar_describe(&call->work.call, scalar, type, bits))
        call->work.status = refused(&call->work) ? call->work.status : this_thread.refusal;
    return scalar;
}

/* Anything but a list or a plain value. */
static void unpack_pointer(python_call *call, const parameter *rule, const void **place)
{
    const aclshimRecord *record = call->next++;
    switch (record->form) {
    case ACLSHIM_TENSOR:
        *place = with_label(call, rule, record->value.pointer);
        if (record->detail != call->device) {
            call->attempt->device = record->detail;
            call->work.status = ACLSHIM_NEEDS_CONTEXT;
        }
        break;
    case ACLSHIM_OMITTED:
        omit(call, rule, place);
        break;
    case ACLSHIM_SCALAR:
        *place = scalar_of(call, record->detail, call->next++);
        break;
    case ACLSHIM_ITEMS:
        *place = rule->kind == ARGUMENT_TEXT ? call->next
                                             : array_of(call, record->value.integer, call->next);
        call->next += pieces_of(record->value.integer * record->detail, sizeof *record);
        break;
    default:
        *place = record->value.pointer;
        if (rule->kind != ARGUMENT_TEXT)
            want_handles(call, rule, *place);
    }
}

static void unpack(python_call *call, const parameter *rule, argument *given)
{
    const aclshimRecord *record = call->next;
    const bool is_omitted = record->form == ACLSHIM_OMITTED;
    call->needs_inference |= is_omitted;
    if (rule->kind == ARGUMENT_VALUE) {
        given->integer = is_omitted ? DT_UNDEFINED : record->value.integer;
        call->next++;
    } else if (record->form == ACLSHIM_MEMBERS ||
               (is_omitted && rule->kind == ARGUMENT_TENSOR_LIST)) {
        const int64_t count = record->value.integer;
        const void **members = (const void **)plan_allocate(&call->work, count, sizeof(void *));
        call->next++;
        for (int64_t member = 0; member < count && !refused(&call->work); member++)
            unpack_pointer(call, rule, &members[member]);
        given->pointer = array_of(call, count, (const void *)members);
    } else {
        unpack_pointer(call, rule, &given->pointer);
    }
}

/* Returns how many were made. */
static int allocate_outputs(python_call *call, aclshimStorage *made)
{
    plan *p = &call->work;
    int count = 0;
    for (omitted_output *output = call->omitted; output && !refused(p); output = output->next) {
        if (call->first_label_is_lent)
            output->described.format = output->described.storage_format = FORMAT_ND;
        p->status =
            storage_for_tensor(p->call.site, &output->described, &made[count], call->attempt);
        if (!refused(p))
            *output->place = with_label(call, output->rule, made[count++].handle);
    }
    return count;
}

/* Phase one. Returns how many outputs were made, whatever the status. */
static int prepare(python_call *call, const operator_info *info, aclshimStorage *made,
                   executor **bound)
{
    plan *p = &call->work;
    LOCK_SCOPE;
    call->device = current_device();
    if (call->device < 0)
        p->status = ACLSHIM_NEEDS_CONTEXT;
    argument *given = plan_allocate(p, info->parameter_count, sizeof *given);
    for (int position = 0; position < info->parameter_count && !refused(p); position++)
        unpack(call, &info->parameters[position], &given[position]);
    if (call->needs_inference && !refused(p))
        p->status = operator_infer(&p->call, info, given, &call->attempt->members);
    const int count = allocate_outputs(call, made);
    if (!refused(p) && !call->attempt->only_allocates)
        p->status = operator_bind(&p->call, info, given, bound);
    return count;
}

int32_t aclshimCall(const void *found, const void *records, aclrtStream stream,
                    aclshimStorage *made, aclshimAttempt *attempt)
{
    const call_site site = THIS_CALL.site;
    const operator_info *info = found;
    alignas(ARENA_ALIGNMENT) char room[4096];
    python_call call = {.work = {.call = {info->planner_name, site},
                                 .refusal_status = ACLNN_ERR_PARAM_INVALID,
                                 .memory = arena_over(room, sizeof room)},
                        .next = records,
                        .attempt = attempt ? attempt : &(aclshimAttempt){0},
                        .last_omitted = &call.omitted,
                        .shared_label = NO_LABEL};
    executor *bound = NULL;
    const int count = prepare(&call, info, made, &bound);
    arena_free(&call.work.memory);
    int32_t status = call.work.status;
    if (bound) {
        this_thread.has_finding = false; /* Phase two is a call of its own. */
        status = executor_submit(bound, &(api_call){info->name, site}, NULL, stream, NULL, 0);
        executor_release(bound);
    }
    for (int i = 0; status && i < count; i++)
        storage_release(site, &made[i]);
    return status;
}

const void *aclshimFindOperator(const char *name)
{
    return operator_named(name);
}
