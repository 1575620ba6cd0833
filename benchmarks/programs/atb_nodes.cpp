// Prints the seconds for one tiny operation, and for each such node of a graph, in Execute.
#include <aclshim/atb_helpers.h>
#include <algorithm>
#include <chrono>

namespace
{

constexpr uint32_t NODES = 100;

int print_best(atb::Operation *operation, const atb::VariantPack &pack, atb::Context *context,
               uint32_t nodes)
{
    uint64_t size = 0;
    void *workspace = nullptr;
    CHECK_STATUS(operation->Setup(pack, size, context));
    CHECK_STATUS(aclrtMalloc(&workspace, size + 1, ACL_MEM_MALLOC_HUGE_FIRST));
    double best = 1;
    for (int round = 0; round < 500; round++) {
        const auto start = std::chrono::steady_clock::now();
        for (uint32_t done = 0; done < NODES; done += nodes)
            CHECK_STATUS(
                operation->Execute(pack, static_cast<uint8_t *>(workspace), size, context));
        CHECK_STATUS(aclrtSynchronizeStream(context->GetExecuteStream()));
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        best = std::min(best, taken.count() / NODES);
    }
    std::printf("%g\n", best);
    CHECK_STATUS(aclrtFree(workspace));
    return atb::DestroyOperation(operation);
}

} // namespace

int main()
{
    aclrtStream stream = nullptr;
    atb::Context *context = nullptr;
    CHECK_STATUS(aclrtSetDevice(0));
    CHECK_STATUS(aclrtCreateStream(&stream));
    CHECK_STATUS(atb::CreateContext(&context));
    CHECK_STATUS(context->SetExecuteStream(stream));
    atb::Tensor x;
    atb::Tensor y;
    for (atb::Tensor *tensor : {&x, &y})
        CHECK_STATUS(CreateTensorFromVector(context, stream, std::vector<float>(16), ACL_FLOAT,
                                            ACL_FORMAT_ND, {16}, *tensor));

    atb::infer::ElewiseParam add;
    add.elewiseType = atb::infer::ElewiseParam::ELEWISE_ADD;
    atb::Operation *operation = nullptr;
    CHECK_STATUS(atb::CreateOperation(add, &operation));
    CHECK_STATUS(print_best(operation, {{x, x}, {y}}, context, 1));

    atb::GraphParam chain;
    chain.inTensorNum = 1;
    chain.outTensorNum = 1;
    chain.internalTensorNum = NODES - 1;
    chain.nodes.resize(NODES);
    for (uint32_t i = 0; i < NODES; i++) {
        CHECK_STATUS(atb::CreateOperation(add, &chain.nodes[i].operation));
        chain.nodes[i].inTensorIds = {0, i == 0 ? 0 : i + 1};
        chain.nodes[i].outTensorIds = {i == NODES - 1 ? 1 : i + 2};
    }
    CHECK_STATUS(atb::CreateOperation(chain, &operation));
    return print_best(operation, {{x}, {y}}, context, NODES);
}
