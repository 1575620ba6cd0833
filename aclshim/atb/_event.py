"""The kind of event that ATB's Event operation works with."""

from aclshim import _streams
from aclshim._library import CData, lib


class Event(_streams.Event):
    """An event that can be reset, which a WAIT does to it and a plain aclshim.Event forbids."""

    __module__ = "aclshim.atb"

    @staticmethod
    def _create(handle: CData) -> int:
        return int(lib.aclrtCreateEventWithFlag(handle, lib.ACL_EVENT_SYNC))
