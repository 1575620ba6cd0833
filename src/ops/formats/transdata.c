/* <aclshim/transdata.h>: ND and FRACTAL_NZ in the shapes that ATB gives them. */
#include <aclshim/transdata.h>
#include <inttypes.h>
#include <string.h>

#include "kernels/blocked.h"
#include "ops/formats/nz.h"
#include "runtime/memory/device_memory.h"
#include "tensor/registry.h"

/* The members of atb::ErrorType that these functions return. */
enum {
    ATB_PARAM = 1,
    ATB_RT_FAIL = 4,
    ATB_DIM = 8,
    ATB_SIZE = 9,
    ATB_INI_MATCH = 13,
    ATB_DIM_NUM = 16,
    ATB_OUT_OF_DEVICE_MEMORY = 26,
    ATB_OUT_OF_HOST_MEMORY = 27,
};

/* ATB's limit on one tensor. Below it, no size computed here overflows. */
static const int64_t MOST_BYTES = (int64_t)256 << 30;

static bool is_nz(const tensor_descriptor *tensor)
{
    return tensor->format == ACL_FORMAT_FRACTAL_NZ;
}

static int32_t check_dtype(const api_call *call, int32_t type)
{
    const int bits = dtype_known(type) ? dtype_bits(type) : 0;
    if (bits != 8 && bits != 16 && bits != 32)
        return refuse(call, ATB_INI_MATCH,
                      "the dtype is %s, but elements must be 1, 2 or 4 bytes wide.",
                      dtype_name(type));
    return 0;
}

static int32_t check_sizes(const api_call *call, const char *name, const int64_t *shape, int rank,
                           int32_t type)
{
    int64_t bytes = dtype_size(type);
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 1)
            return refuse(call, ATB_SIZE,
                          "dimension %d of %s is %" PRId64 ", but must be positive.", axis, name,
                          shape[axis]);
        if (__builtin_mul_overflow(bytes, shape[axis], &bytes) || bytes > MOST_BYTES)
            return refuse(call, ATB_SIZE, "%s is larger than the limit of 256 GiB.", name);
    }
    return 0;
}

static void nz_shape_of(const int64_t *nd, int rank, int64_t width, int64_t nz[4])
{
    nz[0] = rank == 3 ? nd[0] : 1;
    nz[1] = pieces_of(nd[rank - 1], width);
    nz[2] = nz_padded_rows(nd[rank - 2]);
    nz[3] = width;
}

int32_t aclshimGetShape(aclDataType tensorType, const int64_t *inShape, uint64_t inNum,
                        int64_t ndShape[3], uint64_t *ndNum, int64_t nzShape[4])
{
    const api_call call = THIS_CALL;
    if (inNum < 2 || inNum > 4)
        return refuse(&call, ATB_DIM_NUM,
                      "inNum is %" PRIu64 ", but a shape has 2 or 3 dimensions, or 4 if it is NZ.",
                      inNum);
    if (require_pointer(&call, inShape, "inShape") || require_pointer(&call, ndShape, "ndShape") ||
        require_pointer(&call, ndNum, "ndNum") || require_pointer(&call, nzShape, "nzShape"))
        return ATB_PARAM;
    int32_t status = check_dtype(&call, tensorType);
    if (!status)
        status = check_sizes(&call, "inShape", inShape, (int)inNum, tensorType);
    if (status)
        return status;

    int64_t given[4]; /* inShape may be one of the outputs */
    memcpy(given, inShape, inNum * sizeof *given);
    if (inNum == 4) {
        ndShape[0] = given[0];
        ndShape[1] = given[2];
        ndShape[2] = given[1] * given[3];
        *ndNum = 3;
        memcpy(nzShape, given, sizeof given);
    } else {
        memcpy(ndShape, given, inNum * sizeof *given);
        *ndNum = inNum;
        nz_shape_of(given, (int)inNum, full_width(dtype_bits((dtype)tensorType)), nzShape);
    }
    return 0;
}

