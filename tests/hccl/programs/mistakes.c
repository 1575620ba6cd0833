/* Bad arguments, and ranks that disagree. */
#include "world.h"

#include <signal.h>
#include <sys/wait.h>

static char *data[MOST_RANKS];

static void prepare(int count)
{
    make_world(count);
    EACH_RANK (r)
        data[r] = samples_of(r, F32, 1 << 17);
}

/* Every rank faults with the same words, has its buffer as it was, and fails from then on. */
static void all_fault(const char *words)
{
    EACH_RANK (r) {
        EXPECT(TIMED_OUT, aclrtSynchronizeStream(streams[r]));
        SAYS(words);
        HOLDS(data[r], F32, 0, 64, sample(r, i));
        OK(HcclBarrier(comms[r], streams[r]));
        EXPECT(TIMED_OUT, aclrtSynchronizeStream(streams[r]));
        SAYS("failed earlier");
    }
}

SCENARIO(different_calls, "collective-mismatch")
{
    prepare(3);
    OK(HcclBroadcast(data[1], 4, F32, 0, comms[1], streams[1])); /* the odd one */
    for (int r = 0; r < 3; r += 2)
        OK(HcclAllReduce(data[r], data[r], 4, F32, SUM, comms[r], streams[r])); /* the rest */
    all_fault("ranks 0 and 2 call HcclAllReduce (count 4, float32, sum) at ");
}

SCENARIO(different_counts, "collective-mismatch")
{
    prepare(2);
    EACH_RANK (r)
        OK(HcclAllReduce(data[r], data[r], r ? 100000 : 4, F32, SUM, comms[r], streams[r]));
    all_fault("rank 1 calls HcclAllReduce (count 100000, float32, sum)");
}

SCENARIO(different_dtypes, "collective-mismatch")
{
    prepare(2);
    EACH_RANK (r)
        OK(HcclBroadcast(data[r], 4, r ? HCCL_DATA_TYPE_INT32 : F32, 0, comms[r], streams[r]));
    all_fault("(count 4, int32, root 0)");
}

SCENARIO(different_ops, "collective-mismatch")
{
    prepare(2);
    EACH_RANK (r)
        OK(HcclReduce(data[r], data[r], 4, F32, r ? HCCL_REDUCE_MAX : SUM, 0, comms[r],
                      streams[r]));
    all_fault("(count 4, float32, max, root 0)");
}

SCENARIO(different_roots, "collective-mismatch")
{
    prepare(2);
    EACH_RANK (r)
        OK(HcclBroadcast(data[r], 4, F32, r, comms[r], streams[r]));
    all_fault("rank 1 calls HcclBroadcast (count 4, float32, root 1)");
}

SCENARIO(counts_that_do_not_pair_up, "collective-mismatch")
{
    const uint64_t ones[] = {1, 1, 1}, odd[] = {1, 2, 1}, places[] = {0, 4, 8};
    prepare(3);
    EACH_RANK (r)
        OK(HcclAlltoAllV(data[r] + 1024, ones, places, F32, data[r], r == 2 ? odd : ones, places,
                         F32, comms[r], streams[r]));
    all_fault("rank 1 sends 4 bytes to rank 2, which expects 8");
}

SCENARIO(a_zero_count_on_one_rank, "collective-mismatch")
{
    prepare(2);
    OK(HcclAllReduce(data[1], data[1], 0, F32, SUM, comms[1], streams[1]));
    EACH_RANK (r)
        OK(HcclAllReduce(data[r], data[r], 4, F32, SUM, comms[r], streams[r]));
    all_fault("rank 1 calls HcclAllReduce (count 0, which meets no one)");
}

SCENARIO(zero_counts_that_harm_no_one)
{
    prepare(2);
    OK(HcclAllReduce(NULL, NULL, 0, F32, SUM, NULL, NULL));
    EACH_RANK (r) {
        OK(HcclAllReduce(NULL, NULL, 0, F32, SUM, comms[r], streams[r]));
        OK(HcclAllReduce(data[r], data[r], 4, F32, SUM, comms[r], streams[r]));
    }
    OK(HcclBroadcast(NULL, 0, F32, 0, comms[0], streams[0]));
    EACH_RANK (r)
        OK(HcclBarrier(comms[r], streams[r]));
    finish_all();
}

