/* What each operation computes. */
#include "world.h"

#include <math.h>

static char *in[MOST_RANKS], *out[MOST_RANKS];

/* Both hold `count` elements for each rank, and `out` starts as zeroes. */
static void fresh_buffers(HcclDataType type, size_t count)
{
    EACH_RANK (r) {
        if (in[r]) {
            OK(aclrtFree(in[r]));
            OK(aclrtFree(out[r]));
        }
        in[r] = samples_of(r, type, count * (size_t)ranks);
        out[r] = device_bytes(count * (size_t)ranks * width_of(type), 0);
    }
}

static void check_reductions(HcclDataType type, HcclReduceOp op, size_t count)
{
    const int root = ranks - 1;
    fresh_buffers(type, count);
    EACH_RANK (r)
        OK(HcclReduce(in[r], out[r], count, type, op, root, comms[r], streams[r]));
    finish_all();
    EACH_RANK (r)
        HOLDS(out[r], type, 0, count, r == root ? folded(op, i) : 0);

    EACH_RANK (r)
        OK(HcclReduceScatter(in[r], out[r], count, type, op, comms[r], streams[r]));
    finish_all();
    EACH_RANK (r)
        HOLDS(out[r], type, 0, count, folded(op, r * count + i));

    EACH_RANK (r) {
        OK(HcclAllReduce(in[r], out[r], count, type, op, comms[r], streams[r]));
        OK(HcclAllReduce(in[r], in[r], count, type, op, comms[r], streams[r]));
    }
    finish_all();
    EACH_RANK (r) {
        HOLDS(out[r], type, 0, count, folded(op, i));
        HOLDS(in[r], type, 0, count, folded(op, i));
    }
}

static void check_moves(HcclDataType type, size_t count)
{
    const int root = ranks / 2;
    fresh_buffers(type, count);
    EACH_RANK (r)
        OK(HcclAllGather(in[r], out[r], count, type, comms[r], streams[r]));
    finish_all();
    EACH_RANK (r)
        HOLDS(out[r], type, 0, count * ranks, sample(i / count, i % count));

    EACH_RANK (r)
        OK(HcclAlltoAll(in[r], count, type, out[r], count, type, comms[r], streams[r]));
    finish_all();
    EACH_RANK (r)
        HOLDS(out[r], type, 0, count * ranks, sample(i / count, r * count + i % count));

    EACH_RANK (r) {
        OK(HcclScatter(r == root ? in[r] : NULL, out[r], count, type, root, comms[r], streams[r]));
        OK(HcclBarrier(comms[r], streams[r]));
        OK(HcclBroadcast(in[r], count, type, root, comms[r], streams[r]));
    }
    finish_all();
    EACH_RANK (r) {
        HOLDS(out[r], type, 0, count, sample(root, r * count + i));
        HOLDS(in[r], type, 0, count, sample(root, i));
    }
}

SCENARIO(every_dtype_and_op)
{
    make_world(3);
    for (HcclDataType type = 0; type <= HCCL_DATA_TYPE_BFP16; type++) {
        check_moves(type, 5);
        for (HcclReduceOp op = SUM; op <= HCCL_REDUCE_MIN; op++) {
            const bool has_no_product =
                type == HCCL_DATA_TYPE_INT16 || type == HCCL_DATA_TYPE_BFP16;
            const bool is_reducible = type <= HCCL_DATA_TYPE_INT64 || type == HCCL_DATA_TYPE_BFP16;
            if (is_reducible && !(op == HCCL_REDUCE_PROD && has_no_product))
                check_reductions(type, op, 37);
            else
                EXPECT(HCCL_E_NOT_SUPPORT,
                       HcclAllReduce(in[0], out[0], 1, type, op, comms[0], streams[0]));
        }
    }
}

/* Around the size that rides with a header, and past one piece of a fold. */
SCENARIO(long_messages)
{
    make_world(3);
    const size_t counts[] = {2048, 2049, 6145, 400001};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        check_reductions(F32, SUM, counts[i]);
        check_moves(F32, counts[i] % 330000);
    }
}

