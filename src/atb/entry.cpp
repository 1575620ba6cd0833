/* The free functions of <atb/operation.h>. */
#include "atb/entry.h"

#include <atb/operation_infra.h>

#include "atb/life_cycle.h"

namespace aclshim
{

namespace
{

RunnerPtr make_runner(std::string_view kind, const void *param)
{
    if (kind == "Event")
        return make_event(param);
    if (kind == "IfCond")
        return make_if_cond(param);
    return make_table_runner(intern(kind), param);
}

Runner &runner_of_kind(const api_call &call, const atb::Operation *operation, const char *kind)
{
    require(operation != nullptr, PARAM, "operation is null");
    const LifeCycle *life = life_cycle_of(operation);
    if (!life || std::string_view(life->runner(call)->kind) != kind)
        fail(PARAM, "operation is a {}, which has no {}Param", {name_of(*operation), kind});
    return *life->runner(call);
}

} // namespace

Status create_operation(const void *caller, const char *kind, const void *param,
                        bool reserved_is_zero, atb::Operation **operation)
{
    const api_call call =
        call_from(intern(Sentence("CreateOperation({}Param)", {kind}).text()), caller);
    return guarded(call, [&] {
        const bool is_split = std::string_view(kind) == "Split";
        require(operation != nullptr, is_split ? atb::ERROR_INVALID_OPERATION_ADDR : PARAM,
                "operation is null");
        require(reserved_is_zero, PARAM, "every rsv byte of the parameters must be zero");
        *operation = publish(call, make_runner(kind, param));
    });
}

Status clone_param(const void *caller, const char *kind, const atb::Operation *operation,
                   void *param, Assign copy)
{
    const api_call call = call_from("CloneOperationParam", caller);
    return guarded(call, [&] {
        const auto kept = runner_of_kind(call, operation, kind).param();
        copy(param, kept.get());
    });
}

Status update_param(const void *caller, const char *kind, atb::Operation *operation,
                    const void *param)
{
    const api_call call = call_from("UpdateOperationParam", caller);
    return guarded(call, [&] { runner_of_kind(call, operation, kind).update(param); });
}

} // namespace aclshim

namespace atb
{

using namespace aclshim;

Status DestroyOperation(Operation *operation)
{
    const api_call call = THIS_CALL;
    return guarded(call, [&] { destroy_operation(call, operation); });
}

Status SetExecuteStreamId(Operation *operation, uint32_t streamId)
{
    const api_call call = THIS_CALL;
    return guarded(call, [&] {
        require(operation != nullptr, PARAM, "operation is null");
        require(life_cycle_of(operation) || dynamic_cast<OperationInfra *>(operation), PARAM,
                "a user operation has a stream id only if it derives from OperationInfra");
        runner_of(call, operation)->set_stream_id(streamId);
    });
}

uint32_t GetExecuteStreamId(Operation *operation)
{
    const api_call call = THIS_CALL;
    uint32_t id = 0;
    guarded(call, [&] {
        require(operation != nullptr, PARAM, "operation is null");
        id = runner_of(call, operation)->stream_id();
    });
    return id;
}

} // namespace atb
