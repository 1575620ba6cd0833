/* The classes whose layout or symbols involve std::string. Compiled once for each string ABI. */
#include <atb/operation_infra.h>
#include <atb/utils.h>

#include "atb/graph.h"
#include "atb/life_cycle.h"

namespace aclshim
{

namespace
{

class BuiltinOperation final : public atb::Operation
{
public:
    BuiltinOperation(const api_call &created, RunnerPtr runner) : life(created, std::move(runner))
    {
    }

    std::string GetName() const override
    {
        return life.name();
    }

    Status InferShape(const atb::SVector<atb::TensorDesc> &inTensorDescs,
                      atb::SVector<atb::TensorDesc> &outTensorDescs) const override
    {
        return life.infer_shape(__builtin_return_address(0), inTensorDescs, outTensorDescs);
    }

    uint32_t GetInputNum() const override
    {
        return life.input_count();
    }

    uint32_t GetOutputNum() const override
    {
        return life.output_count();
    }

    Status Setup(const atb::VariantPack &variantPack, uint64_t &workspaceSize,
                 atb::Context *context) override
    {
        return life.setup(__builtin_return_address(0), variantPack, workspaceSize, context);
    }

    Status Execute(const atb::VariantPack &variantPack, uint8_t *workspace, uint64_t workspaceSize,
                   atb::Context *context) override
    {
        return life.execute(__builtin_return_address(0), variantPack, workspace, workspaceSize,
                            context);
    }

    mutable LifeCycle life;
};

} // namespace

atb::Operation *publish(const api_call &call, RunnerPtr runner)
{
    return new BuiltinOperation(call, std::move(runner));
}

LifeCycle *life_cycle_of(const atb::Operation *operation)
{
    const auto *builtin = dynamic_cast<const BuiltinOperation *>(operation);
    return builtin ? &builtin->life : nullptr;
}

const char *name_of(const atb::Operation &operation)
{
    return intern(operation.GetName());
}

} // namespace aclshim

namespace atb
{

using namespace aclshim;

template <>
Status CreateOperation(const GraphParam &opParam, Operation **operation)
{
    const api_call call = call_from("CreateOperation(GraphParam)", __builtin_return_address(0));
    return guarded(call, [&] {
        require(operation != nullptr, PARAM, "operation is null");
        *operation =
            create_graph(call, {opParam.name, opParam.inTensorNum, opParam.outTensorNum,
                                opParam.internalTensorNum, opParam.nodes, opParam.inferShapeFunc});
    });
}

class OperationImpl
{
public:
    uint32_t stream_id = 0;
};

OperationInfra::OperationInfra() : impl_(std::make_unique<OperationImpl>())
{
}

OperationInfra::OperationInfra(const OperationInfra &other)
    : Operation(other), impl_(std::make_unique<OperationImpl>(*other.impl_))
{
}

OperationInfra &OperationInfra::operator=(const OperationInfra &other)
{
    if (this != &other)
        *impl_ = *other.impl_;
    return *this;
}

OperationInfra::~OperationInfra() = default;

void OperationInfra::SetExecuteStreamId(uint32_t streamId)
{
    impl_->stream_id = streamId;
}

uint32_t OperationInfra::GetExecuteStreamId() const
{
    return impl_->stream_id;
}

aclrtStream OperationInfra::GetExecuteStream(Context *context)
{
    if (!context)
        return nullptr;
    const std::vector<aclrtStream> streams = context->GetExecuteStreams();
    return impl_->stream_id < streams.size() ? streams[impl_->stream_id] : nullptr;
}

/* The release whose interface this library has. */
std::string Utils::GetAtbVersion()
{
    return "8.5.0";
}

} // namespace atb
