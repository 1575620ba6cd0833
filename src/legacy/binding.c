#include "legacy/binding.h"

#include <string.h>

#include "legacy/tensor_desc.h"
#include "ops/formats/blocking.h"
#include "tensor/executor_state.h"
#include "tensor/held_refusal.h"
#include "tensor/limits.h"
#include "tensor/want.h"

/* Goes through the inputs, or the outputs. */
typedef struct reader {
    executor *work;
    const operand_handles *handles;
    int next;
} reader;

typedef struct given_operand {
    const tensor_desc *desc; /* NULL if it is absent */
    data_buffer buffer;
    bool is_on_host;
} given_operand;

static given_operand take(reader *from)
{
    const int at = from->next++;
    const tensor_desc *desc = at < from->handles->count
                                  ? handle_find(from->handles->descs[at], HANDLE_TENSOR_DESC)
                                  : NULL;
    if (!desc || desc->dtype == ACL_DT_UNDEFINED)
        return (given_operand){0};
    if (desc->constant.data)
        return (given_operand){desc, desc->constant, true};
    const data_buffer *buffer = handle_find(from->handles->buffers[at], HANDLE_DATA_BUFFER);
    return (given_operand){desc, *buffer, desc->is_on_host};
}

static bool copy_dims(plan *p, const char *name, const desc_shape *from, int32_t *rank,
                      int64_t *dims)
{
    if (from->rank > DESCRIPTOR_MAX_RANK) {
        plan_refuse(p, "%s has rank %zu, and the limit is %d", name, from->rank, OPERATOR_MAX_RANK);
        return false;
    }
    *rank = (int32_t)from->rank;
    memcpy(dims, from->dims, from->rank * sizeof *dims);
    return true;
}

static bool has_other_order(int32_t format)
{
    return format == ACL_FORMAT_NHWC || format == ACL_FORMAT_NDHWC || format == ACL_FORMAT_HWCN;
}

/* Whether the storage has the axes in another order than the shape does. */
static bool is_transposed(const tensor_desc *desc, bool is_blocked)
{
    const int32_t stored = desc->storage_format;
    if (is_blocked)
        return has_other_order(desc->format) && stored != FORMAT_FRACTAL_NZ;
    return desc->shape.rank >= 4 && desc->format != stored && desc->format != ACL_FORMAT_ND &&
           stored != FORMAT_ND && (has_other_order(desc->format) || has_other_order(stored));
}

/* Otherwise a plain format is only a tag, so it becomes ND. */
static bool describe_operand(plan *p, const char *name, const given_operand *given,
                             tensor_descriptor *tensor)
{
    const tensor_desc *desc = given->desc;
    const desc_shape *storage = desc->storage_shape.dims ? &desc->storage_shape : &desc->shape;
    if (!copy_dims(p, name, &desc->shape, &tensor->rank, tensor->shape) ||
        !copy_dims(p, name, storage, &tensor->storage_rank, tensor->storage_shape))
        return false;
    const int32_t stored = desc->storage_format;
    const bool is_blocked = stored != ACL_FORMAT_UNDEFINED && is_blocked_format(stored);
    if ((is_blocked && given->is_on_host) || is_transposed(desc, is_blocked)) {
        plan_refuse(p, "%s is %s stored as %s%s, which is not implemented in aclshim", name,
                    format_name(p, desc->format), format_name(p, stored),
                    given->is_on_host ? " on the host" : "");
        return false;
    }
    tensor->data = given->buffer.data;
    tensor->offset = 0;
    tensor->dtype = desc->dtype;
    tensor->format = FORMAT_ND;
    tensor->storage_format = is_blocked ? stored : FORMAT_ND;
    descriptor_make_contiguous(tensor);
    return true;
}

static void want_bytes(plan *p, const view *v, const given_operand *given, int64_t bytes)
{
    const size_t held = given->buffer.data ? given->buffer.size : 0;
    if ((size_t)bytes > held)
        plan_refuse(p, "%s of %s needs %" PRId64 " bytes, but its buffer has %zu", describe(p, v),
                    dtype_name(v->dtype), bytes, held);
}

