/* What aclshim.atb calls through cffi, which reads this file. ATB's plain structs, and an
 * aclshimAtbCreateNAME for each operation, come from the tables. */
#ifndef ACLSHIM_ATB_PYTHON_BRIDGE_H
#define ACLSHIM_ATB_PYTHON_BRIDGE_H

#ifdef __cplusplus
#include <atb/operation.h>

using atb::Chunk, atb::Context, atb::Dims, atb::Operation, atb::Status, atb::Tensor,
    atb::TensorDesc;

extern "C" {
#endif

enum {
    ACLSHIM_ATB_MAX_TENSORS = 256 /* of each kind */
};

/* Zero for success. Anything else means that the Python function raised. */
typedef int32_t (*aclshimAtbReshape)(const Dims *from, Dims *to);

typedef struct aclshimAtbInput {
    uint32_t id;
    Chunk chunk;
    aclshimAtbReshape reshape;
} aclshimAtbInput;

typedef struct aclshimAtbNode {
    Operation *operation;
    const aclshimAtbInput *inputs;
    const uint32_t *outputs;
    uint32_t inputCount;
    uint32_t outputCount;
} aclshimAtbNode;

/* ATB's own functions. With no wrapper between, a call is blamed on its Python line. */
extern Status (*const aclshimAtbCreateContext)(Context **context);
extern Status (*const aclshimAtbDestroyContext)(Context *context);
extern Status (*const aclshimAtbDestroyOperation)(Operation *operation);
extern uint32_t (*const aclshimAtbGetStreamId)(Operation *operation);
extern Status (*const aclshimAtbSetStreamId)(Operation *operation, uint32_t id);

/* `counts` has the inputs, outputs and internal tensors. The graph owns no operation. */
Status aclshimAtbCreateGraph(const char *name, const uint32_t *counts, const aclshimAtbNode *nodes,
                             uint32_t nodeCount, Operation **operation);

/* Returns the name. `counts` gets the inputs and the outputs. */
const char *aclshimAtbDescribe(const Operation *operation, uint32_t *counts);

/* `out` has room for every output. */
Status aclshimAtbInferShape(const Operation *operation, const TensorDesc *in, uint32_t inCount,
                            TensorDesc *out);

/* In these two, `tensors` holds the inputs and then the outputs. */
Status aclshimAtbSetup(Operation *operation, const Tensor *tensors, uint32_t inCount,
                       uint32_t outCount, uint64_t *workspaceSize, Context *context);
Status aclshimAtbExecute(Operation *operation, const Tensor *tensors, uint32_t inCount,
                         uint32_t outCount, void *workspace, uint64_t workspaceSize,
                         Context *context);

Status aclshimAtbSetStreams(Context *context, const aclrtStream *streams, uint32_t count);

#ifdef __cplusplus
}
#endif
#endif
