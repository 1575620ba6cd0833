/* GraphOpBuilder: from named tensors to a graph's ids. Compiled once for each string ABI. */
#include <atb/graph_op_builder.h>
#include <map>
#include <set>

#include "atb/graph.h"
#include "atb/life_cycle.h"

namespace aclshim
{

namespace
{

using Names = atb::SVector<std::string>;

class Builder final : public atb::GraphOpBuilder
{
public:
    explicit Builder(const api_call &created) : lifetime_(created, "atb::GraphOpBuilder")
    {
    }

    Status Init(const std::string &opName, const atb::InferShapeFunc &inferShapeFunc,
                const Names &inTensorNames, const Names &outTensorNames) override
    {
        return change(call_from("GraphOpBuilder::Init", __builtin_return_address(0)), [&] {
            graph_.name = opName;
            graph_.inferShapeFunc = inferShapeFunc;
            graph_.inTensorNum = inTensorNames.size();
            graph_.outTensorNum = outTensorNames.size();
            uint32_t id = 0;
            for (const Names *names : {&inTensorNames, &outTensorNames}) {
                for (const std::string &name : *names)
                    tensors_[name] = {id++, nullptr};
            }
        });
    }

    Status Reshape(const std::string &srcTensorName, const atb::ReshapeFunc &reshapeFunc,
                   const std::string &viewTensorName) override
    {
        return change(call_from("GraphOpBuilder::Reshape", __builtin_return_address(0)), [&] {
            check_room({srcTensorName}, {});
            tensors_[viewTensorName] = {tensor(srcTensorName).id, reshapeFunc};
        });
    }

    Status AddOperation(atb::Operation *operation, const Names &inTensorNames,
                        const Names &outTensorNames) override
    {
        return change(call_from("GraphOpBuilder::AddOperation", __builtin_return_address(0)), [&] {
            require(operation != nullptr, PARAM, "operation is null");
            check_room(inTensorNames, outTensorNames);
            atb::Node &node = graph_.nodes.emplace_back();
            node.operation = operation;
            for (const std::string &name : inTensorNames) {
                node.inTensorIds.push_back(tensor(name).id);
                node.inTensorReshapeFuncs.push_back(tensor(name).reshape);
            }
            for (const std::string &name : outTensorNames)
                node.outTensorIds.push_back(tensor(name).id);
        });
    }

    /* The operations go to the graph or are destroyed, so the builder starts afresh. */
    atb::Operation *Build() override
    {
        const api_call call = call_from("GraphOpBuilder::Build", __builtin_return_address(0));
        atb::Operation *graph = nullptr;
        change(call, [&] {
            graph =
                create_graph(call, {graph_.name, graph_.inTensorNum, graph_.outTensorNum,
                                    graph_.internalTensorNum, graph_.nodes, graph_.inferShapeFunc});
        });
        std::set<atb::Operation *> destroyed;
        for (const atb::Node &node : graph_.nodes) {
            if (!graph && destroyed.insert(node.operation).second)
                guarded(call, [&] { destroy_operation(call, node.operation); });
        }
        graph_ = {};
        tensors_.clear();
        return graph;
    }

    void destroy(const api_call &call)
    {
        lifetime_.end(call);
        graph_ = {};
        tensors_.clear();
    }

private:
    struct NamedTensor {
        uint32_t id;
        atb::ReshapeFunc reshape;
    };

    template <class Body>
    Status change(const api_call &call, const Body &body)
    {
        return guarded(call, [&] {
            lifetime_.check(call);
            body();
        });
    }

    void check_room(const Names &inputs, const Names &outputs) const
    {
        std::set<std::string> fresh;
        for (const Names *names : {&inputs, &outputs}) {
            for (const std::string &name : *names) {
                if (tensors_.count(name) == 0)
                    fresh.insert(name);
            }
        }
        require(graph_.internalTensorNum + fresh.size() <= MOST_GRAPH_TENSORS, IN_NUM,
                "a graph has at most {} internal tensors", MOST_GRAPH_TENSORS);
    }

    /* A new name is an internal tensor. */
    const NamedTensor &tensor(const std::string &name)
    {
        const uint32_t id = graph_.inTensorNum + graph_.outTensorNum + graph_.internalTensorNum;
        const auto [entry, is_new] = tensors_.try_emplace(name, NamedTensor{id, nullptr});
        if (is_new)
            graph_.internalTensorNum++;
        return entry->second;
    }

    Lifetime lifetime_;
    atb::GraphParam graph_;
    std::map<std::string, NamedTensor> tensors_;
};

} // namespace

} // namespace aclshim

namespace atb
{

using namespace aclshim;

GraphOpBuilder::GraphOpBuilder() = default;
GraphOpBuilder::~GraphOpBuilder() = default;

Status CreateGraphOpBuilder(GraphOpBuilder **builder)
{
    const api_call call = THIS_CALL;
    return guarded(call, [&] {
        require(builder != nullptr, PARAM, "builder is null");
        *builder = new Builder(call);
    });
}

Status DestroyGraphOpBuilder(GraphOpBuilder *builder)
{
    const api_call call = THIS_CALL;
    return guarded(call, [&] {
        if (auto *own = dynamic_cast<Builder *>(builder)) {
            own->destroy(call);
            retire(builder);
        } else {
            delete builder;
        }
    });
}

} // namespace atb
