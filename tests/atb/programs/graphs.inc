#include <aclnnop/aclnn_mul.h>

#include "scenario.h"

inline Node node(Operation *operation, const SVector<uint32_t> &in, const SVector<uint32_t> &out)
{
    return {operation, in, out, {}, {}};
}

/* y = x * x, by way of aclnn. */
class Square : public OperationInfra
{
public:
    static inline int alive = 0;

    Square()
    {
        alive++;
    }
    ~Square() override
    {
        alive--;
    }
    std::string GetName() const override
    {
        return "Square";
    }
    uint32_t GetInputNum() const override
    {
        return 1;
    }
    uint32_t GetOutputNum() const override
    {
        return 1;
    }
    Status InferShape(const SVector<TensorDesc> &in, SVector<TensorDesc> &out) const override
    {
        out.at(0) = in.at(0);
        return in.at(0).dtype == ACL_FLOAT ? NO_ERROR : ERROR_INVALID_TENSOR_DTYPE;
    }
    Status Setup(const VariantPack & /*pack*/, uint64_t &size, Context * /*context*/) override
    {
        size = 4096;
        return NO_ERROR;
    }
    Status Execute(const VariantPack &pack, uint8_t *workspace, uint64_t size,
                   Context *context) override
    {
        aclTensor *x = describe(pack.inTensors.at(0));
        aclTensor *y = describe(pack.outTensors.at(0));
        aclOpExecutor *executor = nullptr;
        uint64_t needed = 0;
        OK(aclnnMulGetWorkspaceSize(x, x, y, &needed, &executor));
        EXPECT(workspace && size == 4096 && needed <= size);
        OK(aclrtMemsetAsync(workspace, size, 0xFF, size, GetExecuteStream(context)));
        OK(aclnnMul(workspace, needed, executor, GetExecuteStream(context)));
        return aclDestroyTensor(x) | aclDestroyTensor(y);
    }

private:
    static aclTensor *describe(const Tensor &tensor)
    {
        const Dims &shape = tensor.desc.shape;
        return aclCreateTensor(shape.dims, shape.dimNum, tensor.desc.dtype, nullptr, 0,
                               ACL_FORMAT_ND, shape.dims, shape.dimNum, tensor.deviceData);
    }
};

SCENARIO(nested_graphs_with_a_user_operation)
{
    // (2x)^2 + x
    Operation *inner = create(GraphParam{
        "Inner",
        1,
        1,
        2,
        {node(times(2), {0}, {2}), node(new Square, {2}, {3}), node(add(), {3, 0}, {1})}});
    Operation *outer = create(GraphParam{
        "", 1, 1, 2, {node(times(-1), {0}, {2}), node(inner, {2}, {3}), node(add(), {2, 3}, {1})}});
    EXPECT(outer->GetName() == "GraphOperation" && inner->GetName() == "Inner");
    const VariantPack pack = {{device.floats({3}, {1, 2, 3})}, {device.floats({3})}};
    OK(device.context->SetExecuteStreams({nullptr, device.second}));
    OK(SetExecuteStreamId(outer, 1));
    EXPECT(GetExecuteStreamId(inner) == 1);
    OK(device.run(outer, pack));
    EXPECT(device.read(pack.outTensors[0]) == (Floats{2, 12, 30}));

    SVector<TensorDesc> out;
    const TensorDesc halves = {ACL_FLOAT16, ACL_FORMAT_ND, {{3}, 1}};
    REFUSED(outer->InferShape({halves}, out), ERROR_INVALID_TENSOR_DTYPE,
            "node 1 (Inner): node 1 (Square)");
    OK(DestroyOperation(outer));
    EXPECT(Square::alive == 0);
}

