#include "atb/life_cycle.h"

#include <atb/utils.h>

#include "atb/argument.h"
#include "atb/host_context.h"
#include "report/finding.h"
#include "runtime/memory/resolve.h"

namespace aclshim
{

namespace
{

const char *method_name(const char *operation, const char *method)
{
    return intern(Sentence("{}::{}", {operation, method}).text());
}

bool is_absent(const atb::Tensor &tensor)
{
    return is_empty(tensor.desc) && tensor.dataSize == 0 && !tensor.deviceData && !tensor.hostData;
}

void report_workspace(const api_call &call, finding_severity severity, const Sentence &sentence)
{
    finding found = {};
    found.kind = FINDING_WORKSPACE_TOO_SMALL;
    found.severity = severity;
    found.call = call;
    report_finding(&found, "%s", sentence.text());
}

} // namespace

LifeCycle::LifeCycle(const api_call &created, RunnerPtr runner)
    : name_(runner->name), infer_name_(method_name(name_, "InferShape")),
      setup_name_(method_name(name_, "Setup")), execute_name_(method_name(name_, "Execute")),
      lifetime_(created, name_), runner_(std::move(runner))
{
}

/* Programs also write `delete operation`. */
LifeCycle::~LifeCycle()
{
    if (runner_)
        runner_->destroy_nodes({"atb::Operation::~Operation", 0});
}

const char *LifeCycle::name() const
{
    return name_;
}

uint32_t LifeCycle::input_count() const
{
    return runner_ ? runner_->input_count() : 0;
}

uint32_t LifeCycle::output_count() const
{
    return runner_ ? runner_->output_count() : 0;
}

const RunnerPtr &LifeCycle::runner(const api_call &call) const
{
    lifetime_.check(call);
    return runner_;
}

void LifeCycle::destroy(const api_call &call)
{
    const std::lock_guard lock(mutex_);
    lifetime_.end(call);
    step_.reset();
    std::exchange(runner_, nullptr)->destroy_nodes(call);
}

void LifeCycle::hand_over()
{
    lifetime_.hand_over();
}

void destroy_operation(const api_call &call, atb::Operation *operation)
{
    LifeCycle *life = life_cycle_of(operation);
    if (!life) {
        delete operation;
        return;
    }
    life->destroy(call);
    retire(operation);
}

Status LifeCycle::infer_shape(const void *caller, const atb::SVector<atb::TensorDesc> &in,
                              atb::SVector<atb::TensorDesc> &out) const
{
    const api_call call = call_from(infer_name_, caller);
    return guarded(call, [&] { out = to_svector(runner(call)->infer({in.begin(), in.end()})); });
}

void LifeCycle::check_pack(const Request &request) const
{
    const size_t inputs = runner_->input_count();
    require(request.in.size() == inputs, IN_NUM, "there are {} inputs, but it takes {}",
            request.in.size(), inputs);
    require(request.out.size() == runner_->output_count(), IN_NUM,
            "there are {} outputs, but it gives {}", request.out.size(), runner_->output_count());
    for (size_t i = 0; i < inputs; i++) {
        if (!is_absent(request.in[i]) || !runner_->may_be_empty(i))
            runner_->check_extent(i, request.in[i].desc);
    }
    for (size_t i = 0; i < request.out.size(); i++) {
        if (!is_absent(request.out[i]) || !runner_->is_optional_output(i))
            runner_->check_extent(inputs + i, request.out[i].desc);
    }
}

void LifeCycle::check_frozen_shapes(const Descs &descs) const
{
    for (size_t i = 0; i < frozen_descs_.size() && i < descs.size(); i++) {
        const Shape frozen(frozen_descs_[i].shape);
        const Shape given(descs[i].shape);
        if (!(given == frozen))
            fail(DIM, "{} is {}, but in GRAPH_LAUNCH_MODE the first Execute fixed it as {}",
                 {runner_->tensor_name(i), given, frozen});
    }
}

Status LifeCycle::setup(const void *caller, const atb::VariantPack &pack, uint64_t &workspace_size,
                        atb::Context *context)
{
    const api_call call = call_from(setup_name_, caller);
    return guarded(call, [&] {
        const std::lock_guard lock(mutex_);
        step_.reset();
        is_bound_ = false;
        Runner &target = *runner(call);
        check_context(call, context);
        const Request request = {call,
                                 nullptr,
                                 {pack.inTensors.begin(), pack.inTensors.end()},
                                 {pack.outTensors.begin(), pack.outTensors.end()},
                                 context};
        target.begin_setup();
        check_pack(request);

        descs_.clear();
        sizes_.clear();
        addresses_.clear();
        for (const Tensors *side : {&request.in, &request.out}) {
            for (const atb::Tensor &tensor : *side) {
                descs_.push_back(tensor.desc);
                sizes_.push_back(atb::Utils::GetTensorSize(tensor));
                addresses_.push_back({tensor.deviceData, tensor.hostData});
            }
        }
        if (context->GetLaunchMode() == atb::GRAPH_LAUNCH_MODE)
            check_frozen_shapes(descs_);
        step_ = target.prepare(request);
        context_ = context;
        inputs_ = request.in.size();
        workspace_size = step_->workspace_size;
    });
}

void LifeCycle::check_workspace(const api_call &call, const uint8_t *workspace, uint64_t size) const
{
    const uint64_t needed = step_->workspace_size;
    if (needed == 0)
        return;
    if (size < needed) {
        const Sentence sentence("workspaceSize is {}, but Setup asked for {} bytes",
                                {size, needed});
        report_workspace(call, SEVERITY_WARNING, sentence);
        throw Refusal{PARAM, sentence};
    }
    require(workspace != nullptr, PARAM, "workspace is null, but Setup asked for {} bytes", needed);
    const memory_span span = memory_resolve(workspace);
    if (span.kind == MEMORY_DEVICE && span.after < needed)
        report_workspace(call, SEVERITY_ERROR,
                         Sentence("Setup asked for {} bytes and workspaceSize is {}, but the "
                                  "allocation ends {} bytes after workspace",
                                  {needed, size, span.after}));
}

/* Takes the addresses from the pack, or keeps the previous ones if it is wholly empty. */
void LifeCycle::bind(const atb::VariantPack &pack)
{
    const bool is_given = !pack.inTensors.empty() || !pack.outTensors.empty();
    const size_t outputs = sizes_.size() - inputs_;
    require(!is_given || (pack.inTensors.size() == inputs_ && pack.outTensors.size() == outputs),
            PARAM, "there are {} inputs and {} outputs, but Setup had {} and {}",
            pack.inTensors.size(), pack.outTensors.size(), inputs_, outputs);

    std::vector<Address> addresses = addresses_;
    for (size_t i = 0; i < sizes_.size(); i++) {
        if (is_given) {
            const atb::Tensor &given =
                i < inputs_ ? pack.inTensors[i] : pack.outTensors[i - inputs_];
            if (given.dataSize != sizes_[i])
                fail(PARAM, "the dataSize of {} is {}, but Setup's {} {} has {} bytes",
                     {runner_->tensor_name(i), given.dataSize, descs_[i].dtype,
                      Shape(descs_[i].shape), sizes_[i]});
            addresses[i] = {given.deviceData, given.hostData};
        }
        if (sizes_[i] > 0 && !addresses[i].device && !addresses[i].host)
            fail(PARAM, "{} has neither deviceData nor hostData", {runner_->tensor_name(i)});
    }
    addresses_ = std::move(addresses);
}

Status LifeCycle::execute(const void *caller, const atb::VariantPack &pack, uint8_t *workspace,
                          uint64_t workspace_size, atb::Context *context)
{
    const api_call call = call_from(execute_name_, caller);
    return guarded(call, [&] {
        const std::lock_guard lock(mutex_);
        const uint32_t stream_id = runner(call)->stream_id();
        check_context(call, context);
        require(step_ != nullptr, PARAM, "Setup has not been called, or its last call failed");
        const atb::ExecuteType type = context->GetExecuteType();
        if (type == atb::EXECUTE_LAUNCH) {
            require(is_bound_, PARAM, "EXECUTE_LAUNCH needs an Execute in EXECUTE_PRELAUNCH first");
            context = context_;
            check_context(call, context);
        }
        const Launch launch = {call, context, context->GetExecuteStreams()};
        launch.stream(stream_id);
        if (type != atb::EXECUTE_LAUNCH) {
            require(context == context_, PARAM, "the context is not the one given to Setup");
            check_workspace(call, workspace, workspace_size);
            bind(pack);
            workspace_ = workspace;
            is_bound_ = true;
        }
        step_->check(launch);
        if (frozen_descs_.empty() && context->GetLaunchMode() == atb::GRAPH_LAUNCH_MODE)
            frozen_descs_ = descs_;
        if (type != atb::EXECUTE_PRELAUNCH)
            step_->run(launch, addresses_.data(), workspace_);
    });
}

} // namespace aclshim
