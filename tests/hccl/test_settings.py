"""The HCCL_* variables, and HcclCommConfig."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.aclshim_only


@pytest.fixture
def configure(toolkit):
    source = Path(__file__).with_name("programs") / "configure.c"
    program = toolkit.compile(source, libraries=("ascendcl", "hccl"))
    return lambda *words, **variables: toolkit.run(program, *words, env=variables).stdout


def test_values_are_taken_as_people_type_them(configure):
    outcome = configure(
        HCCL_CONNECT_TIMEOUT=" 7200\r",
        HCCL_EXEC_TIMEOUT="0.05",
        HCCL_IF_BASE_PORT="",
        HCCL_BUFFSIZE="1",
        HCCL_DETERMINISTIC="True",
        HCCL_DFS_CONFIG="cluster_heartbeat:on, inconsistent_check: OFF",
        HCCL_SOCKET_IFNAME="=absent, lo",
    )
    assert outcome == "0 named"


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("HCCL_CONNECT_TIMEOUT", "119", "a whole number from 120 to 7200"),
        ("HCCL_EXEC_TIMEOUT", "2147483648", "a number of seconds"),
        ("HCCL_IF_BASE_PORT", "65521", "a whole number from 1024 to 65520"),
        ("HCCL_BUFFSIZE", "200M", "a whole number from 1 to"),
        ("HCCL_DETERMINISTIC", "1", "false, true or strict"),
        ("HCCL_DFS_CONFIG", "inconsistent_check:yes", "a list whose inconsistent_check"),
        ("HCCL_IF_IP", "localhost", "one IPv4 or IPv6 address"),
        ("HCCL_IF_IP", "0.0.0.0", "the address of an interface"),
        ("HCCL_SOCKET_IFNAME", "=l", "a list that picks an interface"),
        ("HCCL_SOCKET_FAMILY", "6", "AF_INET or AF_INET6"),
    ],
)
def test_a_bad_value_is_named(configure, name, value, expected):
    outcome = configure(**{name: value})
    assert outcome.startswith("1 EI0001: ")
    assert f'{name} is "{value}", but must be {expected}' in outcome


def test_a_config_is_read_only_as_far_as_its_size(configure):
    assert configure(32).startswith("0 127.0.0.1%")
    assert configure(304) == "0 named"


def test_a_bad_field_is_named(configure):
    assert "hcclBufferSize is 0, but must be 1 or more" in configure(32, 0, 0)
    assert "hcclDeterministic is 3, but must be 0, 1 or 2" in configure(32, 1, 3)
