/* A graph: nodes that run in order over numbered tensors. */
#include "atb/graph.h"

#include <algorithm>
#include <atb/utils.h>

#include "atb/argument.h"
#include "atb/life_cycle.h"
#include "atb/workspace_layout.h"
#include "report/finding.h"

namespace aclshim
{

namespace
{

using atb::Utils;

struct Node {
    atb::Operation *operation;
    RunnerPtr runner;
    const char *title; // "node 2 (LinearOperation)"
    std::vector<uint32_t> inputs;
    std::vector<uint32_t> outputs;
    std::vector<atb::ReshapeFunc> reshapes;
    std::vector<atb::Chunk> chunks;
};

/* Names the node in whatever `body` refuses. */
template <class Body>
auto within(const char *title, const Body &body)
{
    try {
        return body();
    } catch (...) {
        const Refusal refusal = current_refusal();
        fail(refusal.status, "{}: {}", {title, refusal.sentence.text()});
    }
}

atb::Dims reshaped(const Node &node, size_t input, const atb::Dims &shape)
{
    if (input >= node.reshapes.size() || !node.reshapes[input])
        return shape;
    atb::Dims result = shape;
    try {
        node.reshapes[input](shape, result);
    } catch (...) {
        fail(atb::ERROR_GRAPH_NODE_RESHAPE_FUNC_FAIL, "in the reshape function of input {}, {}",
             {input, current_refusal().sentence.text()});
    }
    return result;
}

Descs infer_node(const Node &node, const Descs &in)
{
    Descs out = node.runner->infer(in);
    require(out.size() == node.outputs.size(), GRAPH, "it gives {} outputs, but has {} ids",
            out.size(), node.outputs.size());
    return out;
}

void *advance(void *address, uint64_t bytes)
{
    return address ? static_cast<char *>(address) + bytes : nullptr;
}

/* Where a node finds one of its tensors. */
struct Place {
    uint32_t id;
    uint64_t offset;
};

struct PreparedNode {
    const char *title;
    std::unique_ptr<Step> step;
    std::vector<Place> places; // inputs, then outputs
};

class GraphStep final : public Step
{
public:
    size_t given = 0; // how many tensors are the caller's
    std::vector<PreparedNode> nodes;
    std::vector<Lease> leases; // the internal tensors, then each node's own workspace

    void check(const Launch &launch) const override
    {
        for (const PreparedNode &node : nodes)
            within(node.title, [&] { node.step->check(launch); });
    }

    void run(const Launch &launch, const Address *tensors, uint8_t *workspace) override
    {
        const Lease *scratch = leases.data() + (leases.size() - nodes.size());
        for (PreparedNode &node : nodes) {
            addresses_.clear();
            for (const Place &place : node.places) {
                const Address base =
                    place.id < given
                        ? tensors[place.id]
                        : Address{advance(workspace, leases[place.id - given].offset), nullptr};
                addresses_.push_back(
                    {advance(base.device, place.offset), advance(base.host, place.offset)});
            }
            uint8_t *slice = scratch->bytes > 0 ? workspace + scratch->offset : nullptr;
            within(node.title, [&] { node.step->run(launch, addresses_.data(), slice); });
            scratch++;
        }
    }

private:
    std::vector<Address> addresses_;
};

/* One Setup of a graph, which follows the tensors' descriptors from node to node. */
class GraphSetup
{
public:
    GraphSetup(const Request &request, const char *name, size_t internals)
        : request_(request), path_(request.is_node() ? request.label : name), tensors_(request.in)
    {
        tensors_.insert(tensors_.end(), request.out.begin(), request.out.end());
        step_->given = tensors_.size();
        step_->leases.resize(internals);
        tensors_.resize(tensors_.size() + internals);
    }

