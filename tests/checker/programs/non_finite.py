"""Each line that must be blamed ends with the operator, and a part of the message."""

import numpy as np

import aclshim
from aclshim import atb, ffi, lib, ops, pypto

INF, NAN = np.inf, np.nan


def half(*values):
    return aclshim.tensor(np.array(values, np.float16))


def filled(shape, value):
    return aclshim.tensor(np.full(shape, value, np.float16))


# Overflows, and what merely spreads.
big = half([1, 2], [300, 4])
wild = ops.mul(big, big)  # aclnnMul: out[1, 0] = inf is made from finite inputs (1 of the float16
ops.mul(big, half(2))
ops.add(wild, big, 1)
ops.matmul(wild, big, cube_math_type=0)
ops.exp(half(NAN, 1))
ops.exp(half(NAN, INF, 12))  # aclnnExp: out[2] = inf
ops.muls(big.T, 400)  # aclnnMuls: out[0, 1] = inf
ops.exp(big[:, 1:])
ops.exp(big[:, :1])  # aclnnExp: the largest input is self[1, 0] = 300
ops.div(half(1), half(0))  # aclnnDiv: out[0] = inf
ops.sqrt(half(4, -1))  # aclnnSqrt: out[1] = nan is made from finite inputs
ops.cast(aclshim.tensor(np.float32([1, -1e5])), "float16")  # aclnnCast: self[1] = -100000
ops.cast(aclshim.tensor(np.int32([70000])), "float16")  # aclnnCast: self[0] = 70000
ops.cast(aclshim.tensor(np.float32([1, -INF])), "float16")
z = aclshim.tensor(np.complex64([1, 1e30j]))
ops.mul(z, z)  # aclnnMul: out[1] =

# In place, the inputs are gone by the time that the result is seen.
x = half(1, 60000)
ops.inplace_muls(x, 2)  # aclnnInplaceMuls: the largest input is selfRef[1] = 60000
ops.inplace_muls(x, 2)
assert x.numpy().tolist() == [4, INF]
x = half(1, 60000)
ops.add(x, x, 1, x)  # aclnnAdd: self[1] = 60000
pair = [half(1, INF), half(1, 20)]
ops.foreach_exp(pair, pair)  # aclnnForeachExp: out[1][1] = inf

# Fills and masks.
hidden = aclshim.tensor(np.array([False, True]))
ops.inplace_fill_scalar(half(1, 2), -INF)
ops.inplace_masked_fill_scalar(half(1, 2), hidden, -INF)
ops.inplace_masked_fill_scalar(half(1, 2), hidden, -1e9)  # aclnnInplaceMaskedFillScalar: -1e+09
ops.constant_pad_nd(half(1, 2), [1, 1], -INF)
ops.clamp_min(half(1, 2), INF)
ops.s_where(hidden, half(-INF, -INF), half(1, 2))
mask = half([0, -INF], [0, 0])
ops.softmax(ops.add(big, mask, 1), -1)
ops.addmm(mask, big, filled((2, 2), 1), 1, 1, cube_math_type=0)
ops.addmm(mask, big, filled((2, 2), 300), 1, 1, cube_math_type=0)  # aclnnAddmm: out[1, 0] = inf
ops.softmax(half([0, -INF], [-INF, -INF]), -1)  # aclnnSoftmax: out[1, 0] = nan is made from an inf
ops.sub(wild, wild, 1)  # aclnnSub: the first being self[1, 0] = inf

# Infinite by definition.
assert ops.log_sum_exp(filled((2, 0), 0), [1]).numpy().tolist() == [-INF, -INF]
assert ops.log_sum_exp(half([-INF, -INF]), [1]).numpy().tolist() == [-INF]
top = ops.apply_top_k_top_p(half([1, 2]), None, aclshim.tensor(np.int32([1])))
assert top.numpy().tolist() == [[-INF, 2]]

# Rows that are unwritten, or that no index picks.
rows = aclshim.empty((2, 2), "float16")
ops.inplace_fill_scalar(rows[:1], 1)
ops.log(rows)
ops.muls(rows, 1e5)  # aclnnMuls: (2 of the
ops.embedding(half([1, 2], [INF, NAN]), aclshim.tensor(np.int64([0, 1])))

# ATB, with a blocked weight.
linear = atb.Operation(atb.LinearParam(hasBias=False))
weight = aclshim.to_nz(filled((16, 32), 100))
linear(filled((2, 32), 1), weight)
linear(filled((2, 32), 50), weight)  # *: = inf is made from finite inputs (32 of


def legacy_mul(factor):
    """The arguments of Mul, for 300 on the device and this factor on the host."""
    descs = [lib.aclCreateTensorDesc(lib.ACL_FLOAT16, 1, [1], lib.ACL_FORMAT_ND) for _ in range(3)]
    lib.aclSetTensorPlaceMent(descs[1], 1)
    x, host, out = half(300), np.float16([factor]), half(0)
    addresses = (x.data_ptr, host.ctypes.data, out.data_ptr)
    buffers = [lib.aclCreateDataBuffer(ffi.cast("void *", at), 2) for at in addresses]
    yield b"Mul", 2, descs[:2], buffers[:2], 1, descs[2:], buffers[2:], ffi.NULL, ffi.NULL
    assert np.isinf(out.numpy()).all()
    for desc, buffer in zip(descs, buffers, strict=True):
        lib.aclDestroyTensorDesc(desc)
        lib.aclDestroyDataBuffer(buffer)


for arguments in legacy_mul(-INF):
    lib.aclopExecuteV2(*arguments)
for arguments in legacy_mul(400):
    lib.aclopExecuteV2(*arguments)  # Mul: [0] = 400

# A graph is judged at each replay.
x, y, stream = half(1), half(0), aclshim.Stream()
aclshim.synchronize()
with stream:
    graph = ffi.new("aclmdlRI *")
    assert lib.aclmdlRICaptureBegin(stream.handle, 0) == 0
    ops.exp(x, y)  # aclnnExp: self[0] = 20
    assert lib.aclmdlRICaptureEnd(stream.handle, graph) == 0
    for value in (2, 20):
        ops.inplace_fill_scalar(x, value)
        assert lib.aclmdlRIExecuteAsync(graph[0], stream.handle) == 0
aclshim.synchronize()
lib.aclmdlRIDestroy(graph[0])

# PyPTO.
tile = pypto.from_torch(np.float16([[-INF, 1], [300, 60000]]))
squares = tile * tile  # pypto.mul: result[1, 0] = inf is made from finite inputs (2 of
squares + 1
squares - squares  # pypto.sub: result[0, 0] = nan is made from an infinity
tile[1:] @ pypto.full([2, 2], 2.0, pypto.DT_FP16)  # pypto.matmul: magnitude 60000
tile[:1] @ pypto.full([2, 2], 2.0, pypto.DT_FP16)
pypto.cast(pypto.full([2], 1e5, pypto.DT_FP32), pypto.DT_FP16)  # pypto.cast: result[0] = inf
pypto.sum(pypto.full([2, 2], 3e38, pypto.DT_FP32), 1)  # pypto.sum: result[0] = inf
