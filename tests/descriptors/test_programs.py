"""The descriptor functions from linked C and C++ programs."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
READ_BACK = [
    *["shape [2 4] strides [4 1] storage [2 4] offset 0 dtype 1 format 2"] * 2,
    *["shape [] strides [] storage [] offset 7 dtype 9 format 0"] * 2,
]


def test_getter_arrays_are_freed_with_delete_under_asan(toolkit):
    program = toolkit.compile(HERE / "read_back.cpp", "-fsanitize=address")
    result = toolkit.run(program, env={"ASAN_OPTIONS": "alloc_dealloc_mismatch=1"})
    assert result.stdout.splitlines() == READ_BACK
    assert result.stderr == ""


@pytest.fixture
def own_toolkit(toolkit):
    if not toolkit.is_aclshim:
        pytest.skip("the vendor's library does not survive destroyed handles")
    return toolkit


def test_destroyed_handles_are_refused(own_toolkit):
    result = own_toolkit.run(own_toolkit.compile(HERE / "stale.c"))
    assert dict(map(str.split, result.stdout.splitlines())) == {
        "read": "161002",
        "untouched": "1",
        "set": "161002",
        "destroy": "161002",
        "successor": "0",
        "listed-twice": "161002",
        "later-element": "161002",
        "list": "161002",
        "scalar-list": "0",
        "its-element": "161002",
        "array": "161002",
    }


@pytest.mark.threads
def test_each_handle_is_destroyed_once_under_contention(own_toolkit):
    program = own_toolkit.compile(HERE / "contention.c")
    result = own_toolkit.run(program, env={"ACLSHIM_CHECK": "0"})
    assert result.stdout == "2000 destroyed, 0 wrong\n"
