/* From an operation's rules to a task on a stream, by way of the operators' executor. */
#include "atb/kernel_step.h"

#include <atb/utils.h>

#include "atb/work.h"
#include "report/finding.h"
#include "runtime/memory/resolve.h"

extern "C" {
#include "tensor/peers.h"
#include "tensor/registry.h"
}

namespace aclshim
{

namespace
{

/* What a task needs. The executor owns it, since a task may outlive its operation. */
struct Job {
    RulesPtr rules;
    Arguments in;
    Arguments out;
    Named<Lengths> lengths;
    Arguments members; // of the listed inputs
    std::vector<void *> member_addresses;
    std::vector<parameter> parameters;
    operator_info info;
    CommunicatorPtr group;
};

/* Argument 0 is the job. The inputs, outputs and members follow, null where they were not bound. */
void compute(plan *p, const argument *arguments)
{
    const Job &job = *static_cast<const Job *>(arguments->pointer);
    if (!p->running) { // the rules have checked it
        if (job.group)
            hold_peers(p, job.group.get(), [](void * /*owned_by_the_job*/) {});
        return;
    }
    try {
        Work work = {p, job.in, job.lengths, job.group.get(), {}, {}, {}};
        work.in.items.reserve(job.in.size());
        for (int i = 0; i < job.in.size(); i++)
            work.in.items.emplace_back(p, (++arguments)->tensor).name = job.in[i].name;
        for (int i = 0; i < job.out.size(); i++)
            work.out.items.emplace_back(p, (++arguments)->tensor);
        for (int i = 0; i < job.members.size(); i++)
            work.members.items.emplace_back(p, (++arguments)->tensor);
        job.rules->compute(work);
    } catch (const Faulted &) {
        if (!refused(p)) // a collective's step has said why, and otherwise the plan
            p->status = ACLNN_ERR_INNER;
    } catch (...) {
        plan_refuse(p, "%s", current_refusal().sentence.text());
    }
}

const void *host_data(const Argument &list, const atb::Tensor &tensor)
{
    require(tensor.hostData != nullptr, PARAM, "{} has no hostData, which Setup reads it from",
            list.name);
    const memory_kind kind = memory_resolve(tensor.hostData).kind;
    require(kind == MEMORY_HOST || kind == MEMORY_PINNED, PARAM,
            "the hostData of {} is device memory, or has been freed", list.name);
    return tensor.hostData;
}

Lengths read_lengths(const Argument &list, const atb::Tensor &tensor)
{
    const void *data = host_data(list, tensor);
    const auto read = [&](const auto *values) {
        return Lengths{list.name, list.shape, {values, values + list.shape.elements()}};
    };
    return list.dtype == ACL_INT64 ? read(static_cast<const int64_t *>(data))
                                   : read(static_cast<const int32_t *>(data));
}

/* Setup fixes the members' addresses. */
void read_members(const Argument &list, const atb::Tensor &tensor, int64_t count, Job &job)
{
    require(tensor.hostData && !tensor.deviceData, RT_FAIL,
            "{} must have no deviceData, and a std::vector<atb::Tensor> as its hostData",
            list.name);
    const auto &members = *static_cast<const std::vector<atb::Tensor> *>(host_data(list, tensor));
    require(static_cast<int64_t>(members.size()) == count, RT_FAIL,
            "the hostData of {} has {} tensors, but must have {}", list, members.size(), count);
    for (const atb::Tensor &member : members) {
        require(member.deviceData && member.desc.dtype == list.dtype &&
                    atb::Utils::GetTensorSize(member) > 0,
                RT_FAIL,
                "each tensor in the hostData of {} must be {}, with a shape and deviceData",
                list.name, list.dtype);
        job.members.items.push_back({list.name, list.dtype, list.format, Shape(member.desc.shape)});
        job.member_addresses.push_back(member.deviceData);
    }
}

bool is_bound(Access access)
{
    return access == Access::dense || access == Access::moved || access == Access::sparse ||
           access == Access::updated || access == Access::sparse_or_listed;
}

unsigned use_of(Access access, bool is_output)
{
    const unsigned sparse = access == Access::dense || access == Access::moved ? 0 : USE_SPARSE;
    if (is_output || access == Access::updated)
        return USE_WRITE | sparse;
    return USE_READ | sparse | (access == Access::moved ? USE_MOVE : 0);
}

class KernelStep final : public Step
{
public:
    KernelStep(RunnerPtr runner, const Request &request, std::unique_ptr<Job> made)
        : runner_(std::move(runner)), label_(request.label),
          member_addresses_(std::move(made->member_addresses))
    {
        Job &job = *made;
        const size_t count = 1 + job.in.size() + job.out.size() + job.members.size();
        std::vector<tensor_descriptor> tensors(count);
        std::vector<argument> given(count);
        given[0].pointer = &job;
        job.parameters.resize(count);
        const auto bind = [&](int position, const Argument &tensor, const Shape &shape,
                              unsigned use) {
            job.parameters[1 + position] = {tensor.name, ARGUMENT_TENSOR, use,    0, ANY_DTYPE, 0,
                                            0,           DT_UNDEFINED,    nullptr};
            given[1 + position].pointer = &(tensors[1 + position] = plain(tensor, shape));
            bound_.push_back(position);
        };
        for (int i = 0; i < job.in.size(); i++) {
            const Argument &input = job.in[i];
            const Access access = job.rules->access(input.name);
            if (!is_bound(access) || input.is_empty() || job.members.find(input.name))
                continue;
            const int64_t extent = job.rules->strided_extent(input, job.lengths);
            bind(i, input, extent > 0 ? Shape{extent} : job.rules->stored_shape(input),
                 use_of(access, false));
        }
        for (int i = 0; i < job.out.size(); i++) {
            const Argument &output = job.out[i];
            if (output.is_empty())
                continue;
            const int position = job.in.size() + i;
            bind(position, output, output.shape, use_of(job.rules->output_access(), true));
            const uint64_t bytes = atb::Utils::GetTensorSize(output.desc());
            if (bytes > atb::Utils::GetTensorSize(request.out[i]))
                overruns_.push_back({position, &output, Shape(request.out[i].desc.shape), bytes});
        }
        for (int i = 0; i < job.members.size(); i++)
            bind(job.in.size() + job.out.size() + i, job.members[i], job.members[i].shape,
                 use_of(Access::sparse, false));
        job.info.body = compute;
        job.info.parameters = job.parameters.data();
        job.info.parameter_count = static_cast<int>(count);
        executor *bound = nullptr;
        require(operator_bind(&request.call, &job.info, given.data(), &bound) == 0, SIZE,
                "a tensor is too large");
        executor_.reset(bound);
        executor_on_release(
            bound, [](void *owned) { delete static_cast<Job *>(owned); }, made.release());
    }

