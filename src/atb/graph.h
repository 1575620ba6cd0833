#ifndef ACLSHIM_ATB_GRAPH_H
#define ACLSHIM_ATB_GRAPH_H

#include "atb/runner.h"

namespace aclshim
{

constexpr size_t MOST_GRAPH_TENSORS = 256; // of each kind
constexpr size_t MOST_GRAPH_NODES = 1024;

/* A GraphParam without its std::string. */
struct GraphSource {
    std::string_view name;
    uint32_t inputs;
    uint32_t outputs;
    uint32_t internals;
    const std::vector<atb::Node> &nodes;
    const atb::InferShapeFunc &infer_shape;
    bool owns_nodes = true; // Python's are collected
};

/* The graph owns the nodes' operations only if this succeeds. */
atb::Operation *create_graph(const api_call &call, const GraphSource &source);

} // namespace aclshim
#endif
