import math

import torch

from ops.case import FLOATS, INTEGERS, ROWS, TESTED, Out, Refused, T, case, vary

X = T(ROWS, 5, 37, low=-9, high=9)
FULL = T(3, 5, 37, low=-9, high=9)
ODD = T(values=[[1.0, math.nan, -math.inf, 0.0, -0.0, math.inf, math.nan], [3, 1, 3, 1, 2, 5, 4]])
DIM = vary(-1, 1, Refused(3))
EITHER = vary(False, True, True, False)


def index(values):
    return Out(values, "int64")


def ranked(x, dim, descending, places=None):
    """A stable sort settles the ties that PyTorch's own operators leave open."""
    values, indices = x.sort(dim=dim, descending=descending, stable=True)
    if places is not None:
        values, indices = (
            t.index_select(dim, torch.tensor(places).long()) for t in (values, indices)
        )
    return values, index(indices)


def kth(x, k, dim, keep):
    values, indices = ranked(x, dim, False, [k - 1])
    return (values, indices) if keep else (values.squeeze(dim), index(indices.value.squeeze(dim)))


def with_indices(function):
    def reference(*given):
        values, indices = function(*given)
        return values, index(indices)

    return reference


def median_along(function):
    def reference(x, dim, keep):
        values = function(x, dim, keep).values

        def points_at_the_median(indices):
            found = x.gather(dim, indices if keep else indices.unsqueeze(dim))
            torch.testing.assert_close(
                found.view_as(values), values, rtol=0, atol=0, equal_nan=True
            )

        return values, Out(values, "int64", check=points_at_the_median)

    return reference


for x, dim, dtypes in ((X, DIM, None), (ODD, 1, FLOATS)):
    options = {"dtypes": dtypes}
    case("Sort", lambda x, _, dim, down: ranked(x, dim, down), x, True, dim, EITHER, **options)
    case("Argsort", lambda *given: ranked(*given)[1], x, dim, EITHER, **options)
    case(
        "Topk",
        lambda x, k, dim, largest, _: ranked(x, dim, largest, list(range(k))),
        x,
        vary(3, 5, 1, 0, Refused(99)),
        dim,
        EITHER,
        True,
        **options,
    )
    case("Kthvalue", kth, x, vary(2, 5), dim, EITHER, **options)
    case("ArgMax", torch.argmax, x, dim, EITHER, **options)
    case("ArgMin", torch.argmin, x, dim, EITHER, **options)
    case("MaxDim", with_indices(torch.max), x, dim, EITHER, **options)
    case("MinDim", with_indices(torch.min), x, dim, EITHER, **options)
    case("MedianDim", median_along(torch.median), x, dim, EITHER, **options)
    case("NanMedianDim", median_along(torch.nanmedian), x, dim, EITHER, **options)
    case("Cummax", with_indices(torch.cummax), x, dim, **options)
    case("Cummin", with_indices(torch.cummin), x, dim, **options)
case("Sort", lambda x, _, dim, down: ranked(x, dim, down), T(40, 2000), True, 1, True, large=True)
case("Median", torch.median, FULL)
case("NanMedian", torch.nanmedian, FULL)
case("Median", torch.median, ODD, dtypes=FLOATS)
case("NanMedian", torch.nanmedian, ODD, dtypes=FLOATS)


def cumsum(x, dim, exclusive, reverse):
    x = x.flip(dim) if reverse else x
    sums = x.cumsum(dim) - (x if exclusive else 0)
    return sums.flip(dim) if reverse else sums


case(
    "Cumsum",
    lambda x, dim, dtype: Out(x.cumsum(dim), dtype),
    X,
    DIM,
    TESTED,
    dtypes=(*FLOATS, *INTEGERS, "complex64"),
)
case("Cumsum", lambda x, dim, dtype: Out(x.cumsum(dim), dtype), X, 1, "int64", dtypes=("bool",))
case("Cumsum", lambda x, dim, dtype: x.cumsum(dim), T(30000, low=0, high=1), 0, TESTED, large=True)
case("CumsumV2", cumsum, X, vary(-1, 1, 1), EITHER, vary(False, False, True, True))
FACTORS = T(ROWS, 6, low=-2, high=2, nonzero=True)
case("Cumprod", lambda x, dim, dtype: Out(x.cumprod(dim), dtype), FACTORS, vary(0, -1), TESTED)
case("InplaceCumprod", torch.cumprod, FACTORS, vary(0, -1))


