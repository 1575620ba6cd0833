/* The helper functions of the vendor's ATB examples, with their signatures. Link with -latb.
 *
 * Unlike the originals, GetShape pads, no buffer is overrun, and nothing of their own is leaked.
 * Each returns 0, an ATB status or an ACL error, and on failure leaves its output unchanged. The
 * caller releases a tensor's deviceData with aclrtFree. */
#ifndef ACLSHIM_ATB_HELPERS_H
#define ACLSHIM_ATB_HELPERS_H

#include <acl/acl.h>
#include <atb/atb_infer.h>
#include <cstdio>
#include <memory>
#include <vector>

#ifndef CHECK_STATUS_EXPR
/* Evaluates `status` once. If it is not 0, prints it with its line, and runs the statement. */
#define CHECK_STATUS_EXPR(status, statement)                                                       \
    do {                                                                                           \
        const int aclshim_status = (status);                                                       \
        if (aclshim_status != 0) {                                                                 \
            std::printf("%s:%d [error]: %d\n", __FILE__, __LINE__, aclshim_status);                \
            statement;                                                                             \
        }                                                                                          \
    } while (0)
#endif

#ifndef CHECK_STATUS
/* The same, and returns the status from the enclosing function. */
#define CHECK_STATUS(status) CHECK_STATUS_EXPR(status, return aclshim_status)
#endif

namespace aclshim_helpers
{

struct FreeDevice {
    void operator()(void *address) const
    {
        aclrtFree(address);
    }
};

using DeviceBuffer = std::unique_ptr<void, FreeDevice>;

/* Runs an operation of one input and one output on the context's stream, and waits for it. */
template <class Param>
atb::Status RunOnce(const Param &param, atb::Context *context, aclrtStream stream,
                    const atb::Tensor &in, const atb::Tensor &out)
{
    atb::Operation *created = nullptr;
    CHECK_STATUS(atb::CreateOperation(param, &created));
    const std::unique_ptr<atb::Operation, atb::Status (*)(atb::Operation *)> operation(
        created, atb::DestroyOperation);
    atb::VariantPack pack;
    pack.inTensors = {in};
    pack.outTensors = {out};
    uint64_t workspaceSize = 0;
    CHECK_STATUS(operation->Setup(pack, workspaceSize, context));

    void *address = nullptr;
    if (workspaceSize > 0)
        CHECK_STATUS(aclrtMalloc(&address, workspaceSize, ACL_MEM_MALLOC_HUGE_FIRST));
    const DeviceBuffer workspace(address);
    CHECK_STATUS(operation->Execute(pack, static_cast<uint8_t *>(address), workspaceSize, context));
    CHECK_STATUS(aclrtSynchronizeStream(context->GetExecuteStream()));
    return stream == context->GetExecuteStream() ? 0 : aclrtSynchronizeStream(stream);
}

} // namespace aclshim_helpers

/* Describes `tensor` and gives it uninitialised device memory. A previous buffer is not freed. */
inline atb::Status CreateTensor(const aclDataType dataType, const aclFormat format,
                                std::vector<int64_t> shape, atb::Tensor &tensor)
{
    if (shape.size() > atb::MAX_DIM)
        return atb::ERROR_INVALID_TENSOR_DIM_NUM;
    atb::Tensor made = tensor;
    made.desc.dtype = dataType;
    made.desc.format = format;
    made.desc.shape.dimNum = shape.size();
    for (size_t axis = 0; axis < shape.size(); axis++)
        made.desc.shape.dims[axis] = shape[axis];
    made.dataSize = atb::Utils::GetTensorSize(made);
    CHECK_STATUS(aclrtMalloc(&made.deviceData, made.dataSize, ACL_MEM_MALLOC_HUGE_FIRST));
    tensor = made;
    return atb::NO_ERROR;
}

/* Elewise CAST into an allocated outTensor, which has room for as many elements in any shape. */
inline atb::Status CastOp(atb::Context *contextPtr, aclrtStream stream, const atb::Tensor inTensor,
                          const aclDataType outTensorType, atb::Tensor &outTensor)
{
    if (atb::Utils::GetTensorNumel(outTensor) < atb::Utils::GetTensorNumel(inTensor))
        return atb::ERROR_INVALID_TENSOR_SIZE;
    atb::infer::ElewiseParam param;
    param.elewiseType = atb::infer::ElewiseParam::ELEWISE_CAST;
    param.outTensorType = outTensorType;
    return aclshim_helpers::RunOnce(param, contextPtr, stream, inTensor, outTensor);
}

/* [m, n] or [B, m, n] gives the padded [B, n1, m_padded, n0], where n0 is 32 for int8 and 16 for
 * the rest. A 4-D inShape is taken to be NZ, and gives the uncropped ND shape. */
