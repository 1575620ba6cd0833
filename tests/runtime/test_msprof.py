"""A profile, from aclprofStart to the files that msprof exports."""

import csv
import json
import sys
import time

import pytest

pytestmark = pytest.mark.aclshim_only

PROGRAM = r"""
    #include <acl/acl.h>
    #include <acl/acl_prof.h>
    #include <assert.h>
    #include <dlfcn.h>
    #include <string.h>

    int main(int argc, char **argv)
    {
        assert(argc == 3);
        void *data, *mstx = dlopen(argv[2], RTLD_NOW);
        aclrtStream stream;
        assert(!aclInit(NULL) && !aclrtSetDevice(1) && !aclrtCreateStream(&stream));
        assert(!aclrtMalloc(&data, 64, ACL_MEM_MALLOC_NORMAL_ONLY));
        aclprofConfig *config = aclprofCreateConfig((uint32_t[]){1}, 1, ACL_AICORE_NONE, NULL,
                                                    ACL_PROF_TASK_TIME | ACL_PROF_MSPROFTX);
        assert(aclprofInit("/dev/null/x", 11) == ACL_ERROR_INVALID_FILE);
        assert(!aclprofInit(argv[1], strlen(argv[1])));
        assert(!aclrtMemsetAsync(data, 64, 0, 8, stream));

        assert(!aclprofStart(config));
        void *stamp = aclprofCreateStamp();
        assert(!aclprofSetStampTraceMessage(stamp, "\"step\"\nand more", 7));
        for (int bytes = 16; bytes <= 32; bytes += 16) {
            assert(!aclprofPush(stamp));
            assert(!aclrtMemsetAsync(data, 64, 0, bytes, stream));
            assert(!aclrtSynchronizeStream(stream) && !aclprofPop());
        }
        void *domain = ((void *(*)(const char *))dlsym(mstx, "mstxDomainCreateA"))("mine");
        ((void (*)(void *, const char *, void *))dlsym(mstx, "mstxDomainMarkA"))(domain, "m", NULL);
        assert(!aclprofStop(config));

        assert(!aclprofMark(stamp) && !aclrtMemsetAsync(data, 64, 0, 64, stream));
        return aclrtSynchronizeStream(stream) || aclprofFinalize();
    }
"""


def msprof(toolkit, *arguments, **options):
    program = toolkit.root / "tools/profiler/bin/msprof"
    return toolkit.run(sys.executable, program, *arguments, **options)


@pytest.mark.parametrize("checks", "01")
def test_a_profile_holds_what_ran_between_start_and_stop(toolkit, tmp_path, checks):
    results = tmp_path / "new" / "100%p"
    program = toolkit.compile(PROGRAM, libraries=["ascendcl", "dl"])
    before = time.time()
    toolkit.run(program, results, toolkit.lib / "libms_tools_ext.so", env={"ACLSHIM_CHECK": checks})
    after = time.time()
    msprof(toolkit, "--export=on", f"--output={results}")

    (output,) = results.glob("PROF_*/mindstudio_profiler_output")
    tasks = list(csv.DictReader((output / "op_summary_0.csv").read_text().splitlines()))
    assert [(task["Device_id"], task["Op Name"], task["Output Shapes"]) for task in tasks] == [
        ("1", "aclrtMemsetAsync", "16"),
        ("1", "aclrtMemsetAsync", "32"),
    ]
    (total,) = csv.DictReader((output / "op_statistic_0.csv").read_text().splitlines())
    assert (total["Count"], total["Ratio(%)"]) == ("2", "100.0")

    timeline = json.loads((output / "msprof_0.json").read_text())
    slices = sorted((e for e in timeline if e["ph"] == "X"), key=lambda event: event["ts"])
    assert [event["name"] for event in slices] == ['"step"\n', "aclrtMemsetAsync"] * 2 + ["m"]
    assert all(before < float(event["ts"]) / 1e6 < after for event in slices)
    assert slices[0]["dur"] > slices[1]["dur"] > 0
    assert slices[-1]["args"] == {"domain": "mine"}


def test_msprof_says_what_it_cannot_do(toolkit, tmp_path):
    launch = msprof(toolkit, "--application=./add", check=False)
    assert launch.returncode == 2 and "aclshim run --trace" in launch.stderr
    empty = msprof(toolkit, "--export=on", f"--output={tmp_path}", check=False)
    assert empty.returncode == 1 and "holds no profile" in empty.stderr