SCENARIO(malformed_graphs)
{
    Operation *twice = times(2);
    const GraphParam good = {"good_1", 1, 1, 1, {node(twice, {0}, {2}), node(twice, {2}, {1})}};
    const auto refused = [&](const char *words, const std::function<void(GraphParam &)> &spoil) {
        GraphParam param = good;
        spoil(param);
        Operation *graph = nullptr;
        return CreateOperation(param, &graph) == ERROR_INVALID_GRAPH && said(words) && !graph;
    };
    EXPECT(refused("letters", [](GraphParam &graph) { graph.name = "a-b"; }));
    EXPECT(refused("128", [](GraphParam &graph) { graph.name = std::string(129, 'a'); }));
    EXPECT(refused("256", [](GraphParam &graph) { graph.internalTensorNum = ~0U; }));
    EXPECT(refused("1024", [](GraphParam &graph) { graph.nodes.resize(1025); }));
    EXPECT(refused("no operation", [](GraphParam &graph) { graph.nodes[1].operation = nullptr; }));
    EXPECT(refused("2 input", [](GraphParam &graph) { graph.nodes[0].inTensorIds = {0, 0}; }));
    EXPECT(refused("tensor 3", [](GraphParam &graph) { graph.nodes[0].outTensorIds = {3}; }));
    EXPECT(refused("before any", [](GraphParam &graph) { graph.nodes[0].inTensorIds = {1}; }));
    EXPECT(refused("writes tensor 3", [](GraphParam &graph) { graph.internalTensorNum = 2; }));

    // A refused graph took nothing, and one operation may serve two nodes.
    Operation *graph = create(good);
    const VariantPack pack = {{device.floats({1}, {3})}, {device.floats({1})}};
    OK(device.run(graph, pack));
    EXPECT(device.read(pack.outTensors[0]) == Floats{12});
    REFUSED(graph->Execute(pack, nullptr, 1 << 20, device.context), ERROR_INVALID_PARAM, "null");

    Operation *deeper = nullptr;
    for (int depth = 1; depth < 64; depth++)
        graph = create(GraphParam{"", 1, 1, 0, {node(graph, {0}, {1})}});
    REFUSED(CreateOperation(GraphParam{"", 1, 1, 0, {node(graph, {0}, {1})}}, &deeper),
            ERROR_INVALID_GRAPH, "64 deep");
    OK(device.run(graph, pack));
    OK(DestroyOperation(graph));
}

SCENARIO(infer_shape_functions)
{
    const TensorDesc x = {ACL_FLOAT, ACL_FORMAT_ND, {{6}, 1}};
    SVector<TensorDesc> out;
    const auto infer = [&](const InferShapeFunc &function) {
        Operation *graph = create(GraphParam{"", 1, 1, 0, {node(times(2), {0}, {1})}, function});
        const Status status = graph->InferShape({x}, out);
        OK(DestroyOperation(graph));
        return status;
    };
    OK(infer([](const auto &in, auto &result) {
        result.at(0) = {in.at(0).dtype, ACL_FORMAT_ND, {{2, 3}, 2}};
        return NO_ERROR;
    }));
    EXPECT(out.size() == 1 && out[0].shape.dims[1] == 3);
    REFUSED(infer([](const auto &, auto &) { return 77; }), 77, "returned 77");
    REFUSED(infer([](const auto &, auto &) { return 0; }), ERROR_GRAPH_INFERSHAPE_FUNC_FAIL,
            "without a shape");
    REFUSED(infer([](const auto &in, auto &) { return int(in.at(5).dtype); }),
            ERROR_GRAPH_INFERSHAPE_FUNC_FAIL, "exception");
}

SCENARIO(reshapes_and_chunks)
{
    const Tensor x = device.floats({4, 2}, {1, 2, 3, 4, 50, 60, 70, 80});
    const Tensor y = device.floats({4});
    const ReshapeFunc flatten = [](const Dims &from, Dims &to) {
        to = {{from.dims[0] * from.dims[1]}, 1};
    };
    const auto run = [&](const ReshapeFunc &reshape, const SVector<Chunk> &chunks) {
        Operation *graph =
            create(GraphParam{"", 1, 1, 0, {{add(), {0, 0}, {1}, {reshape, reshape}, chunks}}});
        const Status status = device.run(graph, {{x}, {y}});
        OK(DestroyOperation(graph));
        return status;
    };
    OK(run(flatten, {{2, 0}, {2, 1}}));
    EXPECT(device.read(y) == (Floats{51, 62, 73, 84}));
    REFUSED(run(flatten, {Chunk{2, 0}}), ERROR_INVALID_PARAM, "1 chunks");
    REFUSED(run(flatten, {{8, 0}, {8, 1}}), ERROR_INVALID_PARAM, "8 chunks");
    REFUSED(run(flatten, {{0, 0}, {0, 0}}), ERROR_INVALID_PARAM, "0 chunks");
    REFUSED(run(flatten, {{2, 0}, {2, 2}}), ERROR_INVALID_PARAM, "no chunk 2");
    REFUSED(run([](const Dims &, Dims &to) { to.dimNum = 99; }, {}), ERROR_INVALID_TENSOR_DIM,
            "rank 99");
    REFUSED(run([](const Dims &, Dims &) { throw 1; }, {}), ERROR_GRAPH_NODE_RESHAPE_FUNC_FAIL,
            "exception");
}

