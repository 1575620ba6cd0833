#include <atb/atb_acl.h>
#include <sstream>
#include <thread>

#include "scenario.h"

template <class Exception, class Body>
bool throws(const Body &body)
{
    try {
        body();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

SCENARIO(svector)
{
    SVector<std::string> names = {"b", "c"};
    names.insert(0, "a");
    while (names.size() < 256)
        names.push_back(names[0] + std::string(40, 'x'));
    const SVector<std::string> copy = names;
    EXPECT(copy == names && copy[2] == "c" && copy.at(255).size() == 41);
    EXPECT(throws<MaxSizeExceeded>([&] { names.push_back(""); }));
    EXPECT(throws<MaxSizeExceeded>([] { SVector<int>(257, 0).size(); }));
    EXPECT(throws<std::out_of_range>([&] { names[256].size(); }));

    SVector<int> numbers(3, 7);
    EXPECT(throws<std::out_of_range>([&] { numbers.insert(4, 0); }));
    EXPECT((numbers < SVector<int>{7, 7, 8}) && (SVector<int>{9} < numbers));
    numbers.clear();
    numbers.resize(2);
    std::ostringstream text;
    text << numbers;
    EXPECT(text.str() == "7,7");
    numbers.reserve(70);
    EXPECT(throws<MaxSizeExceeded>([&] { numbers.resize(71); }));
}

SCENARIO(utils)
{
    TensorDesc desc = {ACL_FLOAT16, ACL_FORMAT_FRACTAL_NZ, {{3, 5}, 2}};
    EXPECT(Utils::GetTensorNumel(desc) == 15 && Utils::GetTensorSize(desc) == 30);
    const std::map<aclDataType, uint64_t> sizes = {
        {ACL_DT_UNDEFINED, 15}, {ACL_INT4, 0}, {ACL_COMPLEX32, 0}, {ACL_COMPLEX128, 240}};
    for (const auto &[type, bytes] : sizes)
        EXPECT(Utils::GetTensorSize(TensorDesc{type, desc.format, desc.shape}) == bytes);
    for (const Dims &shape : {Dims{{3}, 0}, Dims{{3, -1}, 2}, Dims{{1L << 40, 1L << 40}, 2}})
        EXPECT(Utils::GetTensorNumel(TensorDesc{ACL_FLOAT, ACL_FORMAT_ND, shape}) == 0);
    const float scale = -2;
    uint64_t word = 0;
    Utils::QuantParamConvert(&scale, &word, 1);
    EXPECT(word == 0xC0000000);
}

SCENARIO(contexts)
{
    Context *context = nullptr;
    REFUSED(CreateContext(nullptr), ERROR_INVALID_PARAM, "null");
    REFUSED(CreateContext(&context, 127, 32), ERROR_INVALID_PARAM, "128 to 1024");
    REFUSED(CreateContext(&context, 128, 1025), ERROR_INVALID_PARAM, "32 to 1024");
    REFUSED(CreateContext(&context, malloc, nullptr), ERROR_INVALID_PARAM, "together");
    OK(CreateContext(&context, malloc, free));
    EXPECT(context->GetExecuteStreams() == std::vector<aclrtStream>{nullptr});
    REFUSED(context->SetExecuteStreams({}), ERROR_INVALID_PARAM, "empty");
    REFUSED(context->SetExecuteType(ExecuteType(3)), ERROR_INVALID_PARAM, "ExecuteType");
    REFUSED(context->SetLaunchMode(LaunchMode(2)), ERROR_INVALID_PARAM, "LaunchMode");
    OK(context->SetAsyncTilingCopyStatus(true));
    EXPECT(context->GetAsyncTilingCopyStatus());

    OK(context->SetExecuteType(EXECUTE_PRELAUNCH));
    EXPECT(device.context->GetExecuteType() == EXECUTE_PRELAUNCH);
    std::thread([&] { EXPECT(context->GetExecuteType() == EXECUTE_NORMAL); }).join();
    OK(DestroyContext(context));
    OK(DestroyContext(nullptr) | DestroyOperation(nullptr) | DestroyGraphOpBuilder(nullptr));
}

SCENARIO(setup_checks_in_order)
{
    Operation *operation = add();
    EXPECT(operation->GetName() == "ElewiseOperation");
    const Tensor x = device.floats({2}, {1, 2});
    Tensor rankless = x;
    rankless.desc.shape.dimNum = 0;
    Tensor empty = x;
    empty.desc.shape.dims[0] = 0;
    Tensor half = x;
    half.desc.dtype = ACL_FLOAT16;
    uint64_t size = 0;
    const auto setup = [&](const VariantPack &pack) {
        return operation->Setup(pack, size, device.context);
    };
    REFUSED(operation->Setup({}, size, nullptr), ERROR_INVALID_PARAM, "context is null");
    REFUSED(setup({{rankless}, {}}), ERROR_INVALID_IN_TENSOR_NUM, "1 inputs");
    REFUSED(setup({{rankless, x}, {}}), ERROR_INVALID_IN_TENSOR_NUM, "0 outputs");
    REFUSED(setup({{empty, rankless}, {x}}), ERROR_INVALID_TENSOR_SIZE, "a is float32 [0]");
    REFUSED(setup({{half, x}, {rankless}}), ERROR_INVALID_TENSOR_DIM, "y has rank 0");
    REFUSED(setup({{x, x}, {half}}), ERROR_INVALID_TENSOR_INI_MATCH, "must be float32");
    REFUSED(setup({{x, device.floats({3})}, {x}}), ERROR_RT_FAIL, "broadcast");
    OK(DestroyOperation(operation));
    REFUSED(CreateOperation(infer::SplitParam(), nullptr), ERROR_INVALID_OPERATION_ADDR, "null");
}

SCENARIO(execute_checks)
{
    Operation *operation = times(2);
    VariantPack pack = {{device.floats({2}, {1, 2})}, {device.floats({2})}};
    Context *other = nullptr;
    OK(CreateContext(&other));
    const auto execute = [&](const VariantPack &given, Context *context) {
        return operation->Execute(given, nullptr, 0, context);
    };
    REFUSED(execute(pack, device.context), ERROR_INVALID_PARAM, "Setup has not been called");
    OK(device.run(operation, pack));
    REFUSED(execute(pack, nullptr), ERROR_INVALID_PARAM, "context is null");
    REFUSED(execute(pack, other), ERROR_INVALID_PARAM, "stream 0 is null");
    OK(other->SetExecuteStream(device.stream));
    REFUSED(execute(pack, other), ERROR_INVALID_PARAM, "not the one given to Setup");
    REFUSED(execute({pack.inTensors, {}}, device.context), ERROR_INVALID_PARAM, "0 outputs");
    VariantPack wrong = pack;
    wrong.outTensors[0].dataSize++;
    REFUSED(execute(wrong, device.context), ERROR_INVALID_PARAM, "dataSize of y is 9");
    wrong = pack;
    wrong.inTensors[0].deviceData = nullptr;
    REFUSED(execute(wrong, device.context), ERROR_INVALID_PARAM, "neither deviceData nor hostData");
    OK(SetExecuteStreamId(operation, 1));
    REFUSED(execute(pack, device.context), ERROR_INVALID_PARAM, "stream id is 1");
    OK(SetExecuteStreamId(operation, 0));

    // Only addresses come from Execute's pack, and an empty one keeps them.
    pack.inTensors[0] = device.floats({1, 2}, {5, 6});
    OK(execute(pack, device.context));
    EXPECT(device.read(pack.outTensors[0]) == (Floats{10, 12}));
    OK(aclrtMemset(pack.outTensors[0].deviceData, 8, 0, 8));
    OK(execute({}, device.context));
    EXPECT(device.read(pack.outTensors[0]) == (Floats{10, 12}));

    EXPECT(device.run(operation, {}) != NO_ERROR);
    REFUSED(execute(pack, device.context), ERROR_INVALID_PARAM, "its last call failed");
    OK(DestroyOperation(operation) | DestroyContext(other));
}

SCENARIO(launch_modes)
{
    Operation *operation = times(3);
    const Tensor y = device.floats({2}, {0, 0});
    OK(device.context->SetExecuteType(EXECUTE_NORMAL));
    const VariantPack pack = {{device.floats({2}, {1, 2})}, {y}};
    OK(device.context->SetExecuteType(EXECUTE_LAUNCH));
    REFUSED(device.run(operation, pack), ERROR_INVALID_PARAM, "EXECUTE_PRELAUNCH first");
    OK(device.context->SetExecuteType(EXECUTE_PRELAUNCH));
    OK(device.run(operation, pack));
    EXPECT(device.read(y) == (Floats{0, 0}));
    std::thread([&] {
        OK(aclrtSetDevice(0));
        OK(device.context->SetExecuteType(EXECUTE_LAUNCH));
        OK(operation->Execute({{y}, {}}, nullptr, 0, device.context));
    }).join();
    EXPECT(device.read(y) == (Floats{3, 6}));

    OK(device.context->SetExecuteType(EXECUTE_NORMAL));
    OK(device.context->SetLaunchMode(GRAPH_LAUNCH_MODE));
    OK(device.run(operation, {{y}, {y}}));
    OK(device.run(operation, {{y}, {y}}));
    EXPECT(device.read(y) == (Floats{27, 54}));
    const Tensor longer = device.floats({3}, {1, 2, 3});
    REFUSED(device.run(operation, {{longer}, {longer}}), ERROR_INVALID_TENSOR_DIM, "fixed it");
    OK(DestroyOperation(operation));
}

SCENARIO(clone_and_update)
{
    infer::FillParam param;
    param.withMask = false;
    param.value = {1};
    param.outDim = {2};
    Operation *fill = create(param);
    infer::FillParam copy;
    OK(CloneOperationParam(fill, copy));
    EXPECT(copy.outDim == param.outDim && !copy.withMask);
    copy.value = {};
    REFUSED(UpdateOperationParam(fill, copy), ERROR_INVALID_PARAM, "value has 0");
    copy.value = {2};
    copy.rsv[0] = 1;
    OK(UpdateOperationParam(fill, copy));
    const Tensor y = device.typed(ACL_FLOAT16, {2}, Floats{0, 0});
    OK(device.run(fill, {{}, {y}}));
    EXPECT(device.read<uint16_t>(y) == (std::vector<uint16_t>{0x4000, 0x4000}));
    common::EventParam event;
    REFUSED(CloneOperationParam(fill, event), ERROR_INVALID_PARAM, "is a FillOperation");
    OK(DestroyOperation(fill));
}

SCENARIO(parameters_with_a_string)
{
    train::LaserAttentionParam param;
    param.headNum = 3;
    param.inputLayout = "SBH";
    param.preTokens = 512;
    Operation *laser = create(param);
    train::LaserAttentionParam copy;
    OK(CloneOperationParam(laser, copy));
    EXPECT(copy.inputLayout == "SBH" && copy.preTokens == 512);
    copy.inputLayout = "BSH";
    REFUSED(UpdateOperationParam(laser, copy), ERROR_INVALID_PARAM, "BNSD or SBH");
    OK(DestroyOperation(laser));
    REFUSED(CreateOperation(infer::LinearSparseParam(), &laser), ERROR_INVALID_PARAM, "310P");
}

/* A captured task runs long after Execute, so it must not depend on the operation. */
SCENARIO(work_outlives_its_operation)
{
    const Tensor x = device.floats({2}, {1, 2});
    Operation *operation = times(2);
    aclmdlRI model = nullptr;
    OK(aclmdlRICaptureBegin(device.stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
    OK(device.run(operation, {{x}, {x}}));
    OK(aclmdlRICaptureEnd(device.stream, &model));
    delete operation;
    OK(aclmdlRIExecuteAsync(model, device.stream));
    OK(aclmdlRIExecuteAsync(model, device.stream));
    EXPECT(device.read(x) == (Floats{4, 8}));
    OK(aclmdlRIDestroy(model));
}

SCENARIO(lengths_need_host_data)
{
    infer::SelfAttentionParam param;
    param.headNum = 1;
    param.calcType = infer::SelfAttentionParam::PA_ENCODER;
    Operation *attention = create(param);
    const Tensor x = device.typed(ACL_FLOAT16, {1, 16}, Floats(16, 1));
    Tensor lengths = device.typed(ACL_INT32, {1}, std::vector<int32_t>{1});
    REFUSED(device.run(attention, {{x, x, x, lengths}, {x}}), ERROR_INVALID_PARAM, "no hostData");
    lengths.hostData = lengths.deviceData;
    REFUSED(device.run(attention, {{x, x, x, lengths}, {x}}), ERROR_INVALID_PARAM, "device memory");
    OK(DestroyOperation(attention));
}

SCENARIO(two_phase_calls)
{
    const Tensor x = device.floats({1, 4}, {0, 3, -1, 2});
    const Tensor bias = device.floats({4}, {0, 0, 0, 0});
    const Tensor y = device.floats({1, 2});
    const Tensor indices = device.typed(ACL_INT32, {1, 2}, std::vector<int32_t>{});
    std::vector<aclTensor *> handles;
    for (const Tensor &tensor : {x, bias, y, indices}) {
        const Dims &shape = tensor.desc.shape;
        handles.push_back(aclCreateTensor(shape.dims, shape.dimNum, tensor.desc.dtype, nullptr, 0,
                                          ACL_FORMAT_ND, shape.dims, shape.dimNum,
                                          tensor.deviceData));
    }
    Operation *operation = nullptr;
    uint64_t size = 0;
    OK(AtbFusedAddTopkDivGetWorkspaceSize(handles[0], handles[1], nullptr, nullptr, 1, 1, 1, 2,
                                          infer::ACTIVATION_SIGMOID, true, 1, false, handles[2],
                                          handles[3], &size, &operation, device.context));
    OK(AtbFusedAddTopkDiv(device.allocate(size), size, operation, device.context));
    EXPECT(device.read<int32_t>(indices) == (std::vector<int32_t>{1, 3}));
    REFUSED(AtbMLA(nullptr, 0, nullptr, device.context), ERROR_INVALID_PARAM, "AtbMLAGet");
    REFUSED(AtbMLAPreFill(nullptr, 0, nullptr, device.context), ERROR_INVALID_PARAM, "PreFillGet");
    OK(DestroyOperation(operation));
    for (aclTensor *handle : handles)
        OK(aclDestroyTensor(handle));
}