def search(sequence, sought, as_int32, right, sorter):
    found = torch.searchsorted(sequence.contiguous(), sought, right=right, sorter=sorter)
    return Out(found, "int32" if as_int32 else "int64")


SORTED = T(values=[[0, 1, 1, 2, 5], [0, 0, 2, 3, 3]])
SHUFFLED, ORDER = T(values=[2, 0, 1, 1]), T(values=[1, 2, 3, 0], dtype="int64")
case("SearchSorted", search, SORTED, T(2, 9, low=0), vary(False, True), EITHER, None)
case("SearchSorted", search, SHUFFLED, T(2, 9, low=0), False, EITHER, ORDER)
case("SearchSorteds", search, SHUFFLED, vary(1, 1, 5), vary(False, True), EITHER, ORDER)

REPEATS = T(values=torch.tensor([[2, 2, 1, 5], [2, 2, 1, 5], [0, 0, 7, 1]]))


def unique(function, x, dim, wants_inverse, wants_counts):
    values, inverse, counts = function(x, return_inverse=True, return_counts=True, dim=dim)
    room = (x.numel() if dim is None else x.shape[dim],)
    untouched = Out(torch.zeros(0), "int64")
    return (
        Out(values, TESTED, allocated=room if dim is None else x.shape),
        index(inverse) if wants_inverse else untouched,
        Out(counts, "int64", allocated=room) if wants_counts else untouched,
    )


case(
    "Unique",
    lambda x, _, inverse: unique(torch.unique, x, None, inverse, False)[:2],
    REPEATS,
    True,
    EITHER,
)
case(
    "Unique2",
    lambda x, _, inverse, counts: unique(torch.unique, x, None, inverse or counts, counts),
    REPEATS,
    True,
    EITHER,
    vary(True, False),
)
case(
    "UniqueDim",
    lambda x, _, inverse, dim: unique(torch.unique, x, dim, inverse, True),
    REPEATS,
    True,
    EITHER,
    vary(0, 1),
)
case(
    "UniqueConsecutive",
    lambda x, inverse, counts, dim: unique(
        torch.unique_consecutive, x.real, None if dim == 1000 else dim, inverse, counts
    ),
    REPEATS,
    EITHER,
    vary(True, False),
    vary(1000, 0, 1),
)


def top_k_top_p(logits, mass, k):
    values, order = logits.sort(stable=True)
    if k is not None:
        lowest = values.gather(1, (logits.shape[1] - k[:, None]).clamp(0, logits.shape[1] - 1))
        values = values.masked_fill(values < lowest, -math.inf)
    if mass is not None:
        dropped = values.softmax(-1).cumsum(-1) <= 1 - mass[:, None]
        dropped[:, -1] = False
        values = values.masked_fill(dropped, -math.inf)
    return values.scatter(1, order, values)


MASS, KEPT = T(values=[0, 0.3, 0.9, 1]), T(values=[1, 200, 7, 30], dtype="int32")
case("ApplyTopKTopP", top_k_top_p, T(4, 200), vary(MASS, None, MASS), vary(KEPT, KEPT, None))
case("ApplyTopKTopP", top_k_top_p, T(4, 199), None, KEPT, fault=True)


def sort_with(x, carried, axis, descending, _stable):
    """NaN comes first in both directions."""
    order = (x if descending else -x).argsort(dim=axis, descending=True, stable=True)
    return x.gather(axis, order), Out(carried.gather(axis, order), "int32")


CARRIED = T(ROWS, 5, 37, high=99, dtype="int32")
case("SortWithIndex", sort_with, X, CARRIED, vary(-1, 2, Refused(1)), EITHER, True)
case("SortWithIndex", sort_with, ODD, T(2, 7, dtype="int32"), 1, EITHER, True, dtypes=FLOATS)