static int32_t check_tensor(const api_call *call, const tensor_descriptor *tensor, const char *name)
{
    int32_t status = check_dtype(call, tensor->dtype);
    if (status)
        return status;
    if (tensor->storage_format != tensor->format ||
        (!is_nz(tensor) && tensor->format != ACL_FORMAT_ND))
        return refuse(call, ATB_INI_MATCH,
                      "%s has format %d and storage format %d, but both must be ND (2) or both "
                      "FRACTAL_NZ (29); aclnnNpuFormatCast converts the others.",
                      name, tensor->format, tensor->storage_format);
    if (is_nz(tensor) ? tensor->rank != 4 : tensor->rank != 2 && tensor->rank != 3)
        return refuse(call, ATB_DIM, "%s has rank %d, but must be %s.", name, tensor->rank,
                      is_nz(tensor) ? "[b, n1, m_padded, n0]" : "[m, n] or [b, m, n]");
    return check_sizes(call, name, tensor->shape, tensor->rank, tensor->dtype);
}

static int32_t read_tensor(const api_call *call, const aclTensor *handle, const char *name,
                           tensor_descriptor *copy)
{
    lock_acquire();
    const tensor_descriptor *tensor = handle_require(call, handle, HANDLE_TENSOR, name, ATB_PARAM);
    if (tensor)
        *copy = *tensor;
    lock_release();
    if (!tensor)
        return ATB_PARAM;
    const int32_t status = check_tensor(call, copy, name);
    if (!status && !copy->data)
        return refuse(call, ATB_PARAM, "%s has no data.", name);
    return status;
}

/* Whether `nz` holds the matrices of `nd`. A 4-byte type may also be cut 16 wide. */
static int32_t check_pair(const api_call *call, const tensor_descriptor *nd,
                          const tensor_descriptor *nz, int32_t status)
{
    const int bits = dtype_bits(nd->dtype);
    int64_t wanted[4];
    nz_shape_of(nd->shape, nd->rank,
                nz->shape[3] == usual_width(bits) ? usual_width(bits) : full_width(bits), wanted);
    if (memcmp(wanted, nz->shape, sizeof wanted) == 0)
        return 0;
    return refuse(call, status,
                  "%" PRId64 " %s matrices of [%" PRId64 ", %" PRId64 "] are [%" PRId64 ", %" PRId64
                  ", %" PRId64 ", %" PRId64 "] in NZ, not [%" PRId64 ", %" PRId64 ", %" PRId64
                  ", %" PRId64 "].",
                  wanted[0], dtype_name(nd->dtype), nd->shape[nd->rank - 2],
                  nd->shape[nd->rank - 1], wanted[0], wanted[1], wanted[2], wanted[3], nz->shape[0],
                  nz->shape[1], nz->shape[2], nz->shape[3]);
}

static void run_transdata(plan *p, const argument *arguments)
{
    const view *in = arguments[0].tensor;
    const view *out = arguments[1].tensor;
    if (in->rank == 4)
        op_unpack_nz(p, in, out);
    else if (is_contiguous(out))
        op_pack_nz(p, in, out);
    else
        plan_refuse(p, "%s is FRACTAL_NZ, and so must be contiguous", describe(p, out));
}

static const operator_info transdata = {
    .body = run_transdata,
    .parameters =
        (const parameter[]){
            {.name = "inTensor",
             .kind = ARGUMENT_TENSOR,
             .use = USE_READ | USE_MOVE,
             .dtypes = ANY_DTYPE},
            {.name = "outTensor", .kind = ARGUMENT_TENSOR, .use = USE_WRITE, .dtypes = ANY_DTYPE}},
    .parameter_count = 2,
    .refusal_status = ATB_PARAM,
    .kind = EXECUTOR_GENERATED,
};

static int32_t queue_transdata(const api_call *call, const tensor_descriptor *in,
                               const tensor_descriptor *out, aclrtStream stream)
{
    /* The view of an NZ tensor is its panels, so its strides apply as they stand. */
    tensor_descriptor plain[] = {*in, *out};
    for (int i = 0; i < 2; i++)
        plain[i].format = plain[i].storage_format = FORMAT_ND;
    const argument given[] = {{.pointer = &plain[0]}, {.pointer = &plain[1]}};
    const int32_t status = operator_queue(call, &transdata, given, stream);
    return status == 0 || status == ATB_PARAM ? status : ATB_RT_FAIL;
}

int32_t aclshimTransdata(const aclTensor *inTensor, aclTensor *outTensor, aclrtStream stream)
{
    const api_call call = THIS_CALL;
    tensor_descriptor in;
    tensor_descriptor out;
    int32_t status = read_tensor(&call, inTensor, "inTensor", &in);
    if (!status)
        status = read_tensor(&call, outTensor, "outTensor", &out);
    if (status)
        return status;
    if (in.dtype != out.dtype)
        return refuse(&call, ATB_INI_MATCH, "inTensor is %s, but outTensor is %s.",
                      dtype_name(in.dtype), dtype_name(out.dtype));
    if (is_nz(&in) == is_nz(&out))
        return refuse(&call, ATB_INI_MATCH,
                      "one of inTensor and outTensor must be ND, and the other FRACTAL_NZ.");
    status = is_nz(&in) ? check_pair(&call, &out, &in, ATB_PARAM)
                        : check_pair(&call, &in, &out, ATB_DIM);
    return status ? status : queue_transdata(&call, &in, &out, stream);
}

