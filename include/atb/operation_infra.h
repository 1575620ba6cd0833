/* A base for user operations that want a stream id. */
#ifndef ATB_OPERATION_INFRA_H
#define ATB_OPERATION_INFRA_H

#include <memory>

#include "atb/context.h"
#include "atb/operation.h"

namespace atb
{

class OperationImpl;

class OperationInfra : public Operation
{
public:
    OperationInfra();
    OperationInfra(const OperationInfra &other);
    OperationInfra &operator=(const OperationInfra &other);
    ~OperationInfra() override;

    void SetExecuteStreamId(uint32_t streamId);
    uint32_t GetExecuteStreamId() const;
    /* Null for a null context, or one that has no such stream. */
    aclrtStream GetExecuteStream(Context *context);

private:
    std::unique_ptr<OperationImpl> impl_;
};

} // namespace atb
#endif