    void check(const Launch &launch) const override
    {
        launch.stream(runner_->stream_id());
    }

    void run(const Launch &launch, const Address *tensors, uint8_t * /*workspace*/) override
    {
        const size_t packed = bound_.size() - member_addresses_.size();
        for (size_t i = 0; i < bound_.size(); i++) {
            const Address address =
                i < packed ? tensors[bound_[i]] : Address{member_addresses_[i - packed], nullptr};
            executor_set_address(executor_.get(), static_cast<int>(i),
                                 address.device ? address.device : address.host);
        }
        for (const Overrun &overrun : overruns_)
            warn(launch, overrun, tensors[overrun.position].device);
        const int32_t error = executor_submit(executor_.get(), &launch.call, label_,
                                              launch.stream(runner_->stream_id()), nullptr, 0);
        require(error == 0, RT_FAIL, "the stream refused the work with error {}", error);
    }

private:
    /* An output whose descriptor is smaller than what is written. */
    struct Overrun {
        int position;
        const Argument *written;
        Shape described;
        uint64_t bytes;
    };

    /* Formats are the rules' business: the executor sees every tensor as a plain array. */
    static tensor_descriptor plain(const Argument &tensor, const Shape &shape)
    {
        tensor_descriptor described = {};
        described.dtype = tensor.dtype;
        described.format = described.storage_format = FORMAT_ND;
        described.rank = shape.rank();
        std::copy_n(shape.data(), shape.rank(), described.shape);
        descriptor_make_contiguous(&described);
        return described;
    }

