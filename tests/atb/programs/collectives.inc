/* Collectives, with a thread for each rank. test_collectives.py has each operation's numbers. */
#include <atb/comm.h>
#include <fstream>
#include <hccl/hccl.h>
#include <thread>

#include "scenario.h"

template <class Body>
void on_ranks(int size, const Body &body)
{
    std::vector<std::thread> threads;
    threads.reserve(size);
    for (int rank = 0; rank < size; rank++) {
        threads.emplace_back([&body, rank] {
            Device own(rank);
            body(own, rank);
        });
    }
    for (std::thread &thread : threads)
        thread.join();
}

template <class Param>
Param member(int rank, int size)
{
    Param param;
    param.rank = rank;
    param.rankSize = size;
    return param;
}

/* What an AllReduce makes of this rank's number. */
inline float reduced(Device &own, const infer::AllReduceParam &param, float value)
{
    Operation *operation = create(param);
    const Tensor x = own.floats({1}, {value});
    OK(own.run(operation, {{x}, {x}}));
    OK(DestroyOperation(operation));
    return own.read(x)[0];
}

SCENARIO(communicators)
{
    REFUSED(Comm::CreateHcclComm(0, 0, 5, nullptr), nullptr, "ACLSHIM_DEVICES");
    REFUSED(Comm::DestoryHcclComm(nullptr), ERROR_INVALID_PARAM, "comm is null");
    const std::string table = std::getenv("ACLSHIM_REPORT") + std::string(".json");
    std::ofstream(table) << R"({"status": "completed", "version": "1.0", "server_count": "1",
        "server_list": [{"server_id": "here", "device": [{"device_id": "0", "rank_id": "0"},
        {"device_id": "1", "rank_id": "1"}, {"device_id": "2", "rank_id": "2"}]}]})";
    on_ranks(3, [&](Device &own, int rank) {
        const auto value = static_cast<float>(1 << rank);
        const auto through = [&](void *made, const char *name, float expected) {
            char known[128] = "";
            OK(HcclGetCommName(made, known));
            EXPECT(*name && std::strcmp(name, known) == 0);
            infer::AllReduceParam param;
            param.hcclComm = made;
            EXPECT(reduced(own, param, value) == expected);
            OK(Comm::DestoryHcclComm(made));
        };
        char name[128] = "";
        through(Comm::CreateHcclComm(rank, 2, 3, name), name, 7);
        through(Comm::CreateHcclCommByRankTableFile(rank, 3, table.c_str(), name), name, 7);
        std::vector<uint32_t> part = rank == 1 ? std::vector{1U} : std::vector{0U, 2U};
        through(Comm::CreateHcclCrossMulitComm(table.c_str(), rank / 2, part, rank % 2, 1, name),
                name, rank == 1 ? 2 : 5);

        auto param = member<infer::AllReduceParam>(rank, 0);
        param.rankTableFile = table;
        param.allReduceType = "prod";
        EXPECT(reduced(own, param, value) == 8);
    });
}

SCENARIO(captured_collectives_in_a_graph)
{
    on_ranks(2, [](Device &own, int rank) {
        Operation *graph =
            create(GraphParam{"Doubled",
                              1,
                              1,
                              1,
                              {Node{times(2), {0}, {2}},
                               Node{create(member<infer::AllReduceParam>(rank, 2)), {2}, {1}}}});
        const Tensor x = own.floats({1}, {static_cast<float>(rank + 1)});
        const VariantPack pack = {{x}, {x}};
        uint64_t size = 0;
        OK(graph->Setup(pack, size, own.context));
        uint8_t *workspace = own.allocate(size);
        aclmdlRI model = nullptr;
        OK(aclmdlRICaptureBegin(own.stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
        OK(graph->Execute(pack, workspace, size, own.context));
        OK(aclmdlRICaptureEnd(own.stream, &model));
        OK(DestroyOperation(graph));
        for (const float expected : {6.0F, 24.0F}) {
            OK(aclmdlRIExecuteAsync(model, own.stream));
            EXPECT(own.read(x) == Floats{expected});
        }
        OK(aclmdlRIDestroy(model));
    });
}

SCENARIO(counts_are_read_at_each_execute)
{
    on_ranks(2, [](Device &own, int rank) {
        auto param = member<infer::AllToAllVV2Param>(rank, 2);
        param.commDomain = "a name too long to lie inside a std::string";
        Operation *operation = create(member<infer::AllToAllVV2Param>(0, 1));
        OK(UpdateOperationParam(operation, param));
        infer::AllToAllVV2Param copy;
        OK(CloneOperationParam(operation, copy));
        EXPECT(copy == param);

        std::vector<int64_t> lists[] = {{1, 1}, {0, 1}, {1, 1}, {0, 1}};
        const auto first = static_cast<float>(10 * rank);
        VariantPack pack = {{own.floats({2}, {first, first + 1})}, {own.floats({1, 2})}};
        for (std::vector<int64_t> &list : lists) {
            Tensor tensor = own.typed(ACL_INT64, {2}, list);
            tensor.hostData = list.data();
            pack.inTensors.push_back(tensor);
        }
        pack.inTensors.push_back(own.typed<int8_t>(ACL_INT8, {2}, {}));
        OK(own.run(operation, pack));
        EXPECT(own.read(pack.outTensors[0]) == (rank == 0 ? Floats{0, 10} : Floats{1, 11}));
        std::swap(lists[1][0], lists[1][1]);
        OK(operation->Execute(pack, nullptr, 0, own.context));
        EXPECT(own.read(pack.outTensors[0]) == (rank == 0 ? Floats{1, 11} : Floats{0, 10}));
        OK(DestroyOperation(operation));
    });
}

/* Rank r has x = r + 1. With innerDimIsAg, ranks 0 and 1 gather, and ranks 0 and 2 sum. */
SCENARIO(linear_parallel_on_a_grid)
{
    on_ranks(4, [](Device &own, int rank) {
        const Floats weights = {1, 3, 10, 30};
        const Floats expected[] = {
            {1 * 1 + 2 * 3, 3 * 1 + 4 * 3, 1 * 10 + 2 * 30, 3 * 10 + 4 * 30},
            {1 * 1 + 3 * 10, 1 * 3 + 3 * 30, 2 * 1 + 4 * 10, 2 * 3 + 4 * 30}};
        for (const uint8_t inner : {0, 1}) {
            auto param = member<infer::LinearParallelParam>(rank, 4);
            param.backend = "lcoc";
            param.commMode = infer::COMM_MULTI_THREAD;
            param.type = infer::LinearParallelParam::ALL_GATHER_LINEAR_REDUCE_SCATTER;
            param.twoDimTPInfo = {2, 2, inner};
            Operation *operation = create(param);
            const auto half = [&](float value) {
                return own.typed(ACL_FLOAT16, {1, 1}, Floats{value});
            };
            const Tensor y = half(0);
            OK(own.run(operation,
                       {{half(static_cast<float>(rank + 1)), half(weights[rank])}, {y}}));
            EXPECT(aclFloat16ToFloat(own.read<aclFloat16>(y)[0]) == expected[inner][rank]);
            OK(DestroyOperation(operation));
        }
    });
}

SCENARIO(mistake_ranks_disagree)
{
    on_ranks(2, [](Device &own, int rank) {
        Operation *operation = create(member<infer::AllReduceParam>(rank, 2));
        const Tensor x = own.floats({2 + rank}, Floats(2 + rank, 1));
        OK(own.run(operation, {{x}, {x}}));
        EXPECT(aclrtSynchronizeStream(own.stream) == 507048);
        OK(DestroyOperation(operation));
    });
}
