#include "tensor/registry.h"

#include <aclshim/aclshim.h>
#include <stdlib.h>
#include <string.h>

#include "tensor/binding.h"
#include "tensor/inference.h"
#include "tensor/want.h"

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, (*(const operator_info *const *)entry)->name);
}

const operator_info *operator_named(const char *name)
{
    const operator_info *const *found = (const operator_info *const *)bsearch(
        name, (const void *)registered_operators, (size_t)registered_operator_count,
        sizeof(const operator_info *), compare_name);
    return found ? *found : NULL;
}

int32_t operator_bind(const api_call *call, const operator_info *info, const argument *given,
                      executor **made)
{
    LOCK_SCOPE;
    int32_t status = bind_arguments(call, info, given, BIND_DESCRIPTORS, made);
    if (!status)
        status = check_arguments(*made);
    if (status) {
        executor_release(*made);
        *made = NULL;
    }
    return status;
}

int32_t operator_queue(const api_call *call, const operator_info *info, const argument *given,
                       void *stream)
{
    executor *work = NULL;
    int32_t status = operator_bind(call, info, given, &work);
    if (status)
        return status;
    task *queued = executor_task_create(work, call, NULL, NULL, 0, true);
    if (queued)
        return executor_task_submit(stream, queued);
    executor_release(work);
    return ACLNN_ERR_INNER_NULLPTR;
}

/* ---- Inferring ---- */

/* The first input, or for a member of a list, the same member of the first list. */
static const view *leading_input(const executor *work, int member)
{
    for (const bound_tensor *bound = work->tensors; bound < work->tensors + work->tensor_count;
         bound++) {
        if (bound->use & USE_READ)
            return view_at(work, bound->position, member < 0 ? 0 : member);
    }
    return NULL;
}

/* What an output gets if nothing settles a dtype that it can have. */
static dtype provisional_dtype(const parameter *rule, const view *lead)
{
    if (rule->usual_dtype != DT_UNDEFINED)
        return rule->usual_dtype;
    const dtype choices[] = {lead ? lead->dtype : DT_F32, DT_F32, DT_I64};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        if (dtype_in(choices[i], rule->dtypes))
            return choices[i];
    }
    return rule->dtypes ? (dtype)__builtin_ctzll(rule->dtypes) : DT_F32;
}

/* The position of the argument that names the result's dtype, or -1. */
static int result_dtype_position(const operator_info *info)
{
    for (int position = 0; position < info->parameter_count; position++) {
        if (info->parameters[position].flags & PARAMETER_RESULT_DTYPE)
            return position;
    }
    return -1;
}

/* Returns the first output. */
static const view *prepare_outputs(executor *work)
{
    const view *first = NULL;
    for (bound_tensor *out = work->tensors; out < work->tensors + work->tensor_count; out++) {
        if (!first && out->use & USE_WRITE)
            first = &out->described;
        if (!out->is_open)
            continue;
        const view *lead = leading_input(work, out->member);
        const parameter *rule = &work->info->parameters[out->position];
        const view *model = rule->same_dtype_as ? view_at(work, rule->same_dtype_as - 1,
                                                          out->member < 0 ? 0 : out->member)
                                                : NULL;
        out->described.dtype = provisional_dtype(rule, lead);
        if (model && !has_open_dtype(&work->checking, model))
            infer_dtype(&work->checking, &out->described, model->dtype);
        if (lead && !is_blocked_format(lead->format))
            out->described.format = lead->format;
    }
    return first;
}

static void describe_outputs(executor *work)
{
    plan *p = &work->checking;
    bound_tensor *const end = work->tensors + work->tensor_count;
    for (const bound_tensor *out = work->tensors; out < end; out++) {
        const parameter *rule = &work->info->parameters[out->position];
        const bool has_fallback = rule->usual_dtype != DT_UNDEFINED;
        if (out->is_open && out->use)
            refuse_open(p, &out->described);
        else if (out->use && !has_fallback && out->descriptor->dtype == DT_UNDEFINED)
            want_dtype(p, &out->described, rule->dtypes);
    }
    for (const bound_tensor *out = work->tensors; out < end && !refused(p); out++) {
        tensor_descriptor *tensor = out->descriptor;
        if (tensor->dtype != DT_UNDEFINED)
            continue;
        const view *v = &out->described;
        const view *lead = leading_input(work, out->member);
        /* One that this call leaves alone needs no elements. */
        const int64_t nothing = 0;
        const int rank = out->is_open ? 1 : v->rank;
        const int64_t *shape = out->is_open ? &nothing : v->shape;
        const parameter *rule = &work->info->parameters[out->position];
        tensor->dtype = dtype_in(v->dtype, rule->dtypes) ? v->dtype : provisional_dtype(rule, lead);
        tensor->format = lead && lead->rank == rank ? v->format : FORMAT_ND;
        tensor->storage_format = tensor->format;
        tensor->rank = tensor->storage_rank = rank;
        memcpy(tensor->shape, shape, (size_t)rank * sizeof *shape);
        memcpy(tensor->storage_shape, shape, (size_t)rank * sizeof *shape);
        descriptor_make_contiguous(tensor);
    }
}

static void infer(executor *work, argument *given)
{
    const view *result = prepare_outputs(work);
    const int named = result ? result_dtype_position(work->info) : -1;
    work->checking.infers_dtype_argument = named >= 0 && given[named].integer == DT_UNDEFINED;
    if (work->checking.infers_dtype_argument)
        work->arguments[named].integer = result->dtype;
    else if (named >= 0 && dtype_known(given[named].integer))
        infer_dtype(&work->checking, result, (dtype)given[named].integer);
    if (check_arguments(work) != 0)
        return;
    describe_outputs(work);
    if (result && work->checking.infers_dtype_argument)
        given[named].integer = result->dtype;
}

int32_t operator_infer(const api_call *call, const operator_info *info, argument *given,
                       int64_t *members)
{
    executor *work = NULL;
    LOCK_SCOPE;
    int32_t status = bind_arguments(call, info, given, BIND_OPEN, &work);
    if (!status) {
        infer(work, given);
        status = work->checking.status;
        *members = work->checking.wanted_members;
    }
    executor_release(work);
    return status;
}

int32_t aclshimInferOutputs(const char *name, aclshimArgument *arguments, int64_t *members)
{
    const api_call call = THIS_CALL;
    if (require_pointer(&call, name, "name") || require_pointer(&call, arguments, "arguments") ||
        require_pointer(&call, members, "members"))
        return ACLNN_ERR_PARAM_NULLPTR;
    const operator_info *info = operator_named(name);
    if (!info)
        return refuse(&call, ACLNN_ERR_INNER, "%.100s is no operator that aclshim implements",
                      name);
    _Static_assert(sizeof(aclshimArgument) == sizeof(argument), "they are the same union");
    return operator_infer(&(api_call){info->name, call.site}, info, (argument *)arguments, members);
}
