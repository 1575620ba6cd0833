"""What must hold in a process of its own: other instruction sets, thread counts, and bad input."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from toolchain import REPOSITORY


def run_module(*words, **settings):
    environment = {**os.environ, "PYTHONPATH": f"{REPOSITORY}:{REPOSITORY / 'tests'}", **settings}
    result = subprocess.run(
        [sys.executable, "-m", *words], env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout[-500:] + result.stderr[-3000:]
    return result.stdout.splitlines()


@pytest.mark.parametrize("isa", ["baseline", "avx2"])
def test_each_instruction_set_is_right(isa):
    if isa == "avx2" and (
        platform.machine() != "x86_64" or isa not in Path("/proc/cpuinfo").read_text()
    ):
        pytest.skip("this processor has no AVX2")
    assert len(run_module("ops.digests", "small", ACLSHIM_ISA=isa)) > 1000


def test_the_thread_count_changes_no_bit():
    one, five = (run_module("ops.digests", "large", ACLSHIM_THREADS=count) for count in "15")
    assert len(one) > 20
    assert one == five


def test_no_spoilt_argument_crashes_or_hangs():
    assert len(run_module("ops.mutations", ACLSHIM_CHECK="0")) > 10000
