"""Gathers, scatters, subscripts, masks and embeddings."""

import numpy as np
import torch
import torch.nn.functional as F

from ops.case import FLOATS, INTEGERS, ROWS, Number, Out, Refused, T, case, gradients, vary

VALUE = vary(Number(2.5, 2), Number(-0.75, 0))


def below(size, *shape, low=0, dtype="int64"):
    return T(*shape, low=low, high=size - 1, dtype=dtype)


def listed(values, dtype="int64"):
    return T(values=values, dtype=dtype)


def mask(*shape):
    return T(*shape, dtype="bool")


def blank(*shape):
    """The reference of a call that faults or is refused."""
    return lambda first, *_: first.new_zeros(shape)


def take(x, dim, index):
    return torch.as_tensor(np.take(x.numpy(), index.numpy(), dim))


def take_keeping(x, dim, index):
    return take(x, dim, torch.atleast_1d(index))


def take_batched(x, dim, index, _batch_dims, _mode):
    return take(x, dim, index)


case(
    "GatherV2",
    take_keeping,
    T(4, 5, 6),
    vary(0, 1, -1),
    vary(below(4, ROWS, 2), below(5, dtype="int32")),
)
case("GatherV2", take, T(500, 300), vary(0, 1), below(300, 700), large=True)
case("GatherV2 IndexSelect", blank(2, 3), T(4, 3), 0, listed([1, 4]), fault=True)
case("GatherV2", lambda x, _, index: x[index], T(4, 3), 0, listed([1, -1, -4]))
case("GatherV2", blank(2, 3), T(4, 3), 0, listed([1, -5]), fault=True)
case("IndexSelect", blank(2, 3), T(4, 3), 0, listed([1, -1]), fault=True)
case(
    "GatherV3",
    take_batched,
    T(3, 5, 4),
    vary(0, Refused(1), 0),
    below(3, 2, 6),
    vary(0, 0, Refused(1)),
    1,
)
case("GatherV3", take_batched, T(3, 3), 0, below(3, 2), 0, vary(1, Refused(0)), dtypes=("int8",))
case("IndexSelect", torch.index_select, T(4, 5, 6), vary(0, -1, 1), vary(below(4, ROWS), below(4)))
case("IndexSelect", torch.index_select, T(), 0, below(1, 1))
case(
    "Gather",
    lambda x, dim, index: x.gather(dim, index % x.shape[dim]),
    T(4, 5, 4),
    vary(0, -1),
    vary(below(4, 7, ROWS, 4, low=-4), below(4, 2, 5, 9, dtype="int32")),
)
case("Gather", blank(1, 2), T(4, 3), 1, listed([[0, -4]]), fault=True)
case(
    "GatherNd",
    lambda x, indices, _: x[indices.unbind(-1)],
    T(4, 5, 6),
    vary(below(4, 3, 2, 2), below(4, 5, 3, low=-4)),
    vary(False, True),
)
case("GatherNd", blank(1), T(4, 3), listed([[0, -1]]), False, fault=True)
case("Take", torch.take, T(4, 5, 3), below(60, ROWS, 7, low=-60))
case("Take", blank(1), T(4, 3), listed([12]), fault=True)


def interleave(x, repeats, *rest):
    return x.repeat_interleave(repeats, *rest[:-1])


COUNTS = vary(listed([2, 0, 3]), listed([2], "int32"))
case("RepeatInterleave", interleave, T(1, 3), COUNTS, vary(5, 6))
case("RepeatInterleaveWithDim", interleave, T(3, 2, 3), COUNTS, vary(0, -1), vary(5, 6))
case("RepeatInterleaveInt", interleave, T(2, 3), vary(2, 0), vary(12, 0))
case("RepeatInterleaveIntWithDim", interleave, T(2, 3, 4), vary(2, 3), vary(1, -1), vary(6, 12))
case(
    "RepeatInterleaveTensor",
    lambda r, _: torch.repeat_interleave(r),
    vary(T(values=[2, 0, 3]), T(values=[2])),
    vary(5, 2),
)


def interleave_backward(grad, counts, dim):
    return gradients(lambda x: x.repeat_interleave(counts, dim), grad, torch.zeros(3, 2, 3))


case("RepeatInterleaveGrad", interleave_backward, T(5, 2, 3), COUNTS[0], 0)
case("RepeatInterleaveGrad", interleave_backward, T(3, 2, 6), COUNTS[1], -1, inferred=False)
for wrong in ([1, 1], [3, 3], [5, -1]):
    case("RepeatInterleave", blank(4), T(2), listed(wrong), 4, fault=True)


def scatter(x, dim, index, source, reduce=1, _include_self=True):
    if not torch.is_tensor(source):
        source = torch.full(index.shape, source, dtype=x.dtype)
    index = index % x.shape[dim] if x.dim() else index
    if reduce == 0:
        return x.scatter(dim, index, source)
    return x.scatter(dim, index, source, reduce=["add", "multiply"][reduce - 1])