static int64_t bytes_of(const view *v)
{
    return (v->source->reach * dtype_bits(v->dtype) + 7) / 8;
}

/* Turns the tensor that was bound last into a constant, which no stream touches. */
static const view *keep_host_input(executor *work, const view *bound, const given_operand *given)
{
    plan *p = &work->checking;
    if (bound->source->use & USE_WRITE)
        plan_refuse(p, "%s is on the host, but an output must be on the device",
                    describe(p, bound));
    view *kept = view_edit(p, bound);
    if (!kept)
        return NULL;
    const size_t bytes = (size_t)bytes_of(bound);
    kept->data = executor_copy(work, bytes > 0 ? given->buffer.data : "", bytes);
    kept->is_scalar = kept->rank == 0;
    kept->source = NULL;
    work->tensor_count--;
    return kept;
}

/* A host input of integers. NULL if it is absent, or after refusing. */
static const int_list *take_ints(reader *from, const char *name, bool is_optional)
{
    plan *p = &from->work->checking;
    const given_operand given = take(from);
    if (!given.desc && !is_optional)
        plan_refuse(p, "%s is missing", name);
    if (!given.desc || refused(p))
        return NULL;
    const dtype type = (dtype)given.desc->dtype;
    const desc_shape *shape = &given.desc->shape;
    const int64_t held = given.buffer.data && dtype_in(type, INTEGRAL)
                             ? (int64_t)(given.buffer.size / (size_t)dtype_size(type))
                             : 0;
    int64_t count = 1;
    for (size_t axis = 0; axis < shape->rank && count >= 0; axis++) {
        if (shape->dims[axis] < 0 || __builtin_mul_overflow(count, shape->dims[axis], &count))
            count = -1;
    }
    if (count != 0 && (!given.is_on_host || count < 0 || count > held)) {
        plan_refuse(p, "%s must be integers on the host, but is %s %s in %zu bytes on the %s", name,
                    dtype_name(type), shape_text(p, (int64_t)shape->rank, shape->dims),
                    given.buffer.size, given.is_on_host ? "host" : "device");
        return NULL;
    }
    int64_t *items = plan_allocate(p, count, sizeof *items);
    if (items && count > 0)
        convert_dense(items, DT_I64, given.buffer.data, type, count);
    return executor_copy(from->work, &(int_list){name, count, items}, sizeof(int_list));
}

static int64_t take_integer(reader *from, const char *name, bool is_optional)
{
    const int_list *list = take_ints(from, name, is_optional);
    if (list)
        want_count(&from->work->checking, name, list->count, 1, 1);
    return list && !refused(&from->work->checking) ? list->items[0] : 0;
}

/* The tensor becomes the view that the next three inputs describe. Its own shape and its buffer's
 * size are those of a whole storage, and say nothing of what is touched. */
static void take_layout(reader *from, const char *name, tensor_descriptor *tensor)
{
    plan *p = &from->work->checking;
    const int_list *sizes = take_ints(from, "size", false);
    const int_list *strides = take_ints(from, "stride", false);
    tensor->offset = take_integer(from, "offset", false);
    if (refused(p))
        return;
    if (tensor->storage_format != FORMAT_ND)
        plan_refuse(p, "%s has strides, so it cannot be stored as %s", name,
                    format_name(p, tensor->storage_format));
    want_count(p, "size", sizes->count, 0, VIEW_MAX_RANK);
    want_count(p, "stride", strides->count, sizes->count, sizes->count);
    if (refused(p))
        return;
    tensor->rank = (int32_t)sizes->count;
    memcpy(tensor->shape, sizes->items, (size_t)sizes->count * sizeof *sizes->items);
    memcpy(tensor->strides, strides->items, (size_t)sizes->count * sizeof *sizes->items);
}

