"""The argument of --fail."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

MAX_FAILURES = 64
POINTS = {
    "allocation": "allocation",
    "alloc": "allocation",
    "malloc": "allocation",
    "launch": "launch",
    "sync": "sync",
    "synchronisation": "sync",
    "synchronization": "sync",
}


@dataclass(frozen=True)
class Failure:
    point: str
    number: int
    and_later: bool

    def __str__(self) -> str:
        """As the library reads it from ACLSHIM_FAIL."""
        return f"{self.point}:{self.number}{'+' if self.and_later else ''}"


def parse_failure(text: str) -> Failure:
    parts = re.fullmatch(r"([a-z]+)\s*[:=]\s*([0-9]{1,18})(\+?)", text.strip().lower())
    if parts is None or parts[1] not in POINTS or int(parts[2]) == 0:
        raise ValueError(
            f"--fail takes allocation:N, launch:N or sync:N, with N from 1, but was given {text!r}"
        )
    return Failure(POINTS[parts[1]], int(parts[2]), bool(parts[3]))


def parse_failures(specs: Iterable[str]) -> list[Failure]:
    """Raises ValueError."""
    failures = [parse_failure(text) for spec in specs for text in spec.split(",")]
    if len(failures) > MAX_FAILURES:
        raise ValueError(f"--fail takes at most {MAX_FAILURES} failures; N+ fails every later one")
    return failures
