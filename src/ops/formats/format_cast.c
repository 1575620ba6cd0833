/* aclnnNpuFormatCast, and the function that sizes its output. */
#include <aclnnop/aclnn_npu_format_cast.h>
#include <string.h>

#include "ops/formats/blocking.h"
#include "ops/formats/formats.h"
#include "report/finding.h"
#include "tensor/binding.h"
#include "tensor/held_refusal.h"

#define CASTABLE (HALVES | ONLY(DT_F32) | ONLY(DT_I8) | ONLY(DT_U8) | ONLY(DT_I32) | ONLY(DT_U32))

/* With its internal formats off, torch-npu asks for ND where the user asked for FRACTAL_NZ. It
 * then labels both tensors by their rank. */
static bool is_plain_copy(int32_t from, int32_t to)
{
    return (to == ACL_FORMAT_ND || to == from) && find_format_pair(from, ACL_FORMAT_FRACTAL_NZ);
}

static void refuse_pair(plan *p, int32_t status, int32_t from, int32_t to)
{
    plan_refuse_as(p, status, "there is no conversion from %s to %s", format_name(p, from),
                   format_name(p, to));
}

/* C0 is the storage's last dimension. NZ over a storage shape of one number has the usual one. */
static int64_t width_of(const view *blocked)
{
    const bound_tensor *bound = blocked->source;
    if (bound->storage_rank > 1)
        return bound->storage_shape[bound->storage_rank - 1];
    return usual_width(dtype_bits(blocked->dtype));
}

static bool storage_matches(const view *blocked, const blocking *wanted)
{
    const int rank = blocked->source->storage_rank;
    const int64_t *shape = blocked->source->storage_shape;
    if (rank == wanted->storage_rank &&
        memcmp(shape, wanted->storage_shape, (size_t)rank * sizeof *shape) == 0)
        return true;
    if (blocked->format != FORMAT_FRACTAL_NZ)
        return false;
    /* ATB's name for the same bytes. */
    const int64_t panels = wanted->storage_shape[wanted->storage_rank - 4];
    return rank <= 1 ||
           (rank == 4 && shape[1] == panels && shape[2] == wanted->layout.padded_rows &&
            shape[0] * shape[1] * shape[2] * shape[3] == wanted->elements);
}

static bool want_blocking(plan *p, const format_pair *pair, const view *plain, const view *blocked,
                          blocking *found)
{
    const int64_t width = width_of(blocked);
    const bool is_width = width == 8 || width == 16 || width == 32 || width == 64;
    if (!find_blocking(p, pair, plain, is_width ? width : full_width(dtype_bits(plain->dtype)),
                       found))
        return false;
    if (is_width && storage_matches(blocked, found)) {
        touch_packed(p, blocked, found->elements);
        touch_packed(p, plain, element_count(plain));
        return true;
    }
    const char *sentence =
        plan_text(p, "%s has the storage shape %s, but %s in %s is %s", name_of(p, blocked),
                  shape_text(p, blocked->source->storage_rank, blocked->source->storage_shape),
                  describe(p, plain), format_name(p, blocked->format),
                  shape_text(p, found->storage_rank, found->storage_shape));
    report_finding(&(finding){.kind = FINDING_NZ_MISUSE, .call = p->call}, "%s", sentence);
    plan_refuse(p, "%s", sentence);
    return false;
}

/* Phase one gives the caller's blocked tensor the view of the plain one. */
static void adopt_view(const view *target, const view *source)
{
    tensor_descriptor *tensor = target->source->descriptor;
    tensor->format = source->format;
    tensor->rank = source->rank;
    memcpy(tensor->shape, source->shape, (size_t)source->rank * sizeof *source->shape);
    descriptor_make_contiguous(tensor);
}

void op_format_cast(plan *p, const view *source, const view *target)
{
    const format_pair *packing = find_format_pair(source->format, target->format);
    const format_pair *unpacking = find_format_pair(target->format, source->format);
    blocking found;
    if (packing) {
        if (!want_blocking(p, packing, source, target, &found))
            return;
        if (computing(p))
            blocked_pack(target->data, source->data, &found.layout);
        else
            adopt_view(target, source);
    } else if (unpacking) {
        if (want_blocking(p, unpacking, target, source, &found) && computing(p))
            blocked_unpack(target->data, source->data, &found.layout);
    } else if (is_plain_copy(source->format, target->format)) {
        want_same_shape(p, target, source);
        op_copy(p, source, target);
    } else {
        refuse_pair(p, ACLNN_ERR_PARAM_INVALID, source->format, target->format);
    }
}

