"""A kernel on device tensors is a task of its stream. One process under the checker runs it all."""

import json
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("on_streams.py")


def line_of(marker):
    return next(n for n, text in enumerate(SCRIPT.read_text().splitlines(), 1) if marker in text)


@pytest.fixture(scope="module")
def outcome(cli, tmp_path_factory):
    report = tmp_path_factory.mktemp("streams") / "findings"
    result = cli("run", "--json", report, sys.executable, SCRIPT, check=False)
    assert "Traceback" not in result.stderr, result.stderr
    rows = map(json.loads, report.read_text().splitlines())
    return json.loads(result.stdout), [row for row in rows if "kind" in row]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("replayed", [[0, 0], [2, 4], [10, 14]]),
        ("parked", [0, [2, 4], True]),
        ("unblocked_by_another_thread", [0, [2, 4], False]),
        ("options_of_the_launch", [[3, 5]]),
        ("with_a_host_output", [2, 4]),
        ("reshaped_in_place", [2, 0]),
        ("forgotten_afterwards", True),
        ("raises_at_once", ["FeError", "mistaken"]),
        ("captured_tensor", "a kernel can reach a device tensor only as one of its own arguments"),
        ("kept_argument", "A kernel's argument was used after the kernel had returned."),
    ],
)
def test_case(outcome, case, expected):
    assert outcome[0][case] == expected


def test_a_later_exception_names_the_line(outcome):
    assert f"on_streams.py:{line_of('# the mistake')}: FeError: " in outcome[0]["raises_later"]


def test_only_windows_that_overlap_are_a_race(outcome):
    races = [row for row in outcome[1] if "race" in row["kind"]]
    assert len(races) == 1, outcome[1]
    assert "write after write" in races[0]["message"]
    assert "(innocent)" in races[0]["message"]
    assert "bytes 4 to 23" in races[0]["message"]
