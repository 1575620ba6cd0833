"""Where descendants send the lines that they cannot append to the report.

It serves those whose environment was cleared, and those that may not write the file. They find it
by the identity of this process; src/report/supervisor.c is the other end.
"""

import os
import socket
import struct
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

MAX_LINE_BYTES = 1 << 18
SEND_SECONDS = 1  # between a sender's connecting and its line
CREDENTIALS = struct.Struct("iII")
START_TIME_FIELD = 19  # of /proc/PID/stat, after the name

_listeners: "weakref.WeakSet[socket.socket]" = weakref.WeakSet()


def _close_inherited() -> None:
    for listener in _listeners:
        listener.close()


os.register_at_fork(after_in_child=_close_inherited)


class Inbox:
    def __init__(self) -> None:
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.setblocking(False)
        _listeners.add(self._listener)
        # It fails if an outer report of this process has the name, and then gets the lines.
        with suppress(OSError):
            fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
            self._listener.bind(f"\0aclshim/{os.getpid()}/{int(fields[START_TIME_FIELD])}")
            self._listener.listen(socket.SOMAXCONN)

    def lines(self) -> Iterator[bytes]:
        """Those that have come. Other users are not heard, unless we are root and may be theirs."""
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as sender:
                    peer = sender.getsockopt(
                        socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size
                    )
                    _, user, _ = CREDENTIALS.unpack(peer)
                    sender.settimeout(SEND_SECONDS)
                    if os.geteuid() in (0, user) and (line := sender.recv(MAX_LINE_BYTES)):
                        yield line

    def close(self) -> None:
        self._listener.close()
