#include "tensor/binding.h"

#include <string.h>

#include "tensor/limits.h"
#include "tensor/want.h"

enum {
    MAX_TEXT_BYTES = 1024,
};

static const handle_kind handle_kinds[] = {
    [ARGUMENT_TENSOR] = HANDLE_TENSOR,           [ARGUMENT_SCALAR] = HANDLE_SCALAR,
    [ARGUMENT_TENSOR_LIST] = HANDLE_TENSOR_LIST, [ARGUMENT_SCALAR_LIST] = HANDLE_SCALAR_LIST,
    [ARGUMENT_INT_LIST] = HANDLE_INT_ARRAY,      [ARGUMENT_FLOAT_LIST] = HANDLE_FLOAT_ARRAY,
    [ARGUMENT_BOOL_LIST] = HANDLE_BOOL_ARRAY,
};

static bool is_list(argument_kind kind)
{
    return kind == ARGUMENT_TENSOR_LIST || kind == ARGUMENT_SCALAR_LIST;
}

static const void *member_at(const array_descriptor *list, uint64_t member)
{
    return ((const void *const *)list->items)[member];
}

static bool is_descriptor(binding_mode mode, const void *given)
{
    return mode != BIND_HANDLES && !is_handle(given);
}

/* Nulls are refused ahead of every other fault. Also counts the tensors. */
static int32_t check_nulls(const api_call *call, const operator_info *info, const argument *given,
                           binding_mode mode, int *tensors)
{
    const int32_t status = info->null_status ? info->null_status : ACLNN_ERR_PARAM_NULLPTR;
    for (int position = 0; position < info->parameter_count; position++) {
        const parameter *rule = &info->parameters[position];
        bool required = rule->kind != ARGUMENT_VALUE && !(rule->flags & PARAMETER_OPTIONAL);
        if (required && !given[position].pointer)
            return refuse(call, status, "%s is null", rule->name);
        *tensors += rule->kind == ARGUMENT_TENSOR;
        if (!is_list(rule->kind))
            continue;
        const array_descriptor *list = given[position].pointer;
        if (!is_descriptor(mode, list))
            list = handle_find(list, handle_kinds[rule->kind]);
        if (!list)
            continue;
        if (list->count > MAX_LIST_MEMBERS) {
            return refuse(call, ACLNN_ERR_PARAM_INVALID,
                          "%s has %" PRIu64 " members, and the limit is %d", rule->name,
                          list->count, MAX_LIST_MEMBERS);
        }
        for (uint64_t member = 0; required && member < list->count; member++) {
            if (!member_at(list, member))
                return refuse(call, status, "%s[%" PRIu64 "] is null", rule->name, member);
        }
        *tensors += (int)list->count;
    }
    return 0;
}

static void *object_of(executor *work, const void *handle, handle_kind kind, const char *name)
{
    plan *p = &work->checking;
    if (!handle || refused(p))
        return NULL;
    if (work->takes_descriptors && !is_handle(handle))
        return (void *)handle;
    void *object = handle_require(&p->call, handle, kind, name, ACLNN_ERR_PARAM_INVALID);
    if (!object)
        p->status = ACLNN_ERR_PARAM_INVALID;
    return object;
}

/* The offset is left out, as llama.cpp leaves it out of its storage shapes and runs on cards. */
static inline bool passes_storage(const bound_tensor *bound, const tensor_descriptor *tensor)
{
    uint64_t stored = 1;
    for (int axis = 0; axis < tensor->storage_rank; axis++)
        stored *= (uint64_t)tensor->storage_shape[axis];
    return (uint64_t)bound->reach > stored && tensor->storage_rank > 0;
}

static inline const view *bind_tensor(executor *work, int position, int member, const void *handle)
{
    const parameter *rule = &work->info->parameters[position];
    static const tensor_descriptor placeholder = {.format = FORMAT_ND, .storage_format = FORMAT_ND};
    tensor_descriptor *tensor = object_of(work, handle, HANDLE_TENSOR, rule->name);
    if (!tensor)
        return NULL;
    bool is_open =
        work->checking.is_inferring && tensor->dtype == DT_UNDEFINED && !(rule->use & USE_READ);
    const view *bound =
        executor_bind(work, position, member, rule, is_open ? &placeholder : tensor);
    bound->source->handle = (void *)tensor == handle ? NULL : handle;
    bound->source->descriptor = tensor;
    bound->source->is_open = bound->source->has_open_dtype = is_open;
    work->may_pass_storage |= passes_storage(bound->source, tensor);
    return bound;
}

