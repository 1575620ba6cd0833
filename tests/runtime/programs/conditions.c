/* Graphs that choose among branches at each replay. */
#include "scenario.h"

#define IF ACL_MODEL_RI_COND_TYPE_IF
#define WHILE ACL_MODEL_RI_COND_TYPE_WHILE
#define SWITCH ACL_MODEL_RI_COND_TYPE_SWITCH
#define MODE ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL

typedef struct choice {
    aclmdlRICondHandle handle;
    uint64_t *value;
    aclmdlRI branches[3];
} choice;

/* A default below 0 leaves the value to the program. */
static choice add_choice(aclrtStream stream, aclmdlRICondTaskType type, uint32_t count, int initial)
{
    choice made = {0};
    aclmdlRI graph = NULL;
    OK(aclmdlRICaptureGetInfo(stream, NULL, &graph));
    OK(aclmdlRICondHandleCreate(graph, initial < 0 ? 0 : initial, initial >= 0, &made.handle));
    OK(aclmdlRICondHandleGetCondPtr(made.handle, &made.value));
    OK(aclmdlRIAddCondTask((aclmdlRICondTaskParams){made.handle, type, count, made.branches},
                           stream, 0));
    return made;
}

static aclmdlRI end_capture(aclrtStream stream)
{
    aclmdlRI graph = NULL;
    OK(aclmdlRICaptureEnd(stream, &graph));
    return graph;
}

static void capture_fill(aclmdlRI branch, char *bytes, int value)
{
    aclrtStream side = new_stream();
    OK(aclmdlRICaptureToModelRIBegin(side, branch, MODE));
    fill_on(side, bytes, value);
    CHECK(end_capture(side) == branch);
}

static int result_of(aclmdlRI graph, aclrtStream stream, choice *chooser, uint64_t value,
                     const char *bytes)
{
    upload(chooser->value, &value, sizeof value);
    OK(aclmdlRIExecuteAsync(graph, stream));
    OK(aclrtSynchronizeStream(stream));
    return byte_at(bytes);
}

SCENARIO(a_switch_runs_the_branch_of_its_value)
{
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 0);
    OK(aclmdlRICaptureBegin(stream, MODE));
    fill_on(stream, bytes, 9);
    choice chooser = add_choice(stream, SWITCH, 3, -1);
    for (int i = 0; i < 3; i++)
        capture_fill(chooser.branches[i], bytes, 10 + i);
    aclmdlRI graph = end_capture(stream);
    CHECK(result_of(graph, stream, &chooser, 2, bytes) == 12);
    CHECK(result_of(graph, stream, &chooser, 0, bytes) == 10);
    CHECK(result_of(graph, stream, &chooser, 3, bytes) == 9);
    OK(aclmdlRIDestroy(graph));
}

/* As the output of the vendor's example shows. */
SCENARIO(a_default_replaces_what_the_host_wrote)
{
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 0);
    OK(aclmdlRICaptureBegin(stream, MODE));
    choice chooser = add_choice(stream, IF, 2, 0);
    capture_fill(chooser.branches[0], bytes, 1);
    capture_fill(chooser.branches[1], bytes, 2);
    CHECK(result_of(end_capture(stream), stream, &chooser, 1, bytes) == 2);
}

SCENARIO(a_loop_repeats_until_its_body_clears_the_value)
{
    aclrtStream stream = start();
    aclrtStream side = new_stream();
    int32_t *step = (int32_t *)device_bytes(8, 0);
    int32_t *turns = (int32_t *)device_bytes(4, 0);
    char *bytes = device_bytes(1, 0);
    upload(step, (int32_t[]){-1, 1}, 8);
    OK(aclmdlRICaptureBegin(stream, MODE));
    choice loop = add_choice(stream, WHILE, 1, 5000);
    OK(aclmdlRICaptureToModelRIBegin(side, loop.branches[0], MODE));
    const aclrtReduceKind sum = ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM;
    OK(aclrtReduceAsync(loop.value, step, 4, sum, ACL_INT32, side, NULL));
    OK(aclrtReduceAsync(turns, step + 1, 4, sum, ACL_INT32, side, NULL));
    choice inner = add_choice(side, IF, 1, 7);
    capture_fill(inner.branches[0], bytes, 3);
    end_capture(side);
    aclmdlRI graph = end_capture(stream);
    CHECK(result_of(graph, stream, &loop, 0, bytes) == 3);
    int32_t count = 0;
    download(&count, turns, sizeof count);
    CHECK(count == 5000);
    OK(aclmdlRIDestroy(graph));
}

SCENARIO(an_endless_loop_can_be_aborted)
{
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 0);
    OK(aclmdlRICaptureBegin(stream, MODE));
    capture_fill(add_choice(stream, WHILE, 1, 1).branches[0], bytes, 1);
    aclmdlRI graph = end_capture(stream);
    OK(aclmdlRIExecuteAsync(graph, stream));
    CHECK(!is_done(stream));
    OK(aclrtStreamAbort(stream));
    OK(aclrtSynchronizeStream(stream));
    OK(aclmdlRIDestroy(graph));
}

SCENARIO(a_branch_races_like_any_other_work, "cross-stream-race")
{
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 0);
    OK(aclmdlRICaptureBegin(stream, MODE));
    capture_fill(add_choice(stream, IF, 1, 1).branches[0], bytes, 1);
    OK(aclmdlRIExecuteAsync(end_capture(stream), stream));
    fill_on(new_stream(), bytes, 2);
}

SCENARIO(conditions_refuse_what_a_card_does)
{
    aclrtStream stream = start();
    char *bytes = device_bytes(1, 0);
    aclmdlRI graph = NULL;
    aclmdlRI spare[3];
    OK(aclmdlRICaptureBegin(stream, MODE));
    choice chooser = add_choice(stream, IF, 2, 0);
    EXPECT(107000,
           aclmdlRIAddCondTask((aclmdlRICondTaskParams){chooser.handle, IF, 3, spare}, stream, 0));
    SAYS("takes 1 to 2");
    EXPECT(107000,
           aclmdlRIAddCondTask((aclmdlRICondTaskParams){chooser.handle, IF, 1, spare}, stream, 0));
    SAYS("has a task already");
    capture_fill(chooser.branches[0], bytes, 1);
    EXPECT(107000, aclmdlRICaptureToModelRIBegin(new_stream(), chooser.branches[0], MODE));
    EXPECT(207000, aclmdlRIDestroy(chooser.branches[0]));
    EXPECT(207000, aclmdlRIExecuteAsync(chooser.branches[0], NULL));
    EXPECT(107045, aclmdlRICaptureEnd(stream, &graph));
    CHECK(graph == NULL);
    OK(aclrtSynchronizeDevice());
}
