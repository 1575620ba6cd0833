/* What stands behind an atb::Operation, and behind a graph's node.
 *
 * Nothing here or below depends on the string ABI, so it is compiled once for both libraries. */
#ifndef ACLSHIM_ATB_RUNNER_H
#define ACLSHIM_ATB_RUNNER_H

#include <atb/operation.h>
#include <atomic>

#include "atb/refusal.h"

namespace aclshim
{

using Descs = std::vector<atb::TensorDesc>;
using Tensors = std::vector<atb::Tensor>;

/* What a Setup asks for. */
struct Request {
    api_call call;
    const char *label; // the path to a graph's node; null for the operation that was called
    Tensors in;
    Tensors out;
    atb::Context *context;

    bool is_node() const
    {
        return label != nullptr;
    }
};

struct Address {
    void *device;
    void *host;
};

/* What an Execute is given. */
struct Launch {
    api_call call;
    atb::Context *context;
    std::vector<aclrtStream> streams;

    /* Refuses a slot that is missing or null. */
    aclrtStream stream(uint32_t id) const;
};

/* The result of a Setup: work for fixed shapes, which runs many times on any addresses. */
class Step
{
public:
    uint64_t workspace_size = 0;

    virtual ~Step() = default;
    /* Refuses whatever `run` would, so that a graph does not stop half way. */
    virtual void check(const Launch &launch) const = 0;
    /* `tensors` holds the inputs, then the outputs. */
    virtual void run(const Launch &launch, const Address *tensors, uint8_t *workspace) = 0;
};

class Runner : public std::enable_shared_from_this<Runner>
{
public:
    /* `kind` is the parameter struct's name without "Param". */
    Runner(const char *kind, std::string_view name) : kind(kind), name(intern(name))
    {
    }
    virtual ~Runner() = default;

    const char *const kind;
    const char *const name;

    virtual size_t input_count() const = 0;
    virtual size_t output_count() const = 0;
    virtual bool may_be_empty(size_t input) const;
    virtual bool is_optional_output(size_t output) const;
    virtual const char *tensor_name(size_t position) const;

    /* Makes every check of InferShape. */
    Descs infer(const Descs &in) const;

    /* Called once at the start of each Setup, before any shape is inferred. */
    virtual void begin_setup();
    virtual std::unique_ptr<Step> prepare(const Request &request) = 0;

    virtual uint32_t stream_id() const;
    virtual void set_stream_id(uint32_t id);
    /* Whether all its work goes to this slot. */
    virtual bool stays_on(uint32_t id) const;
    /* How many graphs deep it is. */
    virtual int depth() const;

    /* For the kinds that have CloneOperationParam and UpdateOperationParam. */
    virtual std::shared_ptr<const void> param() const;
    virtual void update(const void *param);

    /* Called when its operation is destroyed. */
    virtual void destroy_nodes(const api_call &call);

    /* The rank and size of tensor `position`, counting the inputs and then the outputs. */
    void check_extent(size_t position, const atb::TensorDesc &desc) const;

protected:
    virtual Descs infer_outputs(const Descs &in) const = 0;

private:
    std::atomic<uint32_t> stream_id_ = 0;
};

using RunnerPtr = std::shared_ptr<Runner>;

/* ATB's limit on one tensor. */
constexpr uint64_t MOST_BYTES = uint64_t{256} << 30;
/* Ours on nesting, which is recursion. */
constexpr int MOST_DEPTH = 64;

bool is_empty(const atb::TensorDesc &desc);
Descs descs_of(const Tensors &tensors);

template <class T>
atb::SVector<T> to_svector(const std::vector<T> &items)
{
    atb::SVector<T> copy;
    for (const T &item : items)
        copy.push_back(item);
    return copy;
}

/* Each refuses parameters that break a rule of CreateOperation. */
RunnerPtr make_table_runner(const char *kind, const void *param);
RunnerPtr make_event(const void *param);
RunnerPtr make_if_cond(const void *param);

/* The runner of a built-in operation, or one that calls a user's. */
RunnerPtr runner_of(const api_call &call, atb::Operation *operation);

} // namespace aclshim
#endif
