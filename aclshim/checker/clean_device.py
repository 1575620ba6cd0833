"""Keeps one test's pending work and faults from reaching the next."""

from aclshim._device import set_device, synchronize
from aclshim._library import lib

TIMEOUT_MILLISECONDS = 5000


def settle_device() -> None:
    set_device(0)
    # A fault is returned once. A second failure is a stopped context, or a wait that cannot end.
    if all(lib.aclrtSynchronizeDeviceWithTimeout(TIMEOUT_MILLISECONDS) for _ in range(2)):
        lib.aclrtResetDeviceForce(0)
        set_device(0)
    synchronize()
    lib.aclGetRecentErrMsg()
    lib.aclrtGetLastError(lib.ACL_RT_THREAD_LEVEL)