SCENARIO(one_rank)
{
    make_world(1);
    check_reductions(HCCL_DATA_TYPE_FP16, SUM, 5000);
    check_moves(F32, 3);
}

SCENARIO(sixteen_ranks)
{
    make_world(16);
    check_reductions(HCCL_DATA_TYPE_INT32, SUM, 2100);
}

SCENARIO(folds_go_in_rank_order_and_keep_a_nan)
{
    make_world(3);
    const float values[][2] = {{1e8F, 1}, {-1e8F, NAN}, {1, 2}};
    EACH_RANK (r) {
        upload(in[r] = device_bytes(8, -1), values[r], 8);
        OK(HcclAllReduce(in[r], in[r], 1, F32, SUM, comms[r], streams[r]));
        OK(HcclAllReduce(in[r] + 4, in[r] + 4, 1, F32, HCCL_REDUCE_MAX, comms[r], streams[r]));
    }
    finish_all();
    EACH_RANK (r) {
        float result[2];
        download(result, in[r], 8);
        CHECK(result[0] == 1 && isnan(result[1]));
    }
}

SCENARIO(gathers_and_scatters_in_place)
{
    const size_t count = 70000;
    make_world(2);
    for (size_t step = 0; step <= count; step += count) {
        fresh_buffers(F32, count);
        EACH_RANK (r)
            OK(HcclAllGather(in[r] + r * step * 4, in[r], count, F32, comms[r], streams[r]));
        finish_all();
        EACH_RANK (r)
            HOLDS(in[r], F32, 0, 2 * count, sample(i / count, i / count * step + i % count));
        fresh_buffers(F32, count);
        EACH_RANK (r)
            OK(HcclReduceScatter(in[r], in[r] + r * step * 4, count, F32, SUM, comms[r],
                                 streams[r]));
        finish_all();
        EACH_RANK (r)
            HOLDS(in[r], F32, r * step, count, folded(SUM, r * count + i));
    }
}

SCENARIO(uneven_shares)
{
    const uint64_t counts[] = {3000, 0, 7};
    const uint64_t places[] = {10, 0, 1};
    make_world(3);
    fresh_buffers(F32, 3000);
    EACH_RANK (r)
        OK(HcclAllGatherV(in[r], counts[r], out[r], counts, places, F32, comms[r], streams[r]));
    finish_all();
    EACH_RANK (r)
        HOLDS(out[r], F32, 0, 3011,
              i >= 10 && i < 3010 ? sample(0, i - 10)
              : i >= 1 && i < 8   ? sample(2, i - 1)
                                  : 0);
    EACH_RANK (r)
        OK(HcclReduceScatterV(in[r], counts, places, out[r], counts[r], F32, SUM, comms[r],
                              streams[r]));
    finish_all();
    EACH_RANK (r)
        HOLDS(out[r], F32, 0, counts[r], folded(SUM, places[r] + i));
}

SCENARIO(uneven_all_to_all)
{
    const uint64_t matrix[3][3] = {{1, 2500, 0}, {0, 0, 0}, {4, 5, 6}};
    const uint64_t apart[] = {0, 3000, 6000};
    make_world(3);
    fresh_buffers(F32, 3000);
    EACH_RANK (r) {
        const uint64_t column[] = {matrix[0][r], matrix[1][r], matrix[2][r]};
        OK(HcclAlltoAllV(r == 1 ? NULL : in[r], matrix[r], apart, F32, out[r], column, apart, F32,
                         comms[r], streams[r]));
    }
    finish_all();
    EACH_RANK (r)
        HOLDS(out[r], F32, 0, 9000,
              i % 3000 < matrix[i / 3000][r] ? sample(i / 3000, apart[r] + i % 3000) : 0);
    EACH_RANK (r)
        OK(HcclAlltoAllVC(in[r], matrix, F32, out[r], F32, comms[r], streams[r]));
    finish_all();
    use_rank(1);
    HOLDS(out[1], F32, 0, 2505, i < 2500 ? sample(0, 1 + i) : sample(2, 4 + i - 2500));
}