static const view *take_tensor(reader *from, int position, int member, unsigned traits)
{
    executor *work = from->work;
    plan *p = &work->checking;
    const parameter *rule = &work->info->parameters[position];
    const int at = from->next;
    const given_operand given = take(from);
    tensor_descriptor tensor;
    if (!given.desc && (member >= 0 || !(rule->flags & PARAMETER_OPTIONAL)))
        plan_refuse(p, "%s%s is missing", member >= 0 ? "a member of " : "", rule->name);
    if (!given.desc || refused(p) || !describe_operand(p, rule->name, &given, &tensor))
        return NULL;
    if (traits & LEGACY_STRIDED && given.is_on_host)
        plan_refuse(p, "%s has strides, so it must be on the device", rule->name);
    if (traits & LEGACY_STRIDED)
        take_layout(from, rule->name, &tensor);
    const view *v = executor_bind(work, position, member, rule, &tensor);
    v->source->descriptor = NULL;
    v->source->handle = from->handles->descs[at];
    v->source->is_open = v->source->has_open_dtype = false;
    if (!refused(p) && (given.is_on_host || (rule->use && !(traits & LEGACY_STRIDED))))
        want_bytes(p, v, &given, bytes_of(v));
    return given.is_on_host ? keep_host_input(work, v, &given) : v;
}

/* A list takes every operand but those that the `later` parameters need. */
static const view_list *take_list(reader *from, int position, int later, unsigned traits)
{
    plan *p = &from->work->checking;
    const int left = from->handles->count - from->next - later;
    const int count = left > 0 ? left : 0;
    const view **items = plan_allocate(p, count, sizeof(const view *));
    const char *name = from->work->info->parameters[position].name;
    if (count == 0 && !(from->work->info->parameters[position].flags & PARAMETER_OPTIONAL))
        plan_refuse(p, "%s is missing", name);
    for (int member = 0; member < count && !refused(p); member++)
        items[member] = take_tensor(from, position, member, traits);
    return executor_copy(from->work, &(view_list){name, count, items}, sizeof(view_list));
}

static void bind_operands(executor *work, const legacy_type *type, const operand_handles *handles,
                          int first, int end)
{
    plan *p = &work->checking;
    reader from = {work, handles, 0};
    for (int position = first; position < end && !refused(p); position++) {
        const parameter *rule = &type->info.parameters[position];
        const unsigned traits = type->parameters[position].traits;
        const bool is_optional = rule->flags & PARAMETER_OPTIONAL;
        argument *bound = &work->arguments[position];
        if (traits & LEGACY_IGNORED)
            from.next = rule->kind == ARGUMENT_TENSOR_LIST ? handles->count : from.next + 1;
        else if (rule->kind == ARGUMENT_TENSOR)
            bound->tensor = take_tensor(&from, position, -1, traits);
        else if (rule->kind == ARGUMENT_TENSOR_LIST)
            bound->list = take_list(&from, position, end - position - 1, traits);
        else if (rule->kind == ARGUMENT_INT_LIST)
            bound->ints = take_ints(&from, rule->name, is_optional);
        else
            bound->integer = take_integer(&from, rule->name, is_optional);
    }
    const int taken = from.next;
    while (from.next < handles->count) {
        if (take(&from).desc)
            plan_refuse(p, "it was given %d %s, but takes %d", handles->count,
                        first == 0 && end == type->first_attribute ? "inputs" : "outputs", taken);
    }
}

