// Packs a matrix into FRACTAL_NZ with the helper functions, and unpacks it with ATB's Transdata.
//
//     aclshim c++ transdata.cpp -o transdata && aclshim run ./transdata
#include <aclshim/atb_helpers.h>
#include <numeric>

namespace
{

constexpr int64_t ROWS = 2;
constexpr int64_t COLUMNS = 18;

/* Prints the first `count` elements of a float16 tensor, as they lie in memory. */
int print(const char *title, const atb::Tensor &tensor, size_t count)
{
    std::vector<aclFloat16> values(count);
    const size_t bytes = count * sizeof(aclFloat16);
    CHECK_STATUS(
        aclrtMemcpy(values.data(), bytes, tensor.deviceData, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    std::printf("%s [", title);
    for (uint64_t axis = 0; axis < tensor.desc.shape.dimNum; axis++)
        std::printf(axis ? ", %ld" : "%ld", tensor.desc.shape.dims[axis]);
    std::printf("]:");
    for (const aclFloat16 value : values)
        std::printf(" %g", aclFloat16ToFloat(value));
    std::printf("\n");
    return 0;
}

/* The life cycle of any operation: create, infer, allocate, set up, execute, wait, destroy. */
int unpack(atb::Context *context, const atb::Tensor &packed, atb::Tensor &plain)
{
    atb::infer::TransdataParam param;
    param.transdataType = atb::infer::TransdataParam::FRACTAL_NZ_TO_ND;
    param.outCrops = {ROWS, COLUMNS};
    atb::Operation *operation = nullptr;
    CHECK_STATUS(atb::CreateOperation(param, &operation));

    atb::SVector<atb::TensorDesc> inferred;
    CHECK_STATUS(operation->InferShape({packed.desc}, inferred));
    plain.desc = inferred[0];
    plain.dataSize = atb::Utils::GetTensorSize(plain);
    CHECK_STATUS(aclrtMalloc(&plain.deviceData, plain.dataSize, ACL_MEM_MALLOC_HUGE_FIRST));

    const atb::VariantPack pack = {{packed}, {plain}};
    uint64_t size = 0;
    void *workspace = nullptr;
    CHECK_STATUS(operation->Setup(pack, size, context));
    if (size > 0)
        CHECK_STATUS(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST));
    CHECK_STATUS(operation->Execute(pack, static_cast<uint8_t *>(workspace), size, context));
    CHECK_STATUS(aclrtSynchronizeStream(context->GetExecuteStream()));
    if (size > 0)
        CHECK_STATUS(aclrtFree(workspace));
    return atb::DestroyOperation(operation);
}

} // namespace

int main()
{
    aclrtStream stream = nullptr;
    atb::Context *context = nullptr;
    CHECK_STATUS(aclInit(nullptr));
    CHECK_STATUS(aclrtSetDevice(0));
    CHECK_STATUS(aclrtCreateStream(&stream));
    CHECK_STATUS(atb::CreateContext(&context));
    CHECK_STATUS(context->SetExecuteStream(stream));

    std::vector<float> values(ROWS * COLUMNS);
    std::iota(values.begin(), values.end(), 1);
    atb::Tensor packed;
    atb::Tensor plain;
    CHECK_STATUS(CreateTensorFromVector(context, stream, values, ACL_FLOAT16, ACL_FORMAT_FRACTAL_NZ,
                                        {ROWS, COLUMNS}, packed));
    CHECK_STATUS(unpack(context, packed, plain));
    CHECK_STATUS(print("FRACTAL_NZ", packed, 20));
    CHECK_STATUS(print("ND", plain, 20));

    CHECK_STATUS(aclrtFree(packed.deviceData));
    CHECK_STATUS(aclrtFree(plain.deviceData));
    CHECK_STATUS(atb::DestroyContext(context));
    CHECK_STATUS(aclrtDestroyStream(stream));
    CHECK_STATUS(aclrtResetDevice(0));
    return aclFinalize();
}
