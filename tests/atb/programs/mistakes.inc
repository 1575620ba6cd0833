/* Programs that the checker must report. */
#include "scenario.h"

inline Operation *scaled_sum()
{
    return create(
        GraphParam{"Layer", 1, 1, 1, {node(times(2), {0}, {2}), node(add(), {2, 0}, {1})}});
}

SCENARIO(mistake_undersized_output)
{
    Operation *graph = scaled_sum();
    const Tensor y = device.floats({10});
    OK(device.run(graph, {{device.floats({1000}, Floats(1000, 1))}, {y}}));
    EXPECT(device.read(y) == Floats(10, 3));
    OK(DestroyOperation(graph));
}

SCENARIO(mistake_undersized_output_in_a_pool)
{
    Operation *operation = times(2);
    Tensor y = device.floats({4});
    y.desc.shape.dims[0] = 2;
    y.dataSize = 8;
    OK(device.run(operation, {{device.floats({4}, {1, 2, 3, 4})}, {y}}));
    OK(DestroyOperation(operation));
}

inline Status run_with_workspace(Device &device, uint64_t allocated, uint64_t stated)
{
    Operation *graph = scaled_sum();
    const VariantPack pack = {{device.floats({1024}, Floats(1024, 1))}, {device.floats({1024})}};
    uint64_t size = 0;
    OK(graph->Setup(pack, size, device.context));
    const Status status = graph->Execute(pack, device.allocate(allocated), stated, device.context);
    OK(DestroyOperation(graph));
    return status;
}

SCENARIO(mistake_workspace_stated_too_small)
{
    REFUSED(run_with_workspace(device, 4096, 100), ERROR_INVALID_PARAM, "4096 bytes");
}

SCENARIO(mistake_workspace_allocated_too_small)
{
    OK(run_with_workspace(device, 100, 4096));
}

SCENARIO(mistake_race_between_nodes)
{
    run_on_two_streams(device, false);
}

SCENARIO(mistake_freed_tensor)
{
    Operation *graph = scaled_sum();
    const Tensor y = device.floats({2});
    const Tensor x = device.floats({2}, {1, 2});
    OK(aclrtFree(x.deviceData));
    device.buffers.pop_back();
    OK(device.run(graph, {{x}, {y}}));
    OK(DestroyOperation(graph));
}

SCENARIO(mistake_slot_past_the_end)
{
    infer::ReshapeAndCacheParam param;
    param.kvCacheCfg = infer::ReshapeAndCacheParam::K_CACHE_V_BYPASS;
    Operation *store = create(param);
    const Tensor key = device.typed(ACL_FLOAT16, {1, 1, 8}, Floats(8));
    const Tensor cache = device.typed(ACL_FLOAT16, {2, 4, 1, 8}, Floats(64));
    const Tensor slots = device.typed(ACL_INT32, {1}, std::vector<int32_t>{8});
    OK(device.run(store, {{key, cache, slots}, {cache}}));
    OK(DestroyOperation(store));
}

SCENARIO(mistake_node_destroyed_twice)
{
    Operation *twice = times(2);
    OK(DestroyOperation(create(GraphParam{"", 1, 1, 0, {node(twice, {0}, {1})}})));
    REFUSED(DestroyOperation(twice), ERROR_INVALID_PARAM, "already been destroyed");
}

SCENARIO(mistake_destroyed_context)
{
    Operation *operation = times(2);
    Context *context = nullptr;
    OK(CreateContext(&context));
    OK(DestroyContext(context));
    uint64_t size = 0;
    REFUSED(operation->Setup({}, size, context), ERROR_INVALID_PARAM, "already been destroyed");
    OK(DestroyOperation(operation));
}

inline GraphOpBuilder *destroyed_builder()
{
    GraphOpBuilder *builder = nullptr;
    OK(CreateGraphOpBuilder(&builder));
    OK(DestroyGraphOpBuilder(builder));
    return builder;
}

SCENARIO(mistake_builder_destroyed_twice)
{
    REFUSED(DestroyGraphOpBuilder(destroyed_builder()), ERROR_INVALID_PARAM, "been destroyed");
}

SCENARIO(mistake_destroyed_builder)
{
    GraphOpBuilder *builder = destroyed_builder();
    REFUSED(builder->Init("Late", nullptr, {"x"}, {"y"}), ERROR_INVALID_PARAM, "been destroyed");
    REFUSED(builder->Reshape("x", nullptr, "z"), ERROR_INVALID_PARAM, "been destroyed");
    REFUSED(builder->AddOperation(infer::WhereParam(), {"x"}, {"y"}), ERROR_INVALID_PARAM,
            "been destroyed");
    REFUSED(builder->Build(), nullptr, "been destroyed");
}

SCENARIO(mistake_leaked_operation)
{
    add();
    add();
    delete add();
}

SCENARIO(mistake_leaked_graph)
{
    scaled_sum();
}

SCENARIO(mistake_leaked_context)
{
    Context *context = nullptr;
    OK(CreateContext(&context));
}

SCENARIO(mistake_leaked_builder)
{
    GraphOpBuilder *builder = nullptr;
    OK(CreateGraphOpBuilder(&builder));
}
