"""Writing runs of elements at places that tensors give."""

import torch

from ops.case import Out, Refused, T, case, vary


def listed(values, dtype="int64"):
    return T(values=values, dtype=dtype)


def unchanged(first, *_):
    return first


def scatter_runs(x, starts, updates, axis):
    x = x.clone()
    pairs = starts.tolist() if starts.dim() == 2 else enumerate(starts.reshape(-1).tolist())
    for (batch, start), update in zip(pairs, updates, strict=True):
        x.narrow(axis, start, updates.shape[axis])[batch] = update
    return x


RUNS = vary(T(2, 3, 2, 5), T(2, 3, 6, 1))
STARTS = vary(listed([4, 1]), listed([4, 1]), listed([[2, 4], [0, 1]]), listed([[1, 0], [1, 3]]))
case("InplaceScatterUpdate", scatter_runs, T(3, 3, 6, 5), STARTS, RUNS, vary(-2, 3))
case("InplaceScatterUpdate", scatter_runs, T(2, 4), listed(1), T(1, 2), 1)
OUTSIDE = vary(listed([3]), listed([[1, 0]]))
case("InplaceScatterUpdate", unchanged, T(1, 4), OUTSIDE, T(1, 2), 1, fault=True)


def quantised_scatter(x, starts, updates, scales, zeros, axis, *_):
    levels = updates / scales.flatten() + (0 if zeros is None else zeros.flatten())
    return Out(scatter_runs(x, starts, levels.round().clamp(-128, 127).long(), axis), steps=1)


for dtype, scale, zero in (("float16", "float32", "int32"), ("bfloat16",) * 3):
    case(
        "InplaceQuantScatter",
        quantised_scatter,
        T(2, 5, 32, dtype="int8"),
        listed([3, 0]),
        T(2, 2, 32),
        T(1, 1, 32, low=0.01, high=0.1, dtype=scale),
        vary(T(32, dtype=zero), None),
        vary(-2, 1, Refused(-1), -2),
        vary(-1, 2, -1, Refused(1)),
        1,
        lead=2,
        dtypes=(dtype,),
    )


def scatter_list(members, starts, updates, mask, _reduce, axis):
    members = [member.clone() for member in members]
    axis = axis % updates.dim() - 1
    for i, place in enumerate(starts.tolist()):
        start, length = place if starts.dim() == 2 else (place, updates.shape[axis + 1])
        if mask is None or mask[i]:
            members[i].narrow(axis, start, length).copy_(updates[i].narrow(axis, 0, length))
    return members


MEMBERS = [T(3, 6, 5), T(3, 6, 5)]
PLACES = vary(listed([4, 1]), listed([2, 0]), listed([[5, 1], [1, 2]]))
MASKS = vary(None, listed([0, 1], "uint8"), None)
case("ScatterList", scatter_list, MEMBERS, PLACES, RUNS, MASKS, "update", vary(-2, 3))
OUTSIDE = vary(listed([0, 5]), listed([[0, 1], [0, 3]]))
case("ScatterList", unchanged, MEMBERS, OUTSIDE, T(2, 3, 2, 5), None, "update", 2, fault=True)


def permuted_runs(order, starts, edges, _total):
    runs = [start + torch.arange(n) for start, n in zip(starts[order], edges.diff(), strict=True)]
    return Out(torch.cat(runs), "int32")


ORDER, FIRSTS = listed([2, 0, 1], "int32"), listed([0, 3, 4, 6], "int32")
EDGES = vary(listed([0, 2, 5, 6], "int32"), listed([0, 1, 1, 4], "int32"))
case("ExpandIntoJaggedPermute", permuted_runs, ORDER, FIRSTS, EDGES, vary(6, 4))
EDGES = vary(listed([0, 5, 2, 6], "int32"), listed([0, 2, 5, 7], "int32"))
case("ExpandIntoJaggedPermute", lambda *_: torch.zeros(6), ORDER, FIRSTS, EDGES, 6, fault=True)


def copy_between_views(*given):
    def described(storage, sizes, strides, offset):
        return storage.as_strided(sizes.tolist(), strides.tolist(), offset.item())

    out = given[0].contiguous().clone()
    described(out, *given[1:4]).copy_(described(given[4].contiguous().clone(), *given[5:]))
    return out


for offset, fault in ((1, False), (2, True)):
    case(
        "ViewCopy",
        unchanged if fault else copy_between_views,
        *(T(3, 4), listed([2, 3]), listed([2, 4]), listed([offset])),
        *(T(9), listed([2, 3]), listed([3, 1]), listed([2])),
        fault=fault,
    )
