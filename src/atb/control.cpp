/* The operations that compute nothing themselves: Event, IfCond, and users' own. */
#include <atb/common_op_params.h>
#include <atb/operation_infra.h>

#include "atb/life_cycle.h"

namespace aclshim
{

namespace
{

using atb::common::EventParam;
using atb::common::IfCondParam;

class Event final : public Runner
{
public:
    explicit Event(const EventParam &param)
        : Runner("Event", "EventOperation"), param_(std::make_shared<EventParam>(param))
    {
    }

    size_t input_count() const override
    {
        return 0;
    }

    size_t output_count() const override
    {
        return 0;
    }

    std::shared_ptr<const void> param() const override
    {
        return std::atomic_load(&param_);
    }

    void update(const void *param) override
    {
        std::atomic_store(&param_,
                          std::make_shared<EventParam>(*static_cast<const EventParam *>(param)));
    }

    std::unique_ptr<Step> prepare(const Request &request) override;

private:
    Descs infer_outputs(const Descs & /*in*/) const override
    {
        return {};
    }

    std::shared_ptr<EventParam> param_;
};

/* Programs hand in the event after Setup too, so the parameters are read at each Execute. */
class EventStep final : public Step
{
public:
    explicit EventStep(RunnerPtr event) : event_(std::move(event))
    {
    }

    void check(const Launch &launch) const override
    {
        const EventParam param = current();
        launch.stream(event_->stream_id());
        require(param.event != nullptr, PARAM, "event is null");
        require(param.operatorType == EventParam::RECORD || param.operatorType == EventParam::WAIT,
                PARAM, "operatorType is {}, but must be RECORD or WAIT", param.operatorType);
    }

    void run(const Launch &launch, const Address * /*tensors*/, uint8_t * /*workspace*/) override
    {
        const EventParam param = current();
        aclrtStream stream = launch.stream(event_->stream_id());
        if (param.operatorType == EventParam::RECORD) {
            expect_success(aclrtRecordEvent(param.event, stream), "aclrtRecordEvent");
        } else {
            expect_success(aclrtStreamWaitEvent(stream, param.event), "aclrtStreamWaitEvent");
            expect_success(aclrtResetEvent(param.event, stream), "aclrtResetEvent");
        }
    }

private:
    EventParam current() const
    {
        return *static_cast<const EventParam *>(event_->param().get());
    }

    static void expect_success(aclError error, const char *function)
    {
        require(error == ACL_SUCCESS, RT_FAIL, "{} returned {}", function, error);
    }

    RunnerPtr event_;
};

std::unique_ptr<Step> Event::prepare(const Request & /*request*/)
{
    return std::make_unique<EventStep>(shared_from_this());
}

class IfCond final : public Runner
{
public:
    IfCond(const IfCondParam &param, RunnerPtr a, RunnerPtr b)
        : Runner("IfCond", "IfCondOperation"), handle_(param.handle),
          user_data_(param.userData), branches_{std::move(a), std::move(b)}
    {
    }

    size_t input_count() const override
    {
        return chosen().input_count();
    }

    size_t output_count() const override
    {
        return chosen().output_count();
    }

    bool may_be_empty(size_t input) const override
    {
        return chosen().may_be_empty(input);
    }

    void begin_setup() override
    {
        choice_ = handle_(user_data_) ? 0 : 1;
        chosen().begin_setup();
    }

    std::unique_ptr<Step> prepare(const Request &request) override
    {
        return chosen().prepare(request);
    }

    void set_stream_id(uint32_t id) override
    {
        Runner::set_stream_id(id);
        for (const RunnerPtr &branch : branches_) {
            if (branch->stream_id() == 0)
                branch->set_stream_id(id);
        }
    }

    bool stays_on(uint32_t id) const override
    {
        return chosen().stays_on(id);
    }

    int depth() const override
    {
        return depth_;
    }

private:
    Descs infer_outputs(const Descs &in) const override
    {
        return chosen().infer(in);
    }

    /* opA until the first Setup. */
    Runner &chosen() const
    {
        return *branches_[choice_];
    }