    void add(const Node &node)
    {
        const char *label = intern(Sentence("{}, {}", {path_, node.title}).text());
        Request inner = {request_.call, label, {}, {}, request_.context};
        PreparedNode prepared = {node.title, nullptr, {}};
        require(node.chunks.empty() || node.chunks.size() == node.inputs.size(), PARAM,
                "it has {} inputs, but {} chunks", node.inputs.size(), node.chunks.size());
        for (size_t i = 0; i < node.inputs.size(); i++)
            prepared.places.push_back(add_input(node, i, inner));
        const Descs inferred = infer_node(node, descs_of(inner.in));
        for (size_t i = 0; i < node.outputs.size(); i++)
            prepared.places.push_back(add_output(node, i, inferred[i], inner));
        prepared.step = node.runner->prepare(inner);

        const size_t position = step_->nodes.size();
        step_->leases.push_back({prepared.step->workspace_size, position, position});
        step_->nodes.push_back(std::move(prepared));
    }

    /* Nodes on different streams may run at the same time, so then no bytes are used twice. */
    std::unique_ptr<Step> finish(bool has_one_stream)
    {
        if (!has_one_stream) {
            for (Lease &lease : step_->leases)
                lease = {lease.bytes, 0, step_->nodes.size()};
        }
        step_->workspace_size = lay_out(step_->leases);
        return std::move(step_);
    }

private:
    Place add_input(const Node &node, size_t input, Request &inner)
    {
        const uint32_t id = node.inputs[input];
        const atb::Tensor &whole = tensors_[id];
        atb::Tensor seen = whole;
        seen.desc.shape = reshaped(node, input, whole.desc.shape);
        if (Utils::GetTensorNumel(seen) > Utils::GetTensorNumel(whole))
            warn_of_growth(inner, input, whole, seen);

        atb::Chunk chunk;
        if (!node.chunks.empty() && !is_empty(whole.desc)) {
            chunk = node.chunks[input];
            require(chunk.chunkNum > 0 && whole.desc.shape.dims[0] % chunk.chunkNum == 0, PARAM,
                    "input {} is {}, which does not divide into {} chunks", input,
                    Shape(whole.desc.shape), chunk.chunkNum);
            require(chunk.chunkIndex < chunk.chunkNum, PARAM, "input {} has no chunk {} of {}",
                    input, chunk.chunkIndex, chunk.chunkNum);
            seen.desc.shape.dims[0] /= chunk.chunkNum;
        }
        seen.dataSize = Utils::GetTensorSize(seen);
        const uint64_t offset = chunk.chunkIndex * seen.dataSize;
        seen.deviceData = advance(seen.deviceData, offset);
        seen.hostData = advance(seen.hostData, offset);
        inner.in.push_back(seen);
        if (id >= step_->given)
            step_->leases[id - step_->given].last_node = step_->nodes.size();
        return {id, offset};
    }

    /* The caller's tensors keep the caller's descriptors. */
    Place add_output(const Node &node, size_t output, const atb::TensorDesc &desc, Request &inner)
    {
        const uint32_t id = node.outputs[output];
        atb::Tensor &tensor = tensors_[id];
        if (id >= step_->given) {
            if (!is_empty(desc))
                node.runner->check_extent(node.inputs.size() + output, desc);
            tensor = {desc, nullptr, nullptr, Utils::GetTensorSize(desc)};
            Lease &lease = step_->leases[id - step_->given];
            if (lease.bytes == 0)
                lease.first_node = step_->nodes.size();
            lease.last_node = step_->nodes.size();
            lease.bytes = std::max(lease.bytes, tensor.dataSize);
        }
        inner.out.push_back(tensor);
        return {id, 0};
    }

    static void warn_of_growth(const Request &inner, size_t input, const atb::Tensor &whole,
                               const atb::Tensor &seen)
    {
        finding found = {};
        found.kind = FINDING_OUT_OF_BOUNDS;
        found.severity = SEVERITY_WARNING;
        found.call = inner.call;
        found.label = inner.label;
        found.fix = "make the reshape function keep the number of elements";
        const Sentence sentence("the reshape function of input {} turns {} into the larger {}",
                                {input, Shape(whole.desc.shape), Shape(seen.desc.shape)});
        report_finding(&found, "%s", sentence.text());
    }

