"""The Python sample, and the snippets of docs/python.md."""

import sys

from toolchain import REPOSITORY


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
    assert '"kind"' not in report.read_text()


def test_the_manual(cli, tmp_path):
    report = tmp_path / "findings"
    cli("run", "--json", report, sys.executable, "-m", "doctest", REPOSITORY / "docs/python.md")
    assert '"kind"' not in report.read_text()
