/* What aclshim.atb calls through ctypes, where the C++ interface needs C++ types. */
#include "atb/graph.h"
#include "atb/life_cycle.h"

using namespace aclshim;

extern "C" {

/* Zero for success. Anything else means that the Python function raised. */
using aclshimAtbReshape = int32_t (*)(const atb::Dims *from, atb::Dims *to);

struct aclshimAtbInput {
    uint32_t id;
    atb::Chunk chunk;
    aclshimAtbReshape reshape;
};

struct aclshimAtbNode {
    atb::Operation *operation;
    const aclshimAtbInput *inputs;
    const uint32_t *outputs;
    uint32_t inputCount;
    uint32_t outputCount;
};

/* `counts` has the inputs, outputs and internal tensors. The graph owns no operation. */
Status aclshimAtbCreateGraph(const char *name, const uint32_t *counts, const aclshimAtbNode *nodes,
                             uint32_t nodeCount, atb::Operation **operation)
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
                const atb::ReshapeFunc reshape = [input](const atb::Dims &from, atb::Dims &to) {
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

void aclshimAtbDescribe(const atb::Operation *operation, const char **name, uint32_t *counts)
{
    *name = name_of(*operation);
    counts[0] = operation->GetInputNum();
    counts[1] = operation->GetOutputNum();
}

/* `out` has room for every output. */
Status aclshimAtbInferShape(const atb::Operation *operation, const atb::TensorDesc *in,
                            uint32_t inCount, atb::TensorDesc *out)
{
    atb::SVector<atb::TensorDesc> inferred;
    const Status status = life_cycle_of(operation)->infer_shape(
        __builtin_return_address(0), to_svector(Descs(in, in + inCount)), inferred);
    std::copy(inferred.begin(), inferred.end(), out);
    return status;
}

/* In these two, `tensors` holds the inputs and then the outputs, at most 256 of each. */
Status aclshimAtbSetup(atb::Operation *operation, const atb::Tensor *tensors, uint32_t inCount,
                       uint32_t outCount, uint64_t *workspaceSize, atb::Context *context)
{
    const atb::Tensor *out = tensors + inCount;
    return life_cycle_of(operation)->setup(
        __builtin_return_address(0),
        {to_svector(Tensors(tensors, out)), to_svector(Tensors(out, out + outCount))},
        *workspaceSize, context);
}

Status aclshimAtbExecute(atb::Operation *operation, const atb::Tensor *tensors, uint32_t inCount,
                         uint32_t outCount, uint8_t *workspace, uint64_t workspaceSize,
                         atb::Context *context)
{
    const atb::Tensor *out = tensors + inCount;
    return life_cycle_of(operation)->execute(
        __builtin_return_address(0),
        {to_svector(Tensors(tensors, out)), to_svector(Tensors(out, out + outCount))}, workspace,
        workspaceSize, context);
}

Status aclshimAtbSetStreams(atb::Context *context, const aclrtStream *streams, uint32_t count)
{
    return context->SetExecuteStreams({streams, streams + count});
}
}
