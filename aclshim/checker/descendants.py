"""A program and every process that it leaves behind, followed to their ends."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Survivor:
    pid: int
    name: str
    has_runtime: bool


def adopt_orphans() -> None:
    """Descendants whose parent ends become our children, in place of init's."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def reap_children() -> bool:
    """Collects those that have ended. Returns whether any is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def reap_orphans(program: int) -> None:
    """Collects the children that have ended, but leaves the program to its owner."""
    while True:
        ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        if ended is None or ended.si_pid == program:
            return
        os.waitpid(ended.si_pid, 0)


def survivors() -> Iterator[Survivor]:
    """The descendants that are still running."""
    children: dict[int, list[tuple[int, str]]] = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            head, _, fields = path.read_text(errors="replace").rpartition(")")
            pid, _, name = head.partition(" (")
            children.setdefault(int(fields.split()[1]), []).append((int(pid), name))
    family = list(children.get(os.getpid(), []))
    for member, name in family:
        family += children.get(member, [])
        with suppress(OSError):
            maps = Path(f"/proc/{member}/maps").read_bytes()
            yield Survivor(member, name, b"/libaclshim.so" in maps)