static int32_t describe_nz(const api_call *call, const tensor_descriptor *in, const int64_t *shape,
                           uint64_t rank, tensor_descriptor *out)
{
    out->format = ACL_FORMAT_FRACTAL_NZ;
    out->rank = 4;
    if (!shape || rank == 0 ||
        (rank == (uint64_t)in->rank && memcmp(shape, in->shape, rank * sizeof *shape) == 0)) {
        nz_shape_of(in->shape, in->rank, full_width(dtype_bits(in->dtype)), out->shape);
        return 0;
    }
    if (rank != 4)
        return refuse(call, ATB_DIM, "shape must be null, or the ND or NZ shape of inTensor.");
    memcpy(out->shape, shape, rank * sizeof *shape);
    return check_pair(call, in, out, ATB_DIM);
}

static int32_t describe_nd(const api_call *call, const tensor_descriptor *in, const int64_t *shape,
                           uint64_t rank, tensor_descriptor *out)
{
    if (!shape || rank < 2 || rank > 3)
        return refuse(call, ATB_PARAM,
                      "inTensor is FRACTAL_NZ, so shape must give the [m, n] or [b, m, n] to crop "
                      "it to.");
    if (check_sizes(call, "shape", shape, (int)rank, in->dtype))
        return ATB_PARAM;
    out->format = ACL_FORMAT_ND;
    out->rank = (int32_t)rank;
    memcpy(out->shape, shape, rank * sizeof *shape);
    return check_pair(call, out, in, ATB_PARAM);
}

/* Allocates `out`, fills it and gives it a handle; or leaves nothing behind. */
static int32_t convert_into_new(const api_call *call, const tensor_descriptor *in,
                                tensor_descriptor *out, aclrtStream stream, aclTensor **result)
{
    const int64_t bytes = out->shape[0] * out->strides[0] * dtype_size(out->dtype);
    const aclError error = device_allocate(call, &out->data, (size_t)bytes);
    if (error)
        return error == ACL_ERROR_RT_MEMORY_ALLOCATION ? ATB_OUT_OF_DEVICE_MEMORY : ATB_RT_FAIL;

    int32_t status = queue_transdata(call, in, out, stream);
    if (!status && aclrtSynchronizeStream(stream))
        status = ATB_RT_FAIL;
    tensor_descriptor *kept = status ? NULL : descriptor_allocate(call, sizeof *kept);
    if (kept)
        *kept = *out;
    aclTensor *handle = kept ? descriptor_publish(call, HANDLE_TENSOR, kept) : NULL;
    if (!handle) {
        aclrtFree(out->data);
        return status ? status : ATB_OUT_OF_HOST_MEMORY;
    }
    *result = handle;
    return 0;
}

int32_t TransdataOp(void *context, aclrtStream stream, const aclTensor *inTensor,
                    aclDataType tensorType, aclTensor **outTensor, const int64_t *shape,
                    uint64_t shapeNum)
{
    const api_call call = THIS_CALL;
    (void)context;
    if (require_pointer(&call, outTensor, "outTensor"))
        return ATB_PARAM;
    tensor_descriptor in;
    int32_t status = read_tensor(&call, inTensor, "inTensor", &in);
    if (status)
        return status;
    if (in.dtype != tensorType)
        return refuse(&call, ATB_INI_MATCH, "tensorType is %s, but inTensor is %s.",
                      dtype_name((dtype)tensorType), dtype_name(in.dtype));

    tensor_descriptor out = {.dtype = in.dtype};
    status = is_nz(&in) ? describe_nd(&call, &in, shape, shapeNum, &out)
                        : describe_nz(&call, &in, shape, shapeNum, &out);
    if (status)
        return status;
    out.storage_format = out.format;
    out.storage_rank = out.rank;
    memcpy(out.storage_shape, out.shape, sizeof out.shape);
    descriptor_make_contiguous(&out);
    return convert_into_new(&call, &in, &out, stream, outTensor);
}
