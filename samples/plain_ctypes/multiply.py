"""Multiplies two vectors through the vendor-named libraries, with nothing but ctypes.

aclshim run python multiply.py
"""

import ctypes
from ctypes import byref, c_float, c_int64, c_size_t, c_uint64, c_void_p

ACL_FLOAT = 0
ACL_FORMAT_ND = 2
ACL_MEM_MALLOC_HUGE_FIRST = 0
HOST_TO_DEVICE = 1
DEVICE_TO_HOST = 2

Vector = c_float * 4
SIZE = c_size_t(ctypes.sizeof(Vector))

acl = ctypes.CDLL("libascendcl.so")
base = ctypes.CDLL("libnnopbase.so")
ops = ctypes.CDLL("libopapi.so")

# ctypes takes results and bare integers for C ints, so anything wider is spelled out.
acl.aclGetRecentErrMsg.restype = ctypes.c_char_p
base.aclCreateTensor.restype = c_void_p


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(acl.aclGetRecentErrMsg().decode())


def allocate(size: c_size_t) -> c_void_p:
    memory = c_void_p()
    check(acl.aclrtMalloc(byref(memory), size, ACL_MEM_MALLOC_HUGE_FIRST))
    return memory


def describe(memory: c_void_p) -> c_void_p:
    shape, rank, offset = (c_int64 * 1)(4), c_uint64(1), c_int64(0)
    return c_void_p(
        base.aclCreateTensor(
            shape, rank, ACL_FLOAT, None, offset, ACL_FORMAT_ND, shape, rank, memory
        )
    )


stream = c_void_p()
check(acl.aclInit(None))
check(acl.aclrtSetDevice(0))
check(acl.aclrtCreateStream(byref(stream)))

memories = [allocate(SIZE) for _ in range(3)]
tensors = [describe(memory) for memory in memories]
check(acl.aclrtMemcpy(memories[0], SIZE, Vector(1, 2, 3, 4), SIZE, HOST_TO_DEVICE))
check(acl.aclrtMemcpy(memories[1], SIZE, Vector(10, 20, 30, 40), SIZE, HOST_TO_DEVICE))

workspace_size, executor = c_size_t(), c_void_p()
check(ops.aclnnMulGetWorkspaceSize(*tensors, byref(workspace_size), byref(executor)))
workspace = None
if workspace_size.value > 0:
    workspace = allocate(workspace_size)
    memories.append(workspace)
check(ops.aclnnMul(workspace, workspace_size, executor, stream))
check(acl.aclrtSynchronizeStream(stream))

product = Vector()
check(acl.aclrtMemcpy(product, SIZE, memories[2], SIZE, DEVICE_TO_HOST))
print(list(product))

for tensor in tensors:
    check(base.aclDestroyTensor(tensor))
for memory in memories:
    check(acl.aclrtFree(memory))
check(acl.aclrtDestroyStream(stream))
check(acl.aclrtResetDevice(0))
check(acl.aclFinalize())