static const view *bind_scalar(executor *work, const char *name, const void *handle)
{
    plan *p = &work->checking;
    const scalar_descriptor *scalar = object_of(work, handle, HANDLE_SCALAR, name);
    view *bound = scalar ? plan_allocate(p, 1, sizeof *bound) : NULL;
    if (!bound)
        return NULL;
    bound->name = name;
    bound->data = executor_copy(work, scalar->bits, sizeof scalar->bits);
    bound->packed_offset = 0;
    bound->dtype = scalar->dtype;
    bound->format = FORMAT_ND;
    bound->rank = 0;
    bound->is_scalar = true;
    bound->source = NULL;
    return bound;
}

static const view_list *bind_list(executor *work, int position, const array_descriptor *list)
{
    const parameter *rule = &work->info->parameters[position];
    int count = (int)list->count;
    const view **items = plan_allocate(&work->checking, count, sizeof(const view *));
    for (int member = 0; items && member < count; member++) {
        const void *handle = member_at(list, (uint64_t)member);
        items[member] = rule->kind == ARGUMENT_TENSOR_LIST
                            ? bind_tensor(work, position, member, handle)
                            : bind_scalar(work, rule->name, handle);
    }
    return executor_copy(work, &(view_list){rule->name, count, items}, sizeof(view_list));
}

__attribute__((noinline)) static const void *bind_array(executor *work, int position,
                                                        const void *handle)
{
    const parameter *rule = &work->info->parameters[position];
    const array_descriptor *array = object_of(work, handle, handle_kinds[rule->kind], rule->name);
    if (!array)
        return NULL;
    if (is_list(rule->kind))
        return bind_list(work, position, array);
    int64_t count = (int64_t)array->count;
    if (rule->kind == ARGUMENT_INT_LIST) {
        const int64_t *items = executor_copy(work, array->items, array->count * sizeof *items);
        return executor_copy(work, &(int_list){rule->name, count, items}, sizeof(int_list));
    }
    if (rule->kind == ARGUMENT_FLOAT_LIST) {
        const float *items = executor_copy(work, array->items, array->count * sizeof *items);
        return executor_copy(work, &(float_list){rule->name, count, items}, sizeof(float_list));
    }
    const bool *items = executor_copy(work, array->items, array->count * sizeof *items);
    return executor_copy(work, &(bool_list){rule->name, count, items}, sizeof(bool_list));
}

static const char *bind_text(executor *work, const char *name, const char *text)
{
    if (!text)
        return NULL;
    size_t length = strnlen(text, MAX_TEXT_BYTES);
    if (length < MAX_TEXT_BYTES)
        return executor_copy(work, text, length + 1);
    plan_refuse(&work->checking, "%s is longer than %d bytes", name, MAX_TEXT_BYTES - 1);
    return NULL;
}

static void bind_argument(executor *work, int position, argument given)
{
    const parameter *rule = &work->info->parameters[position];
    argument *bound = &work->arguments[position];
    switch (rule->kind) {
    case ARGUMENT_VALUE:
        *bound = given;
        break;
    case ARGUMENT_TEXT:
        bound->text = bind_text(work, rule->name, given.text);
        break;
    case ARGUMENT_TENSOR:
        bind_tensor(work, position, -1, given.pointer);
        break;
    case ARGUMENT_SCALAR:
        bound->tensor = bind_scalar(work, rule->name, given.pointer);
        break;
    default:
        bound->pointer = bind_array(work, position, given.pointer);
    }
}

const view *view_at(const executor *work, int position, int64_t member)
{
    argument bound = work->arguments[position];
    if (!is_list(work->info->parameters[position].kind))
        return bound.tensor;
    if (!bound.list || bound.list->count == 0)
        return NULL;
    return bound.list->items[member < bound.list->count ? member : 0];
}