static argument attribute_value(executor *work, const parameter *rule, bool is_real,
                                const attribute *given)
{
    const char *name = rule->name;
    const size_t count = (size_t)given->count;
    const bool has_integers = given->has_numbers && !given->has_fractions;
    const char *wanted = is_real ? "a number" : "an integer";
    if (rule->kind == ARGUMENT_TEXT) {
        if (given->text)
            return (argument){.text = executor_copy(work, given->text, strlen(given->text) + 1)};
        wanted = "a string";
    } else if (rule->kind == ARGUMENT_INT_LIST) {
        const int_list list = {name, given->count,
                               executor_copy(work, given->integers, count * sizeof(int64_t))};
        if (has_integers)
            return (argument){.ints = executor_copy(work, &list, sizeof list)};
        wanted = "a list of integers";
    } else if (rule->kind == ARGUMENT_FLOAT_LIST) {
        const float_list list = {name, given->count,
                                 executor_copy(work, given->reals, count * sizeof(float))};
        if (given->has_numbers)
            return (argument){.floats = executor_copy(work, &list, sizeof list)};
        wanted = "a list of numbers";
    } else if (count == 1 && is_real) {
        return (argument){.floating = given->reals[0]};
    } else if (count == 1 && has_integers) {
        return (argument){.integer = given->integers[0]};
    }
    plan_refuse(&work->checking, "the attribute %s must be %s", name, wanted);
    return (argument){0};
}

/* Those that the row does not name are ignored. */
static void bind_attributes(executor *work, const legacy_type *type, const attribute_set *set)
{
    for (int position = type->first_attribute; position < type->first_output; position++) {
        const parameter *rule = &type->info.parameters[position];
        const legacy_parameter *more = &type->parameters[position];
        const attribute *given = attribute_named(set, rule->name);
        if (!given && !(rule->flags & PARAMETER_OPTIONAL))
            plan_refuse(&work->checking, "the attribute %s is missing", rule->name);
        work->arguments[position] =
            given ? attribute_value(work, rule, more->traits & LEGACY_REAL, given) : more->fallback;
    }
    check_limits(&work->checking, &type->info, work->arguments);
}

static bool may_be_reshaped(const legacy_type *type, const bound_tensor *bound)
{
    return bound->position >= type->first_output && bound->use == USE_WRITE && !bound->is_packed;
}

/* Only an output's element count is to be trusted: [1] may stand for rank 0, or [6] for [2, 3]. So
 * after a refusal, the outputs get the shapes that the row infers, if those have as many. */
__attribute__((cold)) static void check_with_inferred_shapes(executor *work,
                                                             const legacy_type *type)
{
    plan *p = &work->checking;
    const int32_t first_status = p->status;
    char unheard[HELD_REFUSAL_BYTES];
    refusals_divert(p, unheard);
    p->status = 0;
    view *described = plan_allocate(p, work->tensor_count, sizeof *described);
    for (int i = 0; described && i < work->tensor_count; i++) {
        bound_tensor *bound = &work->tensors[i];
        described[i] = bound->described;
        bound->is_open = bound->has_open_dtype = may_be_reshaped(type, bound);
        bound->described.rank = bound->is_open ? 0 : bound->described.rank;
    }
    p->is_inferring = true;
    executor_check(work);
    p->is_inferring = false;
    for (int i = 0; described && i < work->tensor_count; i++) {
        bound_tensor *bound = &work->tensors[i];
        const view *inferred = &bound->described;
        const view *shaped =
            may_be_reshaped(type, bound) && !bound->is_open
                ? view_try_reshape(p, &described[i], inferred->rank, inferred->shape)
                : NULL;
        bound->described = shaped ? *shaped : described[i];
        bound->is_open = bound->has_open_dtype = false;
    }
    if (executor_check(work) != 0)
        p->status = first_status;
}

void bind_launch(executor *work, const launch *given)
{
    plan *p = &work->checking;
    const legacy_type *type = given->type;
    p->refusal_status = ACL_ERROR_OP_INPUT_NOT_MATCH;
    bind_operands(work, type, &given->inputs, 0, type->first_attribute);
    p->refusal_status = ACL_ERROR_OP_OUTPUT_NOT_MATCH;
    bind_operands(work, type, &given->outputs, type->first_output, type->info.parameter_count);
    p->refusal_status = ACL_ERROR_OP_ATTR_NOT_MATCH;
    if (!refused(p))
        bind_attributes(work, type, given->attributes);
    p->refusal_status = ACL_ERROR_OP_INPUT_NOT_MATCH;
    if (!refused(p) && executor_check(work) != 0)
        check_with_inferred_shapes(work, type);
}