SCENARIO(the_builder)
{
    GraphOpBuilder *builder = nullptr;
    OK(CreateGraphOpBuilder(&builder));
    OK(builder->Init("Outer", nullptr, {"x"}, {"y"}));
    OK(builder->AddOperation(times(10), {"x"}, {"tens"}));
    OK(builder->Reshape(
        "tens",
        [](const Dims &from, Dims &to) {
            to = {{from.dims[0], 1}, 2};
        },
        "column"));
    infer::ElewiseParam sum;
    REFUSED(builder->AddOperation(sum, {"column", "x"}, {"y"}), ERROR_INVALID_PARAM, "elewiseType");
    sum.elewiseType = infer::ElewiseParam::ELEWISE_ADD;
    OK(builder->AddOperation(sum, {"column", "x"}, {"y"}));
    REFUSED(builder->AddOperation(static_cast<Operation *>(nullptr), {}, {}), ERROR_INVALID_PARAM,
            "null");
    Operation *graph = builder->Build();

    OK(builder->Init("Unfinished", nullptr, {"x"}, {"y"}));
    for (int i = 0; i < 256; i++)
        OK(builder->AddOperation(static_cast<Operation *>(new Square), {"x"}, {std::to_string(i)}));
    REFUSED(builder->AddOperation(sum, {"x", "x"}, {"z"}), ERROR_INVALID_IN_TENSOR_NUM, "256");
    REFUSED(builder->Build(), nullptr, "no node writes tensor 1");
    EXPECT(Square::alive == 0);
    OK(DestroyGraphOpBuilder(builder));

    const VariantPack pack = {{device.floats({2}, {1, 2})}, {device.floats({2, 2})}};
    OK(device.run(graph, pack));
    EXPECT(device.read(pack.outTensors[0]) == (Floats{11, 12, 21, 22}));
    OK(DestroyOperation(graph));
}

SCENARIO(internal_tensors_share_the_workspace)
{
    GraphParam chain = {"Chain", 1, 1, 20, {}};
    for (uint32_t i = 0; i <= 20; i++)
        chain.nodes.push_back(node(times(2), {i == 0 ? 0 : i + 1}, {i == 20 ? 1 : i + 2}));
    Operation *graph = create(chain);
    const VariantPack pack = {{device.floats({1024}, Floats(1024, 1))}, {device.floats({1024})}};
    uint64_t size = 0;
    OK(graph->Setup(pack, size, device.context));
    EXPECT(size == 2 * 4096);
    OK(device.run(graph, pack));
    EXPECT(device.read(pack.outTensors[0]) == Floats(1024, 1 << 21));
    OK(DestroyOperation(graph));
}

/* 2x on stream 0 and then 3 times that on stream 1, with or without an event between. */
inline void run_on_two_streams(Device &device, bool is_ordered)
{
    common::EventParam record = {nullptr, common::EventParam::RECORD};
    GraphParam param = {"Relay", 1, 1, 1, {node(times(2), {0}, {2}), node(times(3), {2}, {1})}};
    OK(SetExecuteStreamId(param.nodes[1].operation, 1));
    OK(aclrtCreateEvent(&record.event));
    if (is_ordered) {
        Operation *wait = create(common::EventParam{nullptr, common::EventParam::WAIT});
        REFUSED(device.run(wait, {}), ERROR_INVALID_PARAM, "event is null");
        OK(UpdateOperationParam(wait, common::EventParam{record.event, common::EventParam::WAIT}));
        OK(SetExecuteStreamId(wait, 1));
        param.nodes.insert(param.nodes.begin() + 1,
                           {node(create(record), {}, {}), node(wait, {}, {})});
    }
    Operation *graph = create(param);
    const VariantPack pack = {{device.floats({1}, {7})}, {device.floats({1}, {0})}};
    REFUSED(device.run(graph, pack), ERROR_INVALID_PARAM, "stream id is 1");
    OK(device.context->SetExecuteStreams({device.stream, device.second}));
    OK(device.run(graph, pack));
    EXPECT(device.read(pack.outTensors[0]) == Floats{42});
    OK(DestroyOperation(graph) | aclrtDestroyEvent(record.event));
}

SCENARIO(events_order_streams)
{
    run_on_two_streams(device, true);
}

SCENARIO(if_cond_chooses_at_each_setup)
{
    int setups = 0;
    common::IfCondParam param = {&setups,
                                 [](void *count) { return ++*static_cast<int *>(count) % 2 == 1; },
                                 times(2), add()};
    Operation *choice = nullptr;
    REFUSED(CreateOperation(param, &choice), ERROR_INVALID_PARAM, "opB has 2");
    OK(DestroyOperation(param.opB));
    param.opB = new Square;
    Operation *graph = create(GraphParam{"", 1, 1, 0, {node(create(param), {0}, {1})}});
    const VariantPack pack = {{device.floats({1}, {5})}, {device.floats({1})}};
    for (const float expected : {10, 25, 10}) {
        OK(device.run(graph, pack));
        EXPECT(device.read(pack.outTensors[0]) == Floats{expected});
    }
    OK(DestroyOperation(graph));
    EXPECT(setups == 3 && Square::alive == 1);
    OK(DestroyOperation(param.opA) | DestroyOperation(param.opB));
}
