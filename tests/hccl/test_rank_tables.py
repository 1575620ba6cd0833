"""Rank tables, and the JSON parser that they share with aclInit's file."""

import json
import random
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.aclshim_only

TABLE = """{
  "status": "completed",
  "version": "1.0",
  "server_count": "2",
  "server_list": [
    {"server_id": "node_0", "host_ip": "127.0.0.1", "device": [
      {"device_id": "0", "device_ip": "192.0.2.1", "rank_id": "0"},
      {"device_id": "1", "device_port": "16667", "rank_id": "1"}]},
    {"server_id": "node_1", "device": [
      {"device_id": "0", "rank_id": "2"}]}
  ]
}
"""
IS_READ = "rank is 9999, but"


@pytest.fixture
def read(toolkit, tmp_path):
    """The line that the program prints for each text."""
    source = Path(__file__).with_name("programs") / "read_tables.c"
    program = toolkit.compile(source, libraries=("ascendcl", "hccl"))

    def read(texts, *options):
        for number, text in enumerate(texts):
            (tmp_path / str(number)).write_bytes(text.encode("latin-1"))
        names = map(str, range(len(texts)))
        output = toolkit.run(program, *options, *names, cwd=tmp_path, encoding="latin-1").stdout
        return output.split("\n")[:-1]

    return read


def test_a_table_reads_the_same_however_it_is_saved(read):
    clean, *others = read(
        [
            TABLE,
            "\xef\xbb\xbf\r\n" + TABLE.replace("\n", "\r\n\r\n"),
            TABLE.upper(),
            re.sub(r'"(\d+)"', r"\1", TABLE).replace('"1.0"', "1.0"),
            re.sub(r'"([\w.]+)"', r'" \1 "', TABLE),
            json.dumps(json.loads(TABLE), sort_keys=True, indent="\t"),
            TABLE.replace('"server_count": "2"', '"extra": {"rank_id": [1, null]}'),
        ]
    )
    assert clean.endswith(f"{IS_READ} the ranks are 0 to 2")
    assert others == [clean] * len(others)


def test_a_bad_table_names_its_line_and_field(read):
    edits = [
        (
            '"completed"',
            '"initializing"',
            'line 2: status is "initializing", but must be completed',
        ),
        ('"1.0"', '"1.2"', 'line 3: version is "1.2", but must be 1.0'),
        ('"status"', '"state"', "line 1: the object that starts here has no status"),
        ('count": "2"', 'count": "3"', 'line 4: server_count is "3", but must be 2'),
        ('"node_1"', '"node_0"', 'line 9: server_id is "node_0", but must be unlike'),
        ('"node_1"', f'"{"n" * 65}"', "a text of 1 to 64 bytes"),
        ('rank_id": "2"', 'rank_id": "1"', "line 10: rank_id 1 is already given on line 8"),
        ('rank_id": "2"', 'rank_id": "3"', "line 10: rank_id is 3, but must be below 3"),
        ('rank_id": "2"', 'rank_id": "-2"', 'line 10: rank_id is "-2", but must be a whole'),
        ('rank_id": "2"', 'rank_id": ' + "9" * 99, "must be a whole number below 1024"),
        ('rank_id": "2"', 'rank_id": [2]', "line 10: rank_id is a list, but must be"),
        ('rank_id": "2"', 'rank_id": 2, "rank_id": 2', "rank_id is already given on line 10"),
        ('device_id": "1"', 'device_id": "0"', "line 8: device_id 0 of this server already has"),
        ('{"device_id": "0", "rank_id": "2"}', "", "line 9: device is empty"),
        ('{"device_id": "0", "rank_id": "2"}', "2", "line 10: an object with device_id"),
        ('"2"}]}', '"2"},]}', "line 10 needs a value"),
        ('"1"}]},', '"1"}]}', "line 9 needs a comma"),
        (TABLE, TABLE.translate({49: 50, 50: 49}).replace("2.0", "1.0", 1), "must be consecutive"),
        (TABLE, "\n", "is empty"),
        (TABLE, "[" * 100_000, "line 1 needs at most 64 levels"),
        (TABLE, "[" + "0," * 2_000_000, "at most a million values"),
        (TABLE, " " * (11 << 20), "at most 10 MiB"),
    ]
    texts = [TABLE.replace(old, new) for old, new, _ in edits]
    texts = [text.replace('count": "1"', 'count": "2"') for text in texts]
    for line, (_, _, words) in zip(read(texts), edits, strict=True):
        assert line.startswith("1 EI0004: HcclCommInitClusterInfo: the rank table ")
        assert words in line


def mutate(text, chance):
    pieces = [*'{}[]",:\\\0\n\xff-', '"rank_id"', '"default_device":', "1e9", "null", "9" * 30]
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(text) + 1)
        end = start + chance.choice([0, 0, 1, 1, 4, 40, len(text)])
        text = text[:start] + chance.choice(["", text[start:end] * 2, *pieces]) + text[end:]
    return text


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def test_mutated_files_are_read_or_refused_by_line(read):
    """CI also runs this under AddressSanitizer. Python's parser says what must not be refused."""
    chance = random.Random(1)
    texts = [text for _ in range(1500) if (text := mutate(TABLE, chance)).strip()]
    lines = read(texts, "--init")
    outcomes = set()
    for text, as_config, as_table in zip(texts, lines[::2], lines[1::2], strict=True):
        is_malformed = "is not JSON" in as_table
        assert is_malformed == ("is not JSON" in as_config), text
        assert not (is_malformed and is_json(text)), text
        if IS_READ not in as_table:
            line = int(re.fullmatch(r"1 EI0004: .*? line (\d+)\b.*", as_table)[1])
            assert 1 <= line <= text.count("\n") + 1
        outcomes.add((is_malformed, IS_READ in as_table))
    assert len(outcomes) == 3