SCENARIO(a_send_longer_than_its_receive, "collective-mismatch")
{
    prepare(2);
    OK(HcclSend(data[0], 8, F32, 1, comms[0], streams[0]));
    OK(HcclRecv(data[1], 4, F32, 0, comms[1], streams[1]));
    all_fault("rank 1 calls HcclRecv (count 4, float32)");
}

SCENARIO(a_rank_that_has_finished, "collective-mismatch")
{
    prepare(2);
    EACH_RANK (r)
        OK(HcclBarrier(comms[r], streams[r]));
    finish_all();
    OK(HcclBarrier(comms[1], streams[1]));
    OK(HcclCommDestroy(comms[0]));
    EXPECT(TIMED_OUT, aclrtSynchronizeStream(streams[1]));
    SAYS("has finished without making that call (collectives that it made: 1)");
    HcclResult error;
    OK(HcclGetCommAsyncError(comms[1], &error));
    OK(error);
}

SCENARIO(a_rank_that_has_left_a_sub_communicator, "collective-mismatch")
{
    HcclComm subs[2];
    HcclCommConfig config;
    HcclCommConfigInit(&config);
    prepare(2);
    EACH_RANK (r)
        OK(HcclCreateSubCommConfig(&comms[r], 2, (uint32_t[]){0, 1}, 1, r, &config, &subs[r]));
    OK(HcclCommDestroy(subs[0]));
    OK(HcclBarrier(subs[1], streams[1]));
    EXPECT(TIMED_OUT, aclrtSynchronizeStream(streams[1]));
    SAYS("has finished");
    EACH_RANK (r)
        OK(HcclBarrier(comms[r], streams[r]));
    finish_all();
}

SCENARIO(a_rank_that_is_killed, "collective-mismatch")
{
    int channel[2];
    HcclRootInfo root;
    OK(pipe(channel));
    const pid_t child = fork();
    const int rank = child == 0;
    make_streams(2);
    use_rank(rank);
    if (rank == 0)
        OK(HcclGetRootInfo(&root));
    CHECK((rank ? read(channel[0], &root, sizeof root) : write(channel[1], &root, sizeof root)) ==
          sizeof root);
    OK(HcclCommInitRootInfo(2, &root, rank, &comms[rank]));
    OK(HcclBarrier(comms[rank], streams[rank]));
    if (rank == 1)
        pause();
    OK(aclrtSynchronizeStream(streams[0]));
    OK(HcclBarrier(comms[0], streams[0]));
    OK(kill(child, SIGKILL));
    EXPECT(TIMED_OUT, aclrtSynchronizeStream(streams[0]));
    SAYS("has died");
    HcclResult error;
    OK(HcclGetCommAsyncError(comms[0], &error));
    EXPECT(HCCL_E_REMOTE, error);
    CHECK(waitpid(child, NULL, 0) == child);
}

SCENARIO(an_aborted_call_fails_its_peers)
{
    prepare(2);
    OK(HcclAllReduce(data[1], data[1], 100000, F32, SUM, comms[1], streams[1]));
    OK(aclrtStreamAbort(streams[1]));
    use_rank(0);
    OK(HcclAllReduce(data[0], data[0], 100000, F32, SUM, comms[0], streams[0]));
    EXPECT(TIMED_OUT, aclrtSynchronizeStreamWithTimeout(streams[0], 5000));
    SAYS("aborted");
}

SCENARIO(a_short_buffer, "out-of-bounds")
{
    prepare(2);
    char *short_one = device_bytes(512, 0);
    EACH_RANK (r)
        OK(HcclAllGather(data[r], r ? short_one : data[r], 1024, F32, comms[r], streams[r]));
    EXPECT(ACL_ERROR_RT_SYS_DMA, aclrtSynchronizeStream(streams[1]));
    use_rank(0);
    EXPECT(TIMED_OUT, aclrtSynchronizeStream(streams[0]));
    SAYS("rank 1's recvBuf");
}

SCENARIO(an_early_read, "read-before-sync")
{
    prepare(2);
    EACH_RANK (r)
        OK(HcclAllReduce(data[r], data[r], 4, F32, SUM, comms[r], streams[r]));
    byte_at(data[1]);
    finish_all();
}