SCENARIO(a_send_holds_its_stream_until_it_is_received)
{
    make_world(2);
    fresh_buffers(F32, 1);
    use_rank(0);
    OK(HcclSend(in[0], 1, F32, 1, comms[0], streams[0]));
    usleep(20000);
    CHECK(!is_done(streams[0]));
    use_rank(1);
    OK(HcclRecv(out[1], 1, F32, 0, comms[1], streams[1]));
    finish_all();
    HOLDS(out[1], F32, 0, 1, sample(0, i));
}

/* Rank 0's receive can end only after its send has, by way of the others. */
SCENARIO(a_batchs_items_do_not_block_each_other)
{
    const size_t count = 70000;
    make_world(3);
    fresh_buffers(F32, count);
    HcclSendRecvItem items[] = {{HCCL_RECV, out[0], count, F32, 2},
                                {HCCL_SEND, in[0], count, F32, 1}};
    OK(HcclBatchSendRecv(items, 2, comms[0], streams[0]));
    for (int r = 1; r < 3; r++) {
        OK(HcclRecv(out[r], count, F32, r - 1, comms[r], streams[r]));
        OK(HcclSend(out[r], count, F32, (r + 1) % 3, comms[r], streams[r]));
    }
    finish_all();
    EACH_RANK (r)
        HOLDS(out[r], F32, 0, count, sample(0, i));
}

SCENARIO(nested_groups_launch_at_the_outermost_end)
{
    make_world(3);
    fresh_buffers(F32, 4);
    OK(HcclGroupStart());
    EACH_RANK (r) {
        for (int peer = 0; peer < ranks; peer++) {
            OK(HcclGroupStart());
            OK(HcclSend(in[r] + peer * 16L, 4, F32, peer, comms[r], streams[r]));
            OK(HcclGroupEnd());
            OK(HcclRecv(out[r] + peer * 16L, 4, F32, peer, comms[r], streams[r]));
        }
        CHECK(is_done(streams[r]));
    }
    EXPECT(HCCL_E_NOT_SUPPORT, HcclBarrier(comms[0], streams[0]));
    OK(HcclGroupEnd());
    EXPECT(HCCL_E_NOT_SUPPORT, HcclGroupEnd());
    finish_all();
    EACH_RANK (r)
        HOLDS(out[r], F32, 0, 12, sample(i / 4, r * 4L + i % 4));
}

SCENARIO(groups_of_inits_and_of_collectives)
{
    HcclRootInfo root;
    make_streams(2);
    OK(HcclGetRootInfo(&root));
    OK(HcclGroupStart());
    EACH_RANK (r)
        OK(HcclCommInitRootInfo(2, &root, r, &comms[r]));
    OK(HcclGroupEnd());
    fresh_buffers(F32, 4);
    OK(HcclGroupStart());
    EACH_RANK (r) {
        OK(HcclAllReduce(in[r], out[r], 4, F32, SUM, comms[r], streams[r]));
        OK(HcclBroadcast(in[r] + 16, 4, F32, 1, comms[r], streams[r]));
    }
    OK(HcclGroupEnd());
    finish_all();
    EACH_RANK (r) {
        HOLDS(out[r], F32, 0, 4, folded(SUM, i));
        HOLDS(in[r], F32, 4, 4, sample(1, 4 + i));
        OK(HcclCommDestroy(comms[r]));
    }
}

