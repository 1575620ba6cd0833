/* InferShape, Setup and Execute as every built-in operation has them. */
#ifndef ACLSHIM_ATB_LIFE_CYCLE_H
#define ACLSHIM_ATB_LIFE_CYCLE_H

#include <mutex>

#include "atb/lifetime.h"
#include "atb/runner.h"

namespace aclshim
{

/* `caller` is the return address in the user's program. */
class LifeCycle
{
public:
    LifeCycle(const api_call &created, RunnerPtr runner);
    ~LifeCycle();

    const char *name() const;
    uint32_t input_count() const;
    uint32_t output_count() const;
    Status infer_shape(const void *caller, const atb::SVector<atb::TensorDesc> &in,
                       atb::SVector<atb::TensorDesc> &out) const;
    Status setup(const void *caller, const atb::VariantPack &pack, uint64_t &workspace_size,
                 atb::Context *context);
    Status execute(const void *caller, const atb::VariantPack &pack, uint8_t *workspace,
                   uint64_t workspace_size, atb::Context *context);

    /* Refuses once the operation has been destroyed. */
    const RunnerPtr &runner(const api_call &call) const;
    void destroy(const api_call &call);
    /* To the graph that will destroy it. */
    void hand_over();

private:
    void check_pack(const Request &request) const;
    void check_frozen_shapes(const Descs &descs) const;
    void check_workspace(const api_call &call, const uint8_t *workspace, uint64_t size) const;
    void bind(const atb::VariantPack &pack);

    const char *name_;
    const char *infer_name_;
    const char *setup_name_;
    const char *execute_name_;
    Lifetime lifetime_;
    RunnerPtr runner_;

    std::mutex mutex_;
    std::unique_ptr<Step> step_; // null unless the last Setup succeeded
    atb::Context *context_ = nullptr;
    size_t inputs_ = 0;
    std::vector<uint64_t> sizes_; // inputs, then outputs, as are the next three
    Descs descs_;
    Descs frozen_descs_; // fixed by the first Execute in GRAPH_LAUNCH_MODE
    std::vector<Address> addresses_;
    uint8_t *workspace_ = nullptr;
    bool is_bound_ = false;
};

/* These three are in string_abi/. */
atb::Operation *publish(const api_call &call, RunnerPtr runner);
/* Null for a user's operation. */
LifeCycle *life_cycle_of(const atb::Operation *operation);
const char *name_of(const atb::Operation &operation);

void destroy_operation(const api_call &call, atb::Operation *operation);

} // namespace aclshim
#endif
