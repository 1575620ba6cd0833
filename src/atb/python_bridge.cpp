#include "atb/python_bridge.h"

#include "atb/graph.h"
#include "atb/life_cycle.h"

using namespace aclshim;

static_assert(ACLSHIM_ATB_MAX_TENSORS == atb::MAX_SVECTOR_SIZE);

Status (*const aclshimAtbCreateContext)(Context **) = atb::CreateContext;
Status (*const aclshimAtbDestroyContext)(Context *) = atb::DestroyContext;
Status (*const aclshimAtbDestroyOperation)(Operation *) = atb::DestroyOperation;
uint32_t (*const aclshimAtbGetStreamId)(Operation *) = atb::GetExecuteStreamId;
Status (*const aclshimAtbSetStreamId)(Operation *, uint32_t) = atb::SetExecuteStreamId;

Status aclshimAtbCreateGraph(const char *name, const uint32_t *counts, const aclshimAtbNode *nodes,
                             uint32_t nodeCount, Operation **operation)
{
    const api_call call = call_from("CreateOperation(GraphParam)", __builtin_return_address(0));
    return guarded(call, [&] {
        std::vector<atb::Node> made(nodeCount);
        for (uint32_t n = 0; n < nodeCount; n++) {
            made[n].operation = nodes[n].operation;
            for (uint32_t i = 0; i < nodes[n].outputCount; i++)
                made[n].outTensorIds.push_back(nodes[n].outputs[i]);
            for (uint32_t i = 0; i < nodes[n].inputCount; i++) {
                const aclshimAtbInput input = nodes[n].inputs[i];
                const atb::ReshapeFunc reshape = [input](const Dims &from, Dims &to) {
                    require(input.reshape(&from, &to) == 0, PARAM, "an exception was raised");
                };
                made[n].inTensorIds.push_back(input.id);
                made[n].inTensorChunks.push_back(input.chunk);
                made[n].inTensorReshapeFuncs.push_back(input.reshape ? reshape : nullptr);
            }
        }
        *operation =
            create_graph(call, {name, counts[0], counts[1], counts[2], made, nullptr, false});
    });
}

const char *aclshimAtbDescribe(const Operation *operation, uint32_t *counts)
{
    counts[0] = operation->GetInputNum();
    counts[1] = operation->GetOutputNum();
    return name_of(*operation);
}

Status aclshimAtbInferShape(const Operation *operation, const TensorDesc *in, uint32_t inCount,
                            TensorDesc *out)
{
    atb::SVector<TensorDesc> inferred;
    const Status status = life_cycle_of(operation)->infer_shape(
        __builtin_return_address(0), to_svector(Descs(in, in + inCount)), inferred);
    std::copy(inferred.begin(), inferred.end(), out);
    return status;
}

Status aclshimAtbSetup(Operation *operation, const Tensor *tensors, uint32_t inCount,
                       uint32_t outCount, uint64_t *workspaceSize, Context *context)
{
    const Tensor *out = tensors + inCount;
    return life_cycle_of(operation)->setup(
        __builtin_return_address(0),
        {to_svector(Tensors(tensors, out)), to_svector(Tensors(out, out + outCount))},
        *workspaceSize, context);
}

Status aclshimAtbExecute(Operation *operation, const Tensor *tensors, uint32_t inCount,
                         uint32_t outCount, void *workspace, uint64_t workspaceSize,
                         Context *context)
{
    const Tensor *out = tensors + inCount;
    return life_cycle_of(operation)->execute(
        __builtin_return_address(0),
        {to_svector(Tensors(tensors, out)), to_svector(Tensors(out, out + outCount))},
        static_cast<uint8_t *>(workspace), workspaceSize, context);
}

Status aclshimAtbSetStreams(Context *context, const aclrtStream *streams, uint32_t count)
{
    return context->SetExecuteStreams({streams, streams + count});
}