static void find_target_shape(plan *p, const view *source, int32_t format, int32_t width_type,
                              blocking *found)
{
    width_type = width_type == DT_UNDEFINED ? source->dtype : width_type;
    if (!dtype_known(width_type) || !dtype_in(width_type, CASTABLE | ONLY(DT_I4)))
        plan_refuse(p, "additionalDtype is %d, but must be -1 or a dtype that can be cast",
                    width_type);
    if (element_count(source) == 0)
        plan_refuse_as(p, ACLNN_ERR_RUNTIME_ERROR, "%s is empty", describe(p, source));
    if (refused(p))
        return;

    const format_pair *packing = find_format_pair(source->format, format);
    const format_pair *unpacking = find_format_pair(format, source->format);
    const bool is_image = source->format == ACL_FORMAT_NCHW || source->format == ACL_FORMAT_NCDHW;
    const bool leaves_nz = source->format == FORMAT_FRACTAL_NZ;
    if (packing && format == FORMAT_FRACTAL_NZ && is_image && width_type != source->dtype) {
        plan_refuse_as(p, ACLNN_ERR_RUNTIME_ERROR,
                       "from %s, additionalDtype must be the dtype of srcTensor",
                       format_name(p, source->format));
    } else if (packing) {
        find_blocking(p, packing, source, full_width(dtype_bits(width_type)), found);
    } else if (unpacking && unpacking->axes && strlen(unpacking->axes) != (size_t)source->rank) {
        plan_refuse_as(p, ACLNN_ERR_RUNTIME_ERROR, "%s lacks the rank of %s", describe(p, source),
                       format_name(p, format));
    } else if (leaves_nz ? format == FORMAT_ND
                         : unpacking || is_plain_copy(source->format, format)) {
        found->storage_rank = source->rank;
        memcpy(found->storage_shape, source->shape, (size_t)source->rank * sizeof *source->shape);
    } else {
        refuse_pair(p, ACLNN_ERR_RUNTIME_ERROR, source->format, format);
    }
}

/* It is only ever checked, and leaves its answer in the last argument. */
static void size_target(plan *p, const argument *arguments)
{
    find_target_shape(p, arguments[0].tensor, (int32_t)arguments[1].integer,
                      (int32_t)arguments[2].integer, (blocking *)arguments[3].pointer);
}

static const operator_info target_size = {
    .body = size_target,
    .parameters = (const parameter[]){{.name = "srcTensor",
                                       .kind = ARGUMENT_TENSOR,
                                       .flags = PARAMETER_BLOCKED,
                                       .dtypes = CASTABLE},
                                      {.name = "dstFormat"},
                                      {.name = "additionalDtype"},
                                      {.name = "dstShape"}},
    .parameter_count = 4,
};

/* torch-npu asks before every cast, and takes the legacy Identity if the answer is no. So a cast
 * that cannot be made is no mistake. */
static int32_t answer_size(const api_call *call, const argument *given)
{
    LOCK_SCOPE;
    executor *checked = NULL;
    int32_t status = bind_arguments(call, &target_size, given, BIND_HANDLES, &checked);
    if (!status) {
        char reason[HELD_REFUSAL_BYTES];
        refusals_divert(&checked->checking, reason);
        status = check_arguments(checked);
        refusals_divert(NULL, NULL);
        if (status)
            answer_no(call, status, "%s", reason);
    }
    executor_release(checked);
    return status;
}

aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor *srcTensor,
                                                     const int dstFormat, int additionalDtype,
                                                     int64_t **dstShape, uint64_t *dstShapeSize,
                                                     int *actualFormat)
{
    const api_call call = THIS_CALL;
    lock_acquire();
    const bool is_live =
        handle_require(&call, srcTensor, HANDLE_TENSOR, "srcTensor", ACLNN_ERR_PARAM_INVALID);
    lock_release();
    if (!is_live)
        return ACLNN_ERR_PARAM_INVALID;
    if (require_pointer(&call, (const void *)dstShape, "dstShape") ||
        require_pointer(&call, dstShapeSize, "dstShapeSize") ||
        require_pointer(&call, actualFormat, "actualFormat"))
        return ACLNN_ERR_PARAM_NULLPTR;
    blocking found = {0};
    const argument given[] = {
        {.pointer = srcTensor}, {dstFormat}, {additionalDtype}, {.pointer = &found}};
    const int32_t status = answer_size(&call, given);
    if (status)
        return status;

    int64_t *shape = new_getter_array(found.storage_shape, (uint64_t)found.storage_rank);
    if (!shape)
        return refuse(&call, ACLNN_ERR_INNER_NULLPTR, "the host has no memory for dstShape");
    *dstShape = shape;
    *dstShapeSize = (uint64_t)found.storage_rank;
    *actualFormat = dstFormat;
    return 0;
}