SCENARIO(sub_communicators_may_share_an_id)
{
    uint32_t members[2][2] = {{2, 0}, {3, 1}};
    HcclComm halves[4];
    HcclCommConfig config;
    HcclCommConfigInit(&config);
    make_world(4);
    fresh_buffers(F32, 1);
    for (int round = 0; round < 2; round++) {
        EACH_RANK (r) {
            OK(HcclCreateSubCommConfig(&comms[r], 2, members[r % 2], 7, r < 2, &config,
                                       &halves[r]));
            OK(HcclAllGather(in[r], out[r], 1, F32, halves[r], streams[r]));
            OK(HcclBarrier(comms[r], streams[r]));
        }
        finish_all();
        EACH_RANK (r) {
            char name[128], parent[128];
            uint32_t rank, size;
            HOLDS(out[r], F32, 0, 2, sample(members[r % 2][i], 0));
            OK(HcclGetRankId(halves[r], &rank));
            OK(HcclGetRankSize(halves[r], &size));
            OK(HcclGetCommName(halves[r], name));
            OK(HcclGetCommName(comms[0], parent));
            CHECK(rank == (r < 2) && size == 2);
            CHECK(strstr(name, parent) == name && strcmp(name + strlen(parent), "_sub_7") == 0);
            OK(HcclCommDestroy(halves[r]));
        }
    }
}

SCENARIO(graphs_replay_collectives)
{
    aclmdlRI graphs[2];
    make_world(2);
    fresh_buffers(F32, 3);
    EACH_RANK (r) {
        OK(aclmdlRICaptureBegin(streams[r], ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
        OK(HcclAllReduce(in[r], in[r], 3, F32, SUM, comms[r], streams[r]));
        OK((r ? HcclRecv : HcclSend)(r ? out[r] : in[r], 3, F32, !r, comms[r], streams[r]));
        OK(aclmdlRICaptureEnd(streams[r], &graphs[r]));
    }
    EACH_RANK (r) {
        for (int replay = 0; replay < 3; replay++) {
            OK(aclmdlRIExecuteAsync(graphs[r], streams[r]));
            OK(HcclBarrier(comms[r], streams[r]));
        }
    }
    finish_all();
    HOLDS(out[1], F32, 0, 3, 4 * folded(SUM, i));
}

static HcclRootInfo shared_root;

static void *be_a_rank(void *place)
{
    const int rank = (int)((HcclComm *)place - comms);
    use_rank(rank);
    HcclCommConfig config;
    HcclCommConfigInit(&config);
    snprintf(config.hcclCommName, sizeof config.hcclCommName, "workers");
    OK(HcclCommInitRootInfoConfig(ranks, &shared_root, rank, &config, place));
    char name[128];
    OK(HcclGetCommName(comms[rank], name));
    CHECK(strcmp(name, "workers") == 0);
    for (size_t count = 1; count < 100000; count *= 3) {
        char *data = samples_of(rank, F32, count);
        OK(HcclAllReduce(data, data, count, F32, SUM, comms[rank], streams[rank]));
        OK(aclrtSynchronizeStream(streams[rank]));
        HOLDS(data, F32, 0, count, folded(SUM, i));
    }
    OK(HcclCommDestroy(comms[rank]));
    return NULL;
}

SCENARIO(a_thread_for_each_rank)
{
    pthread_t threads[4];
    make_streams(4);
    OK(HcclGetRootInfo(&shared_root));
    EACH_RANK (r)
        threads[r] = spawn(be_a_rank, &comms[r]);
    EACH_RANK (r)
        OK(pthread_join(threads[r], NULL));
}

SCENARIO(a_communicator_takes_twice_its_buffer_size)
{
    HcclComm sub;
    HcclCommConfig config;
    HcclCommConfigInit(&config);
    uint32_t members[] = {0, 1};
    size_t before, during, after, total;
    make_world(2);
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &before, &total));
    CHECK(total - before == 400 * MIB);
    config.hcclBufferSize = 3;
    OK(HcclCreateSubCommConfig(&comms[1], 2, members, 1, 1, &config, &sub));
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &during, &total));
    OK(HcclCommDestroy(sub));
    OK(aclrtGetMemInfo(ACL_HBM_MEM, &after, &total));
    CHECK(before - during == 6 * MIB && after == before);
    config.hcclBufferSize = total / MIB / 2;
    EXPECT(HCCL_E_OOM, HcclCreateSubCommConfig(&comms[1], 2, members, 1, 1, &config, &sub));
}
