/* The profiler and the dumps, which keep their order of calls. test_msprof.py reads a profile. */
#include "scenario.h"

#include <acl/acl_dump.h>
#include <acl/acl_prof.h>

SCENARIO(the_profiler_says_that_its_times_are_the_hosts, "ignored-argument")
{
    aclrtStream stream = start();
    aclprofConfig *config =
        aclprofCreateConfig((uint32_t[]){0}, 1, ACL_AICORE_NONE, NULL, ACL_PROF_TASK_TIME);
    EXPECT(100043, aclprofStart(config));
    OK(aclprofInit(".", 1));
    EXPECT(100002, aclprofInit(".", 1));
    OK(aclprofStart(config));

    void *stamp = aclprofCreateStamp();
    uint32_t range = 0;
    OK(aclprofSetStampTraceMessage(stamp, "step", 4));
    OK(aclprofPush(stamp));
    OK(aclprofRangeStart(stamp, &range));
    OK(aclprofMarkEx("here", 4, stream));
    OK(aclprofRangeStop(range));
    EXPECT(100000, aclprofRangeStop(range + 1));
    OK(aclprofPop());
    EXPECT(500005, aclprofPop());
    aclprofDestroyStamp(stamp);

    aclprofTensorInfo info = {.opNameId = aclprofStr2Id("Add"), .stream = stream};
    aclprofEventAttributes attributes = {.version = 1, .message.tensorInfo = &info};
    EXPECT(1, info.opNameId == aclprofStr2Id("Add") && info.opNameId != aclprofStr2Id("Sub"));
    EXPECT(100000, aclprofRangePop());
    OK(aclprofRangePushEx(&attributes));
    OK(aclprofRangePop());
    attributes.messageType = 1;
    EXPECT(-1, aclprofRangePushEx(&attributes));

    OK(aclprofStop(config));
    OK(aclprofDestroyConfig(config));
    OK(aclprofFinalize());
}

SCENARIO(a_dump_says_that_it_writes_nothing, "ignored-argument")
{
    EXPECT(100045, aclmdlSetDump("/dev/null"));
    OK(aclmdlInitDump());
    EXPECT(100002, aclmdlInitDump());
    EXPECT(100003, aclmdlSetDump("no such file"));
    OK(aclmdlSetDump("/dev/null"));
    OK(aclmdlFinalizeDump());
    EXPECT(100045, aclmdlFinalizeDump());
}