PLACES = (T(4, 5, 4), vary(0, -1, 1), below(4, 3, ROWS, 4, low=-4))
SOURCE = T(4, 3, 6)
case("Scatter InplaceScatter", scatter, *PLACES, SOURCE, vary(0, 1, 2, Refused(3)))
case("ScatterValue InplaceScatterValue", scatter, *PLACES, VALUE, vary(0, 1, 2))
case("ScatterAdd", scatter, *PLACES, SOURCE)
case("ScatterAdd", scatter, T(), 0, below(1), T())
case("ScatterAdd", scatter, T(90000), 0, below(2, 5000), T(5000, low=0), dtypes=("float16",))
case("ScatterAdd", blank(4), T(4), 0, listed([0, 4]), T(2), fault=True)
case("InplaceScatter", blank(4), T(4), 0, listed([0, -5]), T(2), 0, fault=True)
case(
    "ScatterReduce InplaceScatterReduce",
    scatter,
    *PLACES,
    SOURCE,
    vary(1, Refused(2), Refused(0), Refused(3), 1),
    vary(*[True] * 4, Refused(False)),
    dtypes=("float32",),
)

LINES = (T(5, 4, 5), vary(0, -1), listed([4, 0, 2]), vary(T(3, 4, 5), T(5, 4, 3)))
case("InplaceIndexCopy", torch.index_copy, *LINES)
case("IndexCopy", lambda *given: torch.index_copy(*given[:4]), *LINES, T(5, 4, 5))
case("InplaceIndexCopy", blank(4, 2), T(4, 2), 0, listed([0, 4]), T(2, 2), fault=True)


def index_add(x, dim, index, source, alpha, _mode=0):
    return x.index_add(dim, index, source, alpha=alpha)


REPEATED = (T(3, 4, 3), vary(0, -1), below(3, 7), vary(T(7, 4, 3), T(3, 4, 7)))
case("IndexAdd", index_add, *REPEATED, vary(1, Number(-1.5, 3)))
NUMERIC = (*FLOATS, *INTEGERS)
case("IndexAddV2", index_add, *REPEATED, vary(1, Number(-1.5, 3)), vary(0, 1), dtypes=NUMERIC)
case("IndexAddV2", index_add, *REPEATED, vary(True, Refused(1)), 0, dtypes=("bool",))
case(
    "IndexFill InplaceIndexFill", torch.index_fill, T(5, 6), vary(0, 1), below(5, 3, low=-5), VALUE
)
case(
    "IndexFillTensor InplaceIndexFillTensor",
    lambda x, dim, index, value: x.index_fill(dim, torch.tensor(index, dtype=torch.int64), value),
    T(5, 6),
    vary(0, -1),
    vary([0, 3], [-1], [], Refused([6])),
    VALUE,
)
case(
    "ScatterNd ScatterNdUpdate",
    lambda x, indices, updates: x.index_put(indices.unbind(-1), updates),
    T(4, 5, 3),
    vary(listed([[3, 1], [0, 4]]), listed([[[2], [0]]], "int32")),
    vary(T(2, 3), T(1, 2, 5, 3)),
)
case("ScatterNd", blank(4, 2), T(4, 2), listed([[1, 0], [0, 2]]), T(2), fault=True)
case("InplacePut", torch.put, T(3, 4), below(12, 2, 5, low=-12), T(10), vary(False, True))
case(
    "TfScatterAdd",
    lambda x, indices, updates: x.index_put((indices,), updates, True),
    T(3, 4),
    below(3, 2, 3),
    T(2, 3, 4),
)


case(
    "TfScatterAdd",
    lambda x, indices, updates: x.index_put(tuple(indices.T), updates, True),
    T(3, 4, 2),
    vary(below(3, 5, 2), below(3, 5, 1)),
    vary(T(5, 2), T(5, 4, 2)),
)


def coalesce(_count, groups, coordinates, values, found, sums):
    return found.index_put((groups,), coordinates), sums.index_add(0, groups, values)


for groups, fault in (([2, 0, 2], False), ([2, 3, 2], True)):
    case(
        "CoalesceSparse",
        (lambda *given: given[-2:]) if fault else coalesce,
        listed([3], "int32"),
        listed(groups, "int32"),
        listed([[4, 1], [0, 2], [4, 1]]),
        T(3, 5),
        below(9, 3, 2),
        T(3, 5),
        lead=3,
        fault=fault,
    )


def subscript(indices):
    return tuple(index if index.numel() else slice(None) for index in indices)


def put(x, indices, values, accumulate, _unsafe):
    indices = [index if index.numel() else None for index in indices]
    return torch.ops.aten.index_put(x, indices, values, accumulate)


