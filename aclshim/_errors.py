"""Statuses as exceptions."""

from aclshim._library import CData, ffi, lib


class AclError(RuntimeError):
    """The library refused a call. `code` is its status, and `message` its sentence."""

    __module__ = "aclshim"

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} (error {self.code})"


def take_message() -> str:
    """The sentence of this thread's latest refusal. Older ones, from raw calls, are dropped."""
    text = lib.aclGetRecentErrMsg()
    if not text:
        return "The call failed."
    latest: str = ffi.string(text).decode(errors="replace").strip().splitlines()[-1]
    return latest.split(": ", 1)[-1]  # Less the vendor's message code, such as EZ1001.


def check(status: int) -> None:
    if status:
        raise AclError(status, take_message())


def created(handle: CData) -> CData:
    """The result of an aclCreate function, which is null if its arguments were refused."""
    if not handle:
        raise AclError(lib.ACLNN_ERR_PARAM_INVALID, take_message())
    return handle
