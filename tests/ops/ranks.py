"""Communicators for the cases of several ranks, which one thread drives. Rank r is on device r."""

from contextlib import contextmanager
from functools import cache

from aclshim import ffi, lib
from ops.calling import message

_contexts = []  # of ranks 1 and up; rank 0 has the thread's own
_communicators = {}  # by the number of ranks


@cache
def device_count():
    count = ffi.new("uint32_t *")
    assert lib.aclrtGetDeviceCount(count) == 0, message()
    return count[0]


@contextmanager
def as_rank(rank):
    if rank == 0:
        yield
        return
    own, made = ffi.new("aclrtContext *"), ffi.new("aclrtContext *")
    assert lib.aclrtGetCurrentContext(own) == 0, message()
    while len(_contexts) < rank:
        assert lib.aclrtCreateContext(made, len(_contexts) + 1) == 0, message()
        _contexts.append(made[0])
    assert lib.aclrtSetCurrentContext(_contexts[rank - 1]) == 0, message()
    try:
        yield
    finally:
        lib.aclrtSetCurrentContext(own[0])


def group_name(count, rank):
    if count not in _communicators:
        made = ffi.new("HcclComm[]", count)
        with as_rank(count - 1):  # so that every device has a context
            assert lib.HcclCommInitAll(count, list(range(count)), made) == 0, message()
        _communicators[count] = list(made)
    name = ffi.new("char[128]")
    assert lib.HcclGetCommName(_communicators[count][rank], name) == 0, message()
    return ffi.string(name).decode()


def disband():
    while _communicators:
        for communicator in _communicators.popitem()[1]:
            assert lib.HcclCommDestroy(communicator) == 0, message()
    while _contexts:
        assert lib.aclrtDestroyContext(_contexts.pop()) == 0, message()
