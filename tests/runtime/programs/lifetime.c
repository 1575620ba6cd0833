/* fork, exit, and memory over a long run. */
#include "scenario.h"

#include <sys/wait.h>

static void in_child(void (*body)(void))
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        body();
        exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void use_a_device(void)
{
    start();
    CHECK(byte_at(device_bytes(8 * MIB, 4)) == 4);
}

SCENARIO(forking_before_first_use_works)
{
    uint32_t count = 0;
    OK(aclInit(NULL));
    OK(aclrtGetDeviceCount(&count));
    in_child(use_a_device);
    use_a_device();
}

static aclrtStream inherited;
static char *inherited_bytes;
static atomic_bool finished;

static void get_errors(void)
{
    CHECK(aclrtSynchronizeStream(inherited) != 0);
    SAYS("forked");
    CHECK(aclrtSetDevice(0) != 0 && aclrtFree(inherited_bytes) != 0);
    CHECK(aclrtDestroyStream(inherited) != 0 && aclrtResetDeviceForce(0) != 0);
    _exit(0);
}

static void *keep_busy(void *unused)
{
    aclrtStream stream = start();
    char *bytes = device_bytes(4 * MIB, -1);
    while (!finished)
        OK(aclrtMemsetAsync(bytes, 4 * MIB, 0, 4 * MIB, stream));
    return unused;
}

SCENARIO(a_child_of_a_busy_process_gets_errors)
{
    inherited = start();
    inherited_bytes = device_bytes(1, 1);
    hold(inherited);
    pthread_t worker = spawn(keep_busy, NULL);
    for (int i = 0; i < 5; i++)
        in_child(get_errors);
    finished = true;
    OK(pthread_join(worker, NULL));
    CHECK(byte_at(inherited_bytes) == 1);
}

static void never_return(void *entered)
{
    *(atomic_bool *)entered = true;
    for (;;)
        pause();
}

SCENARIO(exit_with_work_pending)
{
    aclrtStream stream = start();
    hold(stream);
    fill_on(stream, device_bytes(1, 0), 1);
    static atomic_bool entered;
    OK(aclrtLaunchHostFunc(new_stream(), never_return, &entered));
    OK(pthread_detach(spawn(keep_busy, NULL)));
    OK(aclmdlRICaptureBegin(new_stream(), ACL_MODEL_RI_CAPTURE_MODE_RELAXED));
    while (!entered)
        usleep(1000);
}

SCENARIO(resident_memory_is_only_what_was_touched)
{
    start();
    size_t before = resident_bytes();
    char *huge = device_bytes(32768 * MIB, -1);
    for (int i = 0; i < 2000; i++)
        device_bytes(50000 + 1000 * (size_t)i, -1);
    CHECK(resident_bytes() < before + 4 * MIB);
    OK(aclrtMemset(huge, 96 * MIB, 1, 96 * MIB));
    CHECK(resident_bytes() > before + 90 * MIB);
    OK(aclrtFree(huge));
    CHECK(resident_bytes() < before + 6 * MIB);
}

static void churn(aclrtStream stream, int rounds)
{
    for (int i = 0; i < rounds; i++) {
        size_t size = 1 + (size_t)i * 7919 % 20000;
        char *bytes = device_bytes(size, 0);
        aclrtEvent gate = hold(stream);
        fill_on(stream, bytes, 1);
        let_go(gate);
        OK(aclrtSynchronizeStream(stream));
        OK(aclrtFree(bytes));
        OK(aclrtDestroyStream(new_stream()));
        aclrtFree(NULL);
    }
}

SCENARIO(resident_memory_stays_flat_under_churn)
{
    aclrtStream stream = start();
    churn(stream, 10000);
    size_t before = resident_bytes();
    churn(stream, 100000);
    CHECK(resident_bytes() < before + MIB);
}
