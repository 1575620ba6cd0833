"""`pypto.runtime` and `pypto.platform`: the device that kernels run on."""

from typing import NamedTuple


class _Platform(NamedTuple):
    npuarch: str


platform = _Platform(npuarch="DAV_2201")


def _device_synchronize() -> None:
    """A kernel has finished when its call returns, so there is nothing to wait for."""
