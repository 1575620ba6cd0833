/* Builds a graph from named tensors, in place of GraphParam's ids. */
#ifndef ATB_GRAPH_OP_BUILDER_H
#define ATB_GRAPH_OP_BUILDER_H

#include <memory>
#include <string>

#include "atb/operation.h"

namespace atb
{

class GraphOpBuilder
{
public:
    GraphOpBuilder();
    virtual ~GraphOpBuilder();

    virtual Status Init(const std::string &opName, const InferShapeFunc &inferShapeFunc,
                        const SVector<std::string> &inTensorNames,
                        const SVector<std::string> &outTensorNames) = 0;
    /* A second name for a tensor, under which nodes see it reshaped. */
    virtual Status Reshape(const std::string &srcTensorName, const ReshapeFunc &reshapeFunc,
                           const std::string &viewTensorName) = 0;
    virtual Status AddOperation(Operation *operation, const SVector<std::string> &inTensorNames,
                                const SVector<std::string> &outTensorNames) = 0;
    /* The graph, which owns the added operations; or null, after destroying them. */
    virtual Operation *Build() = 0;

    template <class OpParam>
    Status AddOperation(const OpParam &opParam, const SVector<std::string> &inTensorNames,
                        const SVector<std::string> &outTensorNames)
    {
        Operation *operation = nullptr;
        Status status = CreateOperation(opParam, &operation);
        if (status != NO_ERROR)
            return status;
        status = AddOperation(operation, inTensorNames, outTensorNames);
        if (status != NO_ERROR)
            DestroyOperation(operation);
        return status;
    }
};

Status CreateGraphOpBuilder(GraphOpBuilder **builder);
Status DestroyGraphOpBuilder(GraphOpBuilder *builder);

} // namespace atb
#endif