ALL = T(0, dtype="float32")  # as torch-npu passes a full slice
SUBSCRIPTS = vary(
    [below(4, 3, 2, low=-4)],
    [ALL, below(5, 3, 1), below(3, 2, dtype="int32")],
    [below(4, 2), ALL, below(3, 2)],
    [mask(4, 5)],
    [ALL, listed([True, False, True, True, False], "bool"), below(3, 3)],
)
for indices in SUBSCRIPTS:
    by_number = all(index.dtype != "bool" for index in indices)
    case("Index", lambda x, indices: x[subscript(indices)], T(4, 5, 3), indices, inferred=by_number)
case("Index", blank(1, 3), T(4, 3), [listed([-5])], fault=True)
case("Index", blank(2, 3), T(2, 3), [listed([True, False], "bool")], fault=True)
UPDATES = vary(T(3, 2, 5, 3), T(2), T(2, 1), T(3), T())
case("IndexPutImpl", put, T(4, 5, 3), SUBSCRIPTS, UPDATES, True, False)
case("IndexPutImpl", put, T(4, 5, 3), SUBSCRIPTS, UPDATES, False, True, dtypes=("float16",))
case("IndexPutImpl", lambda x, *_: x, T(4, 3), [ALL], T(), False, False)
case("IndexPutImpl", blank(4), T(4), [listed([0, 4])], T(2), False, True, fault=True)


def masked_select(x, chosen):
    return Out(x.masked_select(chosen), allocated=(torch.broadcast_tensors(x, chosen)[0].numel(),))


case("InplaceMaskedFillScalar", torch.masked_fill, T(3, 37), mask(37), VALUE, elementwise=True)
case("InplaceMaskedFillTensor", torch.masked_fill, T(ROWS, 37), mask(ROWS, 1), T())
case("InplaceMaskedScatter", torch.masked_scatter, T(ROWS, 7), mask(7), T(5, 5))
case("InplaceMaskedScatter", blank(2), T(2), listed([True, True], "bool"), T(1), fault=True)
case("MaskedSelect", masked_select, T(ROWS, 1, 7), vary(mask(4, 7), listed([False], "bool")))
SPARSE = vary(T(ROWS, 4, 5, low=0, high=1), T(), listed(0.0, None), listed([0, 0], None))
case("Nonzero", lambda x: Out(x.nonzero(), "int64", (x.numel(), x.dim())), SPARSE)
case(
    "Nonzero",
    lambda x: Out(x.nonzero(), "int64", (4, 1)),
    listed([0, -0.0, torch.nan, 2], None),
    dtypes=FLOATS,
)
case("NonzeroV2", lambda x: Out(x.nonzero().T, "int64", (x.dim(), x.numel())), SPARSE)


def embedding_backward(grad, indices, rows, padding, scale):
    padding = padding if padding < rows else None

    def forward(weight):
        return F.embedding(indices, weight, padding, scale_grad_by_freq=scale)

    return gradients(forward, grad, torch.zeros(rows, grad.shape[-1]))


def embedding_bag(weight, indices, offsets, _scale, mode, _sparse, weights, last, padding):
    out, _, _, winners = torch.embedding_bag(
        weight.requires_grad_(),
        indices,
        offsets,
        False,
        min(mode, 2),
        False,
        weights,
        last,
        None if padding < 0 else padding,
    )
    bags = torch.bucketize(torch.arange(len(indices)), offsets, right=True) - 1
    sizes = torch.bincount(bags[indices != padding], minlength=len(out)) * (mode != 0)
    return out, bags, sizes, winners if mode >= 2 else sizes


case("Embedding", lambda weight, indices: weight[indices], T(9, 5), below(9, ROWS, 4))
case("Embedding", blank(2, 5), T(9, 5), listed([5, -1]), fault=True)
case(
    "EmbeddingDenseBackward",
    embedding_backward,
    T(ROWS, 4, 5),
    below(6, ROWS, 4),
    vary(6, 9),
    vary(2**64 - 1, 2, 0),
    vary(False, False, True),
)
case("EmbeddingDenseBackward", embedding_backward, T(5000, 2, low=0), below(2, 5000), 2, 2, False)
case("EmbeddingDenseBackward", blank(2, 5), T(1, 5), listed([2]), 2, 0, False, fault=True)
case(
    "EmbeddingRenorm",
    lambda weight, *rest: torch.embedding_renorm_(weight.clone(), *rest),
    T(6, 5),
    below(6, 2, 4),
    vary(3.5, 1.0, 2.5),
    vary(2.0, 1.0, torch.inf),
)
case(
    "EmbeddingBag",
    embedding_bag,
    T(6, 5),
    listed([1, 4, 2, 2, 5, 0, 3]),
    vary(listed([0, 3, 3, 5]), listed([0, 3, 3, 7])),
    False,
    vary(0, 1, 2, 3, 1, 0),
    False,
    vary(T(7), None, None, None, None, None),
    vary(False, True),
    vary(-1, 2),
)