__attribute__((noinline)) static void check_each_demand(executor *work, const parameter *rule,
                                                        const view *v, int64_t member)
{
    plan *p = &work->checking;
    /* Clients pass an empty tensor of any type for an optional one that they do not want. */
    if (rule->flags & PARAMETER_OPTIONAL && element_count(v) == 0)
        return;
    /* Among indices, one stands for a full slice. */
    if (rule->kind == ARGUMENT_TENSOR_LIST && dtype_in(DT_I64, rule->dtypes) &&
        !(rule->dtypes & FLOATS) && element_count(v) == 0)
        return;
    want_dtype(p, v, rule->dtypes);
    if (rule->same_dtype_as)
        want_same_dtype(p, v, view_at(work, rule->same_dtype_as - 1, member));
    if (rule->flags & PARAMETER_CONTIGUOUS)
        want_contiguous(p, v);
    if (rule->flags & PARAMETER_NONEMPTY)
        want_nonempty(p, v);
}

static inline void check_rule(executor *work, const parameter *rule, const view *v, int64_t member)
{
    bool demands_more =
        rule->same_dtype_as || rule->flags & (PARAMETER_CONTIGUOUS | PARAMETER_NONEMPTY);
    if (v && !has_open_dtype(&work->checking, v) &&
        (demands_more || !dtype_in(v->dtype, rule->dtypes)))
        check_each_demand(work, rule, v, member);
}

static void check_rules(executor *work)
{
    for (int position = 0; position < work->argument_count; position++) {
        const parameter *rule = &work->info->parameters[position];
        argument bound = work->arguments[position];
        if (rule->kind == ARGUMENT_TENSOR || rule->kind == ARGUMENT_SCALAR)
            check_rule(work, rule, bound.tensor, 0);
        if (!is_list(rule->kind) || !bound.list)
            continue;
        for (int64_t member = 0; member < bound.list->count; member++)
            check_rule(work, rule, bound.list->items[member], member);
    }
}

/* A composed operator makes each strided input contiguous, and that step checks its storage. */
__attribute__((cold)) static void check_storage(executor *work)
{
    plan *p = &work->checking;
    for (bound_tensor *bound = work->tensors; bound < work->tensors + work->tensor_count; bound++) {
        const view *v = &bound->described;
        const tensor_descriptor *tensor = bound->descriptor;
        /* Caches are updated where they lie. */
        bool is_copied =
            bound->use & USE_READ && !(bound->use & USE_WRITE && bound->use & USE_SPARSE);
        if (is_copied && !bound->is_packed && !is_contiguous(v) && passes_storage(bound, tensor)) {
            plan_refuse_as(p, ACLNN_ERR_INNER_NULLPTR,
                           "%s with strides %s spans %" PRId64
                           " elements, more than its storage shape %s holds",
                           describe(p, v), shape_text(p, v->rank, v->strides), bound->reach,
                           shape_text(p, tensor->storage_rank, tensor->storage_shape));
            return;
        }
    }
}

int32_t bind_arguments(const api_call *call, const operator_info *info, const argument *given,
                       binding_mode mode, executor **made)
{
    int tensors = 0;
    int32_t status = check_nulls(call, info, given, mode, &tensors);
    executor *work = status ? NULL : executor_create(call, info, tensors);
    *made = work;
    if (!work)
        return status ? status : ACLNN_ERR_INNER_NULLPTR;
    work->takes_descriptors = mode != BIND_HANDLES;
    work->checking.is_inferring = mode == BIND_OPEN;
    for (int position = 0; position < info->parameter_count; position++)
        bind_argument(work, position, given[position]);
    return work->checking.status;
}

int32_t check_arguments(executor *work)
{
    check_rules(work);
    if (!refused(&work->checking) && !work->checking.is_inferring && work->info->empty_first &&
        work->tensor_count > 0 && work->tensors[0].reach == 0) {
        work->does_nothing = true;
        return 0;
    }
    if (work->info->limit_count > 0)
        check_limits(&work->checking, work->info, work->arguments);
    if (executor_check(work) == 0 && work->may_pass_storage && !work->does_nothing &&
        work->info->kind == EXECUTOR_COMPOSED)
        check_storage(work);
    return work->checking.status;
}
