"""Which bytes count as unwritten, against a model that keeps a flag for each."""

import random
import sys

import pytest

pytestmark = [pytest.mark.aclshim_only, pytest.mark.unsanitized]

SIZE = 96

# Makes each step with a report of its own, and prints the byte that it names.
PROGRAM = f"""
import os, re, sys
import aclshim
from aclshim import ffi, lib

out = aclshim.empty((1,), "uint8")
for number, line in enumerate(sys.stdin):
    verb, start, size, other = line.split()[0], *map(int, line.split()[1:])
    report = os.environ["ACLSHIM_REPORT"] = f"{{sys.argv[1]}}/{{number}}"
    if verb == "new":
        x = aclshim.empty(({SIZE},), "uint8")
    base = ffi.cast("char *", x.data_ptr)
    if verb == "fill":
        lib.aclrtMemsetAsync(base + start, size, 0, size, ffi.NULL)
    elif verb == "copy":
        lib.aclrtMemcpyAsync(base + start, size, base + other, size, 3, ffi.NULL)
    elif verb == "read":
        aclshim.ops.max(x[start : start + size : other], out)
        named = os.path.exists(report) and re.search(r"at byte (\\d+)", open(report).read())
        print(named[1] if named else None)
"""


def test_the_first_unwritten_byte_is_the_models(toolkit, tmp_path):
    draw = random.Random(1)
    script, expected = [], []
    for step in range(2000):
        verb = "new" if step % 40 == 0 else draw.choice(["fill", "fill", "copy", "read"])
        size = draw.randint(1, 20)
        start, other = (draw.randint(0, SIZE - size) for _ in range(2))
        if verb == "new":
            written = [False] * SIZE
        elif verb == "fill":
            written[start : start + size] = [True] * size
        elif verb == "copy":
            written[start : start + size] = written[other : other + size]
        else:
            other = draw.randint(1, 5)
            missing = (i for i in range(start, start + size, other) if not written[i])
            expected.append(str(next(missing, None)))
        script.append(f"{verb} {start} {size} {other}")
    result = toolkit.run(sys.executable, "-c", PROGRAM, tmp_path, input="\n".join(script))
    assert result.stdout.split() == expected
    assert 50 < expected.count("None") < len(expected) - 50
