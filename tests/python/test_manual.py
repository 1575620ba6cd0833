"""The Python sample, and the snippets of docs/python.md."""

import json
import sys

from toolchain import REPOSITORY


def kinds_in(report):
    rows = map(json.loads, report.read_text().splitlines())
    return [row["kind"] for row in rows if "kind" in row]


def test_the_sample(cli, tmp_path):
    report = tmp_path / "findings"
    result = cli("run", "--json", report, sys.executable, REPOSITORY / "samples/python/tour.py")
    *lines, refusal = result.stdout.splitlines()
    assert lines == [
        "Tensor(shape=(2, 4), strides=(4, 1), offset=0, dtype=float16, format=ND)",
        "Tensor(shape=(3, 2), strides=(1, 4), offset=1, dtype=float16, format=ND)",
        "Tensor(shape=(1, 1, 16, 16), strides=(256, 256, 16, 1), offset=0, dtype=float16, "
        "format=FRACTAL_NZ)",
        "[[1. 5.]",
        " [2. 6.]",
        " [3. 7.]]",
        "[[ 6. 12. 18.]",
        " [ 9. 15. 21.]]",
        "[[ 11.  44.  99.]",
        " [ 56. 125. 216.]]",
    ]
    assert refusal.startswith("161002 aclnnAdd")
    assert kinds_in(report) == ["refused"]  # The one that it shows on purpose.


def test_the_manual(cli, tmp_path):
    report = tmp_path / "findings"
    cli("run", "--json", report, sys.executable, "-m", "doctest", REPOSITORY / "docs/python.md")
    assert kinds_in(report) == ["refused"]  # The one that it shows on purpose.