    /* Leaving the allocation is an error that the checker finds. Within one, as in a pool, only
     * the descriptor shows that a neighbour may be overwritten. */
    void warn(const Launch &launch, const Overrun &overrun, const void *address) const
    {
        if (memory_resolve(address).after < overrun.bytes)
            return;
        finding found = {};
        found.kind = FINDING_OUT_OF_BOUNDS;
        found.severity = SEVERITY_WARNING;
        found.call = launch.call;
        found.label = label_;
        found.fix = "size the output with InferShape";
        const Sentence sentence("{} is described as {}, but {} is written",
                                {overrun.written->name, overrun.described, overrun.written->shape});
        report_finding(&found, "%s", sentence.text());
    }

    RunnerPtr runner_;
    const char *label_;
    std::vector<void *> member_addresses_;
    std::unique_ptr<executor, void (*)(executor *)> executor_ = {nullptr, executor_release};
    std::vector<int> bound_; // the position of each of the executor's tensors
    std::vector<Overrun> overruns_;
};

std::unique_ptr<Job> make_job(const RulesPtr &rules, const Request &request, const Arguments &in,
                              const Arguments &out)
{
    auto job = std::make_unique<Job>(Job{rules, in, out, {}, {}, {}, {}, {}, {}});
    for (int i = 0; i < in.size(); i++) {
        const Access access = rules->access(in[i].name);
        const bool is_given = request.in[i].hostData && !in[i].is_empty();
        const bool has_list = is_given && !request.in[i].deviceData;
        if (access == Access::listed || (access == Access::sparse_or_listed && has_list))
            read_members(in[i], request.in[i], rules->member_count(in, in[i]), *job);
        else if (access == Access::host || access == Access::host_late ||
                 (access == Access::host_if_given && is_given))
            job->lengths.items.push_back(read_lengths(in[i], request.in[i]));
    }
    rules->check_lengths(in, job->lengths);
    rules->check_outputs(out, job->lengths);
    job->group = rules->join(request.call);
    return job;
}

/* For inputs that are host_late: every run is set up anew, with what their hostData then holds. */
class LateStep final : public Step
{
public:
    LateStep(RunnerPtr runner, Request request, const Job &job)
        : runner_(std::move(runner)), request_(std::move(request)), rules_(job.rules), in_(job.in),
          out_(job.out)
    {
    }

    void check(const Launch &launch) const override
    {
        launch.stream(runner_->stream_id());
    }

    void run(const Launch &launch, const Address *tensors, uint8_t *workspace) override
    {
        for (size_t i = 0; i < request_.in.size(); i++)
            request_.in[i].hostData = tensors[i].host;
        KernelStep(runner_, request_, make_job(rules_, request_, in_, out_))
            .run(launch, tensors, workspace);
    }

private:
    RunnerPtr runner_;
    Request request_;
    RulesPtr rules_;
    Arguments in_;
    Arguments out_;
};

} // namespace

std::unique_ptr<Step> make_kernel_step(RunnerPtr runner, const RulesPtr &rules,
                                       const Request &request, const Arguments &in,
                                       const Arguments &out)
{
    std::unique_ptr<Job> job = make_job(rules, request, in, out);
    for (const Argument &input : in.items) {
        if (rules->access(input.name) == Access::host_late)
            return std::make_unique<LateStep>(std::move(runner), request, *job);
    }
    return std::make_unique<KernelStep>(std::move(runner), request, std::move(job));
}

} // namespace aclshim
