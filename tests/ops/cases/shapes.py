"""Rearranging, joining, padding and diagonals."""

import torch
import torch.nn.functional as F

from ops.case import COMPLEXES, ROWS, Number, Refused, T, case, gradients, vary

VALUE = vary(Number(2.5, 2), Number(-0.75, 0))
LONGEST = 2**63 - 1


def slices(rank, starts, ends, axes, steps):
    every = [slice(None)] * rank
    for start, end, axis, step in zip(starts, ends, axes or range(rank), steps, strict=False):
        every[axis] = slice(start, end, step)
    return tuple(every)


def assign(x, values, starts, ends, steps, axes):
    x = x.clone()
    x[slices(x.dim(), starts, ends, axes, steps)] = values
    return x


def unfold_backward(grad, sizes, dim, size, step):
    return gradients(lambda x: x.unfold(dim, size, step), grad, torch.zeros(sizes))


case(
    "Slice",
    lambda x, dim, start, end, step: x[slices(3, [start], [end], [dim], [step])],
    T(ROWS, 9, 7),
    vary(1, -1),
    vary(1, -5, -100, 8),
    vary(8, LONGEST, -2, 3),
    vary(1, 2, 3, 1, Refused(0)),
)
BOUNDS = (vary([1, -4], [0, 2]), vary([7, 100], [-5, 6]))
STEPS = vary([2, 1], [1, 3])
case(
    "SliceV2",
    lambda x, *rest: x[slices(3, *rest)],
    T(7, 9, 8),
    *BOUNDS,
    vary([1, -1], [2, 0]),
    STEPS,
)
case(
    "StridedSliceAssignV2",
    assign,
    T(7, 9, 8),
    vary(T(7, 3, 4), T(2, 2, 8)),
    *BOUNDS,
    STEPS,
    vary([1, -1], None),
)
case("Permute", torch.permute, T(ROWS, 4, 5), vary([2, 0, 1], [0, -1, 1], Refused([0, 0, 1])))
case("Permute", torch.permute, T(3, 301, 403), [0, 2, 1], large=True)
case("Permute", torch.permute, T(135, 2, 147), [2, 1, 0])
case("Expand", torch.Tensor.expand, T(3, 1), vary([2, 3, 4], [-1, 0], Refused([4, 4])))
case(
    "Flatten",
    lambda x, axis: x.reshape(x.shape[:axis].numel(), -1),
    T(2, 3, 4),
    vary(0, 2, -2, Refused(3)),
)
case("Flip", torch.flip, T(ROWS, 4, 5), vary([0], [-1, 1], []))
case("Roll", torch.roll, T(ROWS, 4, 5), vary([2], [-7, 1, 1], [13]), vary([1], [2, 0, 2], []))
case("Repeat", torch.Tensor.repeat, T(ROWS, 4), vary([2, 3], [2, 1, 2], [0, 1]))
case("Repeat", torch.Tensor.repeat, T(), vary([], [3]))
case("ChannelShuffle", torch.channel_shuffle, T(2, 6, 5), vary(2, 3, Refused(4)))
case(
    "UnfoldGrad",
    unfold_backward,
    vary(T(4, 5, 3), T(2, 2, 4)),
    vary([9, 5], [2, 5]),
    vary(0, 1),
    vary(3, 4),
    vary(2, 1),
)

PARTS = vary([T(2, ROWS, 4), T(0), T(1, ROWS, 4)], [T(2, 3, 4), T(2, 3, 0), T(2, 3, 5)], [T(0)])
case("Cat", torch.cat, PARTS, vary(0, -1))
case("Cat", torch.cat, [T(2, 3), T(2, 4, dtype="int8")], 1, dtypes=("float16", "int32"))
case("Stack", torch.stack, vary([T(ROWS, 4)] * 3, [T()] * 2, [T(2, 3)]), vary(1, 0, -1))
case("ChunkCat", torch._chunk_cat, [T(2, 5, 3), T(5, 4)], vary(0, 0, Refused(1)), vary(2, 3))
case("SplitTensor", lambda *given: list(torch.split(*given)), T(5, 7), vary(2, 7), vary(0, -1))
case(
    "SplitWithSize",
    lambda *given: list(torch.split(*given)),
    T(5, 7),
    vary([2, 3], [1, 0, 6], Refused([2, 2])),
    vary(0, -1),
)

case(
    "ConstantPadNd",
    lambda x, pad, value: F.pad(x, pad, value=value),
    T(ROWS, 4, 5),
    vary([1, 2], [2, -1, -2, 3, 1, 0], [], Refused([1])),
    VALUE,
)


def pad_cases(name, mode, axes):
    def forward(x, padding):
        return F.pad(x, padding, mode)

    def backward(grad, x, padding):
        return gradients(lambda leaf: forward(leaf, padding), grad, x)

    sizes = (3, 4, 5)[-axes:]
    inputs = vary(T(2, *sizes), T(ROWS, 2, *sizes))
    paddings = vary([4, 1, 0, 3, 2, 2][: 2 * axes], [-1, 2, 1, -1, 0, 1][: 2 * axes])
    grad = T(of=lambda given: forward(*given[1:]).cumsum(-1).sin())
    case(f"{name}Pad{axes}d", forward, inputs, paddings)
    if axes == 2 and name != "Circular":  # bfloat16 may not be cropped
        case(f"{name}Pad2dBackward", backward, grad, inputs, paddings[0], dtypes=("bfloat16",))
        others = ("float32", "float16", "float64", *COMPLEXES)
        case(f"{name}Pad2dBackward", backward, grad, inputs, paddings, dtypes=others)
    else:
        case(f"{name}Pad{axes}dBackward", backward, grad, inputs, paddings)


for count in (1, 2, 3):
    pad_cases("Reflection", "reflect", count)
    pad_cases("Replication", "replicate", count)
for count in (2, 3):
    pad_cases("Circular", "circular", count)

DIAGONALS = vary(0, 2, -1, 2**62, -(2**62))
case("Tril InplaceTril", torch.tril, T(ROWS, 4, 5), DIAGONALS)
case("Triu InplaceTriu", torch.triu, T(ROWS, 4, 5), DIAGONALS)
case("Triu", torch.triu, T(3, 301, 200), 1, large=True)
case("Diag", torch.diag, vary(T(4, 6), T(ROWS)), vary(0, 2, -1, -3, 9))
case("DiagFlat", torch.diagflat, T(2, 3), vary(0, 2, -1))
case(
    "InplaceFillDiagonal",
    lambda x, value, wrap: x.clone().fill_diagonal_(value, wrap),
    vary(T(9, 3), T(9, 3), T(3, 3, 3), T(2, 7)),
    VALUE,
    vary(False, True),
)
case(
    "InplaceFillDiagonal",
    lambda x, *_: x.clone().fill_diagonal_(2**24),
    *(T(3, 3), 2**24 + 1, False),
    dtypes=("int64", "float64"),
)
case("Eye", torch.eye, vary(3, 5, 0), vary(4, 2))