    bool (*handle_)(void *);
    void *user_data_;
    RunnerPtr branches_[2];
    int depth_ = 1 + std::max(branches_[0]->depth(), branches_[1]->depth());
    std::atomic<int> choice_ = 0;
};

class UserStep final : public Step
{
public:
    UserStep(atb::Operation &operation, const Request &request)
        : operation_(operation), pack_{to_svector(request.in), to_svector(request.out)}
    {
        const Status status = operation.Setup(pack_, workspace_size, request.context);
        require(status == atb::NO_ERROR, status, "its Setup returned {}", status);
        require(workspace_size <= MOST_BYTES, SIZE, "its Setup asks for more than 256 GiB");
    }

    void check(const Launch & /*launch*/) const override
    {
    }

    void run(const Launch &launch, const Address *tensors, uint8_t *workspace) override
    {
        for (atb::SVector<atb::Tensor> *side : {&pack_.inTensors, &pack_.outTensors}) {
            for (atb::Tensor &tensor : *side) {
                tensor.deviceData = tensors->device;
                tensor.hostData = tensors->host;
                tensors++;
            }
        }
        // It is called only once, so built-in operations inside it must do both stages.
        const NormalExecution normal(*launch.context);
        const Status status = operation_.Execute(pack_, workspace, workspace_size, launch.context);
        require(status == atb::NO_ERROR, status, "its Execute returned {}", status);
    }

private:
    struct NormalExecution {
        atb::Context &context;
        atb::ExecuteType before = context.GetExecuteType();

        explicit NormalExecution(atb::Context &context) : context(context)
        {
            if (before != atb::EXECUTE_NORMAL)
                context.SetExecuteType(atb::EXECUTE_NORMAL);
        }
        ~NormalExecution()
        {
            if (before != atb::EXECUTE_NORMAL)
                context.SetExecuteType(before);
        }
    };

    atb::Operation &operation_;
    atb::VariantPack pack_;
};

class UserRunner final : public Runner
{
public:
    explicit UserRunner(atb::Operation &operation)
        : Runner("", name_of(operation)), operation_(operation),
          infra_(dynamic_cast<atb::OperationInfra *>(&operation))
    {
    }

    size_t input_count() const override
    {
        return operation_.GetInputNum();
    }

    size_t output_count() const override
    {
        return operation_.GetOutputNum();
    }

    bool may_be_empty(size_t /*input*/) const override
    {
        return true;
    }

    std::unique_ptr<Step> prepare(const Request &request) override
    {
        return std::make_unique<UserStep>(operation_, request);
    }

    uint32_t stream_id() const override
    {
        return infra_ ? infra_->GetExecuteStreamId() : 0;
    }

    void set_stream_id(uint32_t id) override
    {
        if (infra_)
            infra_->SetExecuteStreamId(id);
    }

private:
    Descs infer_outputs(const Descs &in) const override
    {
        auto out = to_svector(Descs(output_count(), atb::TensorDesc{}));
        const Status status = operation_.InferShape(to_svector(in), out);
        require(status == atb::NO_ERROR, status, "its InferShape returned {}", status);
        return {out.begin(), out.end()};
    }

    atb::Operation &operation_;
    atb::OperationInfra *infra_;
};

} // namespace

RunnerPtr make_event(const void *param)
{
    return std::make_shared<Event>(*static_cast<const EventParam *>(param));
}

RunnerPtr make_if_cond(const void *param)
{
    const auto &cond = *static_cast<const IfCondParam *>(param);
    require(cond.handle && cond.userData, PARAM, "handle and userData must both be set");
    require(cond.opA && cond.opB, PARAM, "opA and opB must both be set");
    const api_call call = {"CreateOperation(IfCondParam)", 0};
    RunnerPtr a = runner_of(call, cond.opA);
    RunnerPtr b = runner_of(call, cond.opB);
    require(a->input_count() == b->input_count() && a->output_count() == b->output_count(), PARAM,
            "opA has {} inputs and {} outputs, but opB has {} and {}", a->input_count(),
            a->output_count(), b->input_count(), b->output_count());
    require(std::max(a->depth(), b->depth()) < MOST_DEPTH, PARAM,
            "operations nest more than {} deep", MOST_DEPTH);
    return std::make_shared<IfCond>(cond, std::move(a), std::move(b));
}

RunnerPtr runner_of(const api_call &call, atb::Operation *operation)
{
    if (const LifeCycle *life = life_cycle_of(operation))
        return life->runner(call);
    return std::make_shared<UserRunner>(*operation);
}

} // namespace aclshim