inline atb::Status GetShape(const aclDataType tensorType, const std::vector<int64_t> &inShape,
                            std::vector<int64_t> &ndShape, std::vector<int64_t> &nzShape)
{
    const std::vector<int64_t> shape = inShape; // it may be one of the outputs
    const size_t rank = shape.size();
    if (rank < 2 || rank > 4) {
        ndShape = shape;
        std::printf("GetShape: inShape has %zu dimensions, but must have 2, 3 or 4\n", rank);
        return atb::ERROR_INVALID_TENSOR_DIM_NUM;
    }
    for (const int64_t size : shape) {
        if (size < 0 || size > INT32_MAX)
            return atb::ERROR_INVALID_TENSOR_SIZE;
    }
    if (rank == 4) {
        ndShape = {shape[0], shape[2], shape[1] * shape[3]};
        nzShape = shape;
        return atb::NO_ERROR;
    }
    const int64_t n0 = tensorType == ACL_INT8 ? 32 : 16;
    ndShape = shape;
    nzShape = {rank == 3 ? shape[0] : 1, (shape[rank - 1] + n0 - 1) / n0,
               (shape[rank - 2] + 15) / 16 * 16, n0};
    return atb::NO_ERROR;
}

/* Packs inTensor into a new FRACTAL_NZ tensor, whose `shape` must be the one that GetShape gives.
 * One variable may be both tensors. Neither inTensor nor outTensor's previous buffer is freed. */
inline atb::Status TransdataOp(atb::Context *contextPtr, aclrtStream stream,
                               const atb::Tensor inTensor, const aclDataType tensorType,
                               atb::Tensor &outTensor, std::vector<int64_t> shape)
{
    const atb::Dims &dims = inTensor.desc.shape;
    if (dims.dimNum != 2 && dims.dimNum != 3)
        return atb::ERROR_INVALID_TENSOR_DIM;
    std::vector<int64_t> ndShape(dims.dims, dims.dims + dims.dimNum);
    std::vector<int64_t> nzShape;
    CHECK_STATUS(GetShape(tensorType, ndShape, ndShape, nzShape));
    if (shape != nzShape) {
        std::printf("TransdataOp: shape is not the padded NZ shape that GetShape gives\n");
        return atb::ERROR_INVALID_TENSOR_DIM;
    }

    atb::Tensor packed;
    CHECK_STATUS(CreateTensor(tensorType, ACL_FORMAT_FRACTAL_NZ, shape, packed));
    aclshim_helpers::DeviceBuffer buffer(packed.deviceData);
    atb::infer::TransdataParam param;
    param.transdataType = atb::infer::TransdataParam::ND_TO_FRACTAL_NZ;
    CHECK_STATUS(aclshim_helpers::RunOnce(param, contextPtr, stream, inTensor, packed));
    packed.deviceData = buffer.release();
    outTensor = packed;
    return atb::NO_ERROR;
}

/* Uploads `data` as a new tensor. It holds floats if outTensorType is float16 or bf16, unless
 * inTensorType says that it already has that type; otherwise it holds outTensorType.
 *
 * For FRACTAL_NZ the data is row-major and is really packed, so the result is 4-D. The exception
 * is data that has both a 4-D shape and its final type: that is taken to be packed already. */
template <typename T>
atb::Status CreateTensorFromVector(atb::Context *contextPtr, aclrtStream stream,
                                   std::vector<T> data, const aclDataType outTensorType,
                                   const aclFormat format, std::vector<int64_t> shape,
                                   atb::Tensor &outTensor,
                                   const aclDataType inTensorType = ACL_DT_UNDEFINED)
{
    const bool casts =
        inTensorType != outTensorType &&
        (outTensorType == ACL_FLOAT16 || outTensorType == ACL_BF16 || outTensorType == ACL_DOUBLE);
    const bool packs = format == ACL_FORMAT_FRACTAL_NZ && (casts || shape.size() != 4);
    std::vector<int64_t> nzShape;
    if (packs) {
        CHECK_STATUS(GetShape(outTensorType, shape, shape, nzShape));
        // Again, since a 4-D shape comes back as it was given, which may lack its padding.
        CHECK_STATUS(GetShape(outTensorType, shape, shape, nzShape));
    }
    const aclFormat plain = packs ? ACL_FORMAT_ND : format;

    atb::Tensor tensor;
    CHECK_STATUS(CreateTensor(casts ? ACL_FLOAT : outTensorType, plain, shape, tensor));
    aclshim_helpers::DeviceBuffer buffer(tensor.deviceData);
    CHECK_STATUS(aclrtMemcpy(tensor.deviceData, tensor.dataSize, data.data(),
                             sizeof(T) * data.size(), ACL_MEMCPY_HOST_TO_DEVICE));
    if (casts) {
        const atb::Tensor floats = tensor;
        CHECK_STATUS(CreateTensor(outTensorType, ACL_FORMAT_ND, shape, tensor));
        aclshim_helpers::DeviceBuffer converted(tensor.deviceData);
        CHECK_STATUS(CastOp(contextPtr, stream, floats, outTensorType, tensor));
        buffer = std::move(converted);
    }
    if (packs) {
        CHECK_STATUS(TransdataOp(contextPtr, stream, tensor, outTensorType, tensor, nzShape));
        buffer.reset(tensor.deviceData);
    }
    tensor.deviceData = buffer.release();
    outTensor = tensor;
    return atb::NO_ERROR;
}

#endif