    const Request &request_;
    const char *path_;
    Tensors tensors_;
    std::unique_ptr<GraphStep> step_ = std::make_unique<GraphStep>();
};

class Graph final : public Runner
{
public:
    Graph(const GraphSource &source, std::vector<Node> nodes)
        : Runner("Graph", source.name.empty() ? "GraphOperation" : source.name),
          inputs_(source.inputs), outputs_(source.outputs), internals_(source.internals),
          nodes_(std::move(nodes)), infer_shape_(source.infer_shape), owns_nodes_(source.owns_nodes)
    {
        for (const Node &node : nodes_)
            depth_ = std::max(depth_, node.runner->depth() + 1);
        require(depth_ <= MOST_DEPTH, GRAPH, "graphs nest more than {} deep", MOST_DEPTH);
    }

    size_t input_count() const override
    {
        return inputs_;
    }

    size_t output_count() const override
    {
        return outputs_;
    }

    bool may_be_empty(size_t input) const override
    {
        for (const Node &node : nodes_) {
            for (size_t i = 0; i < node.inputs.size(); i++) {
                if (node.inputs[i] == input && !node.runner->may_be_empty(i))
                    return false;
            }
        }
        return true;
    }

    void begin_setup() override
    {
        for (const Node &node : nodes_)
            node.runner->begin_setup();
    }

    std::unique_ptr<Step> prepare(const Request &request) override
    {
        GraphSetup setup(request, name, internals_);
        for (const Node &node : nodes_)
            within(node.title, [&] { setup.add(node); });
        return setup.finish(stays_on(stream_id()));
    }

    void set_stream_id(uint32_t id) override
    {
        Runner::set_stream_id(id);
        for (const Node &node : nodes_) {
            if (node.runner->stream_id() == 0)
                node.runner->set_stream_id(id);
        }
    }

    bool stays_on(uint32_t id) const override
    {
        return std::all_of(nodes_.begin(), nodes_.end(),
                           [&](const Node &node) { return node.runner->stays_on(id); });
    }

    int depth() const override
    {
        return depth_;
    }

    /* One operation may serve several nodes. */
    void destroy_nodes(const api_call &call) override
    {
        if (!owns_nodes_)
            return;
        for (auto node = nodes_.begin(); node != nodes_.end(); ++node) {
            const auto is_same = [&](const Node &other) {
                return other.operation == node->operation;
            };
            if (std::none_of(nodes_.begin(), node, is_same))
                guarded(call, [&] { destroy_operation(call, node->operation); });
        }
        nodes_.clear();
    }

private:
    Descs infer_outputs(const Descs &in) const override
    {
        return infer_shape_ ? infer_by_function(in) : infer_by_nodes(in);
    }

    Descs infer_by_function(const Descs &in) const
    {
        constexpr Status FUNC_FAIL = atb::ERROR_GRAPH_INFERSHAPE_FUNC_FAIL;
        auto out = to_svector(Descs(outputs_, atb::TensorDesc{}));
        Status status = atb::NO_ERROR;
        try {
            status = infer_shape_(to_svector(in), out);
        } catch (...) {
            fail(FUNC_FAIL, "in inferShapeFunc, {}", {current_refusal().sentence.text()});
        }
        require(status == atb::NO_ERROR, status, "inferShapeFunc returned {}", status);
        require(out.size() == outputs_, FUNC_FAIL, "inferShapeFunc gave {} outputs, not {}",
                out.size(), outputs_);
        for (size_t i = 0; i < outputs_; i++)
            require(out[i].shape.dimNum > 0 && out[i].dtype != ACL_DT_UNDEFINED &&
                        out[i].format != ACL_FORMAT_UNDEFINED,
                    FUNC_FAIL, "inferShapeFunc left output {} without a shape, dtype or format", i);
        return {out.begin(), out.end()};
    }

