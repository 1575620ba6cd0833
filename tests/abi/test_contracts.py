"""The words of contracts.txt, and what a mistake in them is told."""

import math

import pytest

import contracts
import tables
from operator_rows import rows


@pytest.fixture
def read(tmp_path):
    """The parameters of aclnnRoll, which are x, shifts, dims and out, after reading a text."""
    operator = next(each for each in tables.operators() if each.name == "aclnnRoll")

    def parameters(text):
        path, found = tmp_path / "contracts.txt", {"aclnnRoll": contracts._blank(operator)}
        path.write_text(text)
        contracts._read(path, found)
        return found["aclnnRoll"].parameters

    return parameters


@pytest.mark.parametrize(
    ("line", "sentence", "ranges", "status"),
    [
        ("x: rank=2..4", "rank from 2 to 4", [(2, 4)], 0),
        ("x: elements=..9!561002", "elements at most 9", [(-math.inf, 9)], 561002),
        ("x: size[-1]=64|128", "size along axis -1 64 or 128", [(64, 64), (128, 128)], 0),
        ("x: size[0]%16", "size along axis 0 a multiple of 16", [], 0),
        ("dims: count=1|3..", "count 1 or at least 3", [(1, 1), (3, math.inf)], 0),
        ("dims: value=-1..0.5", "value from -1 to 0.5", [(-1, 0.5)], 0),
    ],
)
def test_a_limit(read, line, sentence, ranges, status):
    (limit,) = read(f"aclnnRoll:\n    {line}\n")[line.partition(":")[0]].limits
    assert (str(limit), limit.ranges, limit.status) == (sentence, ranges, status)


def test_spaces_comments_and_line_ends_change_nothing(read):
    clean = read("aclnnRoll:\n    x out: floats rank=1..\n    out: out\n")
    assert (
        read("# a\r\n\r\naclnnRoll:  # b\r\n\tx  out :floats  rank=1.. \r\n\r\n  out: out") == clean
    )
    assert clean["out"].dtypes == {"float32", "float16", "bfloat16"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("aclnnRol:", "aclnnRol is no operator"),
        ("aclnnRoll:\naclnnRoll:", "aclnnRoll has another contract"),
        ("aclnnRoll: eager", "eager is not a word of a contract"),
        ("aclnnRoll:\n    self: floats", "aclnnRoll has no parameter self"),
        ("aclnnRoll:\n    x: Floats", "Floats is not a word of a contract"),
        ("aclnnRoll:\n    out: =self", "there is no parameter self"),
        ("aclnnRoll:\n    dims: rank=1", "dims has no rank: it is const aclIntArray"),
        ("aclnnRoll:\n    x: rank=two", "two is not a number or a range"),
        ("aclnnRoll:\n    x: rank=2-4", "2-4 is not a number or a range"),
        ("aclnnRoll:\n    x: rank=4..2", "4..2 allows nothing"),
        ("aclnnRoll:\n    x: size[0]%0", r"size\[0\]%0 is not a word of a contract"),
    ],
)
def test_a_mistake_is_named(read, text, complaint):
    with pytest.raises(SystemExit, match=rf"contracts\.txt:.* {complaint}"):
        read(text)


def test_each_operator_says_what_it_was_checked_against_or_why_it_is_missing():
    silent = [
        name
        for name, contract in contracts.contracts().items()
        if not (contract.checked_against if name in rows() else contract.reason)
    ]
    assert silent == []
