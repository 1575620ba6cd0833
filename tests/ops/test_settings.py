"""What must hold in a process of its own: other instruction sets, thread counts, and bad input."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from toolchain import REPOSITORY

pytestmark = pytest.mark.slow

INSTRUCTION_SETS = {"baseline": "", "avx2": "avx2", "avx512": "avx512vl"}


def run_module(*words, **settings):
    path = f"{os.environ['PYTHONPATH']}:{REPOSITORY / 'tests'}"
    environment = {**os.environ, "PYTHONPATH": path, **settings}
    result = subprocess.run(
        [sys.executable, "-m", *words], env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout[-500:] + result.stderr[-3000:]
    return result.stdout.splitlines()


@pytest.mark.unsanitized  # That build has the baseline alone, which test_values.py then covers.
@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_each_instruction_set_is_right(isa):
    flags = Path("/proc/cpuinfo").read_text()
    if INSTRUCTION_SETS[isa] not in flags:
        pytest.skip(f"this processor has no {isa}")
    if isa == [name for name, flag in INSTRUCTION_SETS.items() if flag in flags][-1]:
        pytest.skip("it is this processor's best, on which test_values.py runs the same cases")
    assert len(run_module("ops.digests", "small", ACLSHIM_ISA=isa)) > 1000


@pytest.mark.unsanitized
def test_the_thread_count_changes_no_bit():
    one, five = (run_module("ops.digests", "large", ACLSHIM_THREADS=count) for count in "15")
    assert len(one) > 20
    assert one == five


def test_no_spoilt_argument_crashes_or_hangs():
    assert len(run_module("ops.mutations", ACLSHIM_CHECK="0")) > 10000