    Descs infer_by_nodes(const Descs &in) const
    {
        Descs descs = in;
        descs.resize(inputs_ + outputs_ + internals_);
        for (const Node &node : nodes_) {
            within(node.title, [&] {
                Descs seen;
                for (size_t i = 0; i < node.inputs.size(); i++) {
                    seen.push_back(descs[node.inputs[i]]);
                    seen[i].shape = reshaped(node, i, seen[i].shape);
                }
                const Descs inferred = infer_node(node, seen);
                for (size_t i = 0; i < inferred.size(); i++) {
                    if (node.outputs[i] >= inputs_)
                        descs[node.outputs[i]] = inferred[i];
                }
            });
        }
        return {descs.begin() + inputs_, descs.begin() + inputs_ + outputs_};
    }

    uint32_t inputs_;
    uint32_t outputs_;
    uint32_t internals_;
    std::vector<Node> nodes_;
    atb::InferShapeFunc infer_shape_;
    bool owns_nodes_;
    int depth_ = 1;
};

void check_limits(const GraphSource &source)
{
    constexpr std::string_view NAME_CHARACTERS =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    require(source.name.size() <= 128, GRAPH, "the name has {} characters, but the limit is 128",
            source.name.size());
    require(source.name.find_first_not_of(NAME_CHARACTERS) == std::string_view::npos, GRAPH,
            "the name may hold only letters, digits and _");
    require(std::max({source.inputs, source.outputs, source.internals}) <= MOST_GRAPH_TENSORS,
            GRAPH,
            "there are {} inputs, {} outputs and {} internal tensors, but at most {} of each",
            source.inputs, source.outputs, source.internals, MOST_GRAPH_TENSORS);
    require(source.nodes.size() <= MOST_GRAPH_NODES, GRAPH,
            "there are {} nodes, but the limit is {}", source.nodes.size(), MOST_GRAPH_NODES);
}

Node read_node(const api_call &call, const atb::Node &node, size_t position)
{
    require(node.operation != nullptr, GRAPH, "node {} has no operation", position);
    RunnerPtr runner = runner_of(call, node.operation);
    const char *title = intern(Sentence("node {} ({})", {position, runner->name}).text());
    require(node.inTensorIds.size() == runner->input_count() &&
                node.outTensorIds.size() == runner->output_count(),
            GRAPH, "{} has {} input and {} output ids, but takes {} and {}", title,
            node.inTensorIds.size(), node.outTensorIds.size(), runner->input_count(),
            runner->output_count());
    return {node.operation,
            std::move(runner),
            title,
            {node.inTensorIds.begin(), node.inTensorIds.end()},
            {node.outTensorIds.begin(), node.outTensorIds.end()},
            {node.inTensorReshapeFuncs.begin(), node.inTensorReshapeFuncs.end()},
            {node.inTensorChunks.begin(), node.inTensorChunks.end()}};
}

void check_flow(const GraphSource &source, const std::vector<Node> &nodes)
{
    std::vector<bool> is_written(source.inputs, true);
    is_written.resize(source.inputs + source.outputs + source.internals);
    for (const Node &node : nodes) {
        for (const auto *ids : {&node.inputs, &node.outputs}) {
            for (const uint32_t id : *ids)
                require(id < is_written.size(), GRAPH, "{} uses tensor {}, but there are only {}",
                        node.title, id, is_written.size());
        }
        for (const uint32_t id : node.inputs)
            require(is_written[id], GRAPH, "{} reads tensor {} before any node has written it",
                    node.title, id);
        for (const uint32_t id : node.outputs)
            is_written[id] = true;
    }
    for (size_t id = 0; id < is_written.size(); id++)
        require(is_written[id], GRAPH, "no node writes tensor {}", id);
}

} // namespace

atb::Operation *create_graph(const api_call &call, const GraphSource &source)
{
    check_limits(source);
    std::vector<Node> nodes;
    for (const atb::Node &node : source.nodes)
        nodes.push_back(read_node(call, node, nodes.size()));
    check_flow(source, nodes);
    atb::Operation *graph = publish(call, std::make_shared<Graph>(source, std::move(nodes)));
    for (const atb::Node &node : source.nodes) {
        if (LifeCycle *life = life_cycle_of(node.operation); life && source.owns_nodes)
            life->hand_over();
    }
    return graph;
}

} // namespace aclshim