SCENARIO(sending_unwritten_bytes_says_nothing_of_those_received)
{
    prepare(2);
    char *sent[] = {NULL, device_bytes(32, -1)};
    use_rank(0);
    sent[0] = data[0] + 1024;
    EACH_RANK (r) {
        HcclSendRecvItem items[] = {{HCCL_SEND, sent[r], 8, F32, !r},
                                    {HCCL_RECV, data[r], 8, F32, !r}};
        OK(HcclBatchSendRecv(items, 2, comms[r], streams[r]));
    }
    EACH_RANK (r)
        OK(HcclAllReduce(data[r], data[r], 8, F32, SUM, comms[r], streams[r]));
    finish_all();
    byte_at(data[1]);
}

SCENARIO(bad_arguments)
{
    prepare(2);
    char *buffer = data[1];
    HcclComm comm = comms[1];
    aclrtStream stream = streams[1];
    const uint64_t ones[] = {1, 1}, far[] = {0, UINT64_MAX};
    EXPECT(HCCL_E_PTR, HcclAllReduce(NULL, buffer, 1, F32, SUM, comm, stream));
    EXPECT(HCCL_E_PTR, HcclAllReduce(buffer, buffer, 1, F32, SUM, NULL, stream));
    EXPECT(HCCL_E_PTR, HcclAllReduce(buffer, buffer, 1, F32, SUM, comm, NULL));
    EXPECT(HCCL_E_PARA, HcclAllReduce(buffer, buffer, 1, F32, SUM, comm, streams[0]));
    EXPECT(HCCL_E_PARA, HcclAllReduce(buffer + 1, buffer, 1, F32, SUM, comm, stream));
    EXPECT(HCCL_E_PARA, HcclAllReduce(buffer, buffer, 0x800000000, F32, SUM, comm, stream));
    EXPECT(HCCL_E_NOT_SUPPORT, HcclAllReduce(buffer, buffer, 1, F32, 9, comm, stream));
    EXPECT(HCCL_E_NOT_SUPPORT, HcclBroadcast(buffer, 1, HCCL_DATA_TYPE_FP8E4M3, 0, comm, stream));
    EXPECT(HCCL_E_PARA, HcclBroadcast(buffer, 1, F32, 2, comm, stream));
    EXPECT(HCCL_E_PTR, HcclScatter(NULL, buffer, 1, F32, 1, comm, stream));
    EXPECT(HCCL_E_PARA, HcclAlltoAll(buffer, 1, F32, buffer, 1, F32, comm, stream));
    EXPECT(HCCL_E_PARA, HcclAlltoAll(buffer, 1, F32, buffer + 64, 2, F32, comm, stream));
    EXPECT(HCCL_E_PARA, HcclAllGatherV(buffer, 2, buffer + 64, ones, ones, F32, comm, stream));
    EXPECT(HCCL_E_PARA, HcclAllGatherV(buffer, 1, buffer + 64, ones, far, F32, comm, stream));
    EXPECT(HCCL_E_NOT_SUPPORT, HcclReduceScatterV(buffer, ones, ones, buffer + 64, 1, F32,
                                                  HCCL_REDUCE_PROD, comm, stream));
    EXPECT(HCCL_E_NOT_SUPPORT, HcclSend(buffer, 1, F32, 1, comm, stream));
    EXPECT(HCCL_E_PARA, HcclRecv(buffer, 1, F32, 2, comm, stream));
    CHECK(is_done(stream));

    HcclComm made[2];
    HcclRootInfo nonsense = {{1}};
    HcclCommConfig config;
    HcclCommConfigInit(&config);
    EXPECT(HCCL_E_PARA, HcclCommInitAll(2, (int32_t[]){1, 1}, made));
    EXPECT(HCCL_E_PARA, HcclCommInitAll(1, (int32_t[]){99}, made));
    SAYS("ACLSHIM_DEVICES");
    EXPECT(HCCL_E_PARA, HcclCommInitRootInfo(2, &nonsense, 2, made));
    EXPECT(HCCL_E_PARA, HcclCommInitRootInfo(2, &nonsense, 1, made));
    EXPECT(HCCL_E_PARA, HcclCreateSubCommConfig(&comm, 2, (uint32_t[]){0, 1}, 1, 0, &config, made));
    OK(HcclCreateSubCommConfig(&comm, 2, NULL, 0xFFFFFFFF, 0, &config, made));
    CHECK(strcmp(HcclGetErrorString(HCCL_E_PTR), "empty pointer") == 0);
}

SCENARIO(a_destroyed_communicator, "use-after-free")
{
    prepare(1);
    OK(HcclCommDestroy(comms[0]));
    EXPECT(HCCL_E_PARA, HcclBarrier(comms[0], streams[0]));
}
