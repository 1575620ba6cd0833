"""Two machines, as network namespaces with one cable between them and no other way out."""

import json
import os
import shutil
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

pytestmark = pytest.mark.aclshim_only

ADDRESSES = ("192.0.2.1", "192.0.2.2")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}


class Hosts:
    def __init__(self, stack, program):
        self.stack = stack
        self.program = program
        self.holders = []
        self.hold("unshare", "--map-root-user")
        self.hold(*self.inside(0), "unshare")
        self.ip(0, f"link add cable type veth peer name cable netns {self.holders[1].pid}")
        for host, address in enumerate(ADDRESSES):
            self.ip(host, f"address add {address}/24 dev cable")
            self.ip(host, "link set cable up")
            self.ip(host, "link set lo up")
        # The kernel may take a second to see the carrier.
        deadline = time.monotonic() + 10
        while not all("state UP" in self.ip(host, "link show cable") for host in (0, 1)):
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def hold(self, *command):
        """The namespace lasts until its holder's input is closed. UCX finds devices in /sys."""
        script = "mount -t sysfs sysfs /sys && echo ready && read line"
        shell = [*command, "--net", "--mount", "sh", "-c", script]
        holder = self.stack.enter_context(subprocess.Popen(shell, stderr=subprocess.PIPE, **PIPES))
        if holder.stdout.readline() != "ready\n":
            pytest.skip(f"this machine allows no network namespace: {holder.stderr.read()}")
        self.holders.append(holder)

    def inside(self, host):
        return [
            "nsenter",
            f"-t{self.holders[host].pid}",
            "-U",
            "-n",
            "-m",
            "--preserve-credentials",
        ]

    def ip(self, host, words):
        command = [*self.inside(host), "ip", *words.split()]
        result = subprocess.run(command, capture_output=True, text=True)
        if "Unknown device type" in result.stderr:
            pytest.skip("this kernel has no veth")
        assert result.returncode == 0, result.stderr
        return result.stdout

    def start(self, rank, *arguments, **variables):
        command = [*self.inside(rank), "timeout", "30", self.program, str(rank), *arguments]
        process = subprocess.Popen(command, env=os.environ | variables, **PIPES)
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        assert process.stdout.readline() == "joining\n"
        return process


@pytest.fixture
def hosts(toolkit):
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("it needs unshare, nsenter and ip")
    program = toolkit.compile(Path(__file__).with_name("host.c"), libraries=["ascendcl", "hccl"])
    with ExitStack() as stack:
        yield Hosts(stack, program)


def ask(ranks, count):
    for rank in ranks:
        print(count, file=rank.stdin)


def expect_sums(ranks, count):
    ask(ranks, count)
    digest = sum(3 * (i % 1000) * i for i in range(count))
    assert [rank.stdout.readline() for rank in ranks] == [f"{digest}\n"] * 2


def expect_clean_end(ranks):
    expect_sums(ranks, 5)
    expect_sums(ranks, 300_001)
    assert [(rank.communicate()[0], rank.returncode) for rank in ranks] == [("", 0)] * 2


def test_ranks_meet_by_root_info(hosts, tmp_path):
    first = hosts.start(0, "root-info", tmp_path / "info", HCCL_IF_IP=ADDRESSES[0])
    second = hosts.start(1, "root-info", tmp_path / "info", HCCL_SOCKET_IFNAME="cab")
    expect_clean_end([first, second])


def test_ranks_meet_by_a_rank_table(hosts, tmp_path):
    servers = [
        {"server_id": address, "device": [{"device_id": "0", "rank_id": str(rank)}]}
        for rank, address in enumerate(ADDRESSES)
    ]
    table = tmp_path / "table.json"
    fields = {"status": "completed", "version": "1.0", "server_count": "2", "server_list": servers}
    table.write_text(json.dumps(fields))
    expect_clean_end([hosts.start(rank, "table", table) for rank in (1, 0)])


def test_root_info_for_loopback_is_refused_on_another_machine(hosts, tmp_path):
    hosts.start(0, "root-info", tmp_path / "info")
    output = hosts.start(1, "root-info", tmp_path / "info").stdout.read()
    assert output.startswith("error 1:")
    assert "listens only on loopback; set HCCL_IF_IP" in output


def test_a_cut_cable_is_an_error_on_both_sides(hosts, tmp_path):
    variables = {"HCCL_SOCKET_IFNAME": "=cable", "UCX_TCP_USER_TIMEOUT": "2s"}
    variables |= {"UCX_TCP_KEEPIDLE": "1s", "UCX_TCP_KEEPINTVL": "1s"}
    ranks = [hosts.start(rank, "root-info", tmp_path / "info", **variables) for rank in (0, 1)]
    expect_sums(ranks, 5)
    # One is waiting already, with nothing left to send; the other sends into the void.
    ask(ranks[:1], 300_001)
    time.sleep(0.3)
    hosts.ip(1, "link set cable down")
    ask(ranks[1:], 300_001)
    for rank, process in enumerate(ranks):
        output = process.stdout.read()
        assert output.startswith("error 507048:")
        assert f"rank {1 - rank}" in output
