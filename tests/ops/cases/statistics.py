import math

import torch

from ops.case import FLOATS, INTEGRAL, REALS, ROWS, TESTED, Out, Refused, T, case, vary

X = T(ROWS, 5, 19)
FULL = T(3, 5, 19)
DIMS = vary([1], [-1], [1, 2], [2], Refused([1, 1]), Refused([3]))
KEEP = vary(False, True, True, False)
WITH_NAN = T(values=[[1.0, math.nan, 3.0], [math.inf, 2.0, -math.inf], [0.0, 1.0, 2.0]])


def typed(function):
    def reference(x, dims, keep, dtype):
        return Out(function(x, dims or list(range(x.dim())), keep), dtype)

    return reference


def or_nothing(function):
    def reference(x, dims, keep, none_if_empty):
        nothing = none_if_empty and not dims
        result = function(x[None], [0], False) if nothing else function(x, dims, keep)
        return Out(result, TESTED)

    return reference


def mean(x, dims, keep):
    return (x if x.is_complex() else x.double()).mean(dims, keep)


case("ReduceSum", typed(torch.sum), X, DIMS, KEEP, TESTED)
case("ReduceSum", typed(torch.sum), vary(X, X, T()), vary([], [0], [0]), False, TESTED)
case("ReduceSum", typed(torch.sum), FULL, [1], False, vary("int64", "float32"), dtypes=INTEGRAL)
case(
    "ReduceSum", lambda x, *_: Out(x.long().sum(), "int64"), FULL, [], False, "int64", dtypes=FLOATS
)
LONG = vary(T(70001, low=0, high=1), T(400, 300), T(40000, 2, low=0), T(40, 3, 1500, low=0))
case("ReduceSum", typed(torch.sum), LONG, vary([], [0], [0], [0, 2]), False, TESTED, large=True)
case("ReduceNansum", typed(torch.nansum), X, DIMS, KEEP, TESTED)
case("ReduceNansum", typed(torch.nansum), WITH_NAN, [1], False, TESTED, dtypes=FLOATS)
case("Mean", typed(mean), X, DIMS, KEEP, TESTED)
case("Mean", typed(mean), X, [0], False, TESTED, dtypes=FLOATS)
case("Mean", typed(mean), T(70001, low=1), [0], False, TESTED, large=True)

LISTED = (vary([1], [], []), vary(True, False), vary(False, False, True))
case("MeanV2", or_nothing(mean), FULL, *LISTED)
case("MaxV2", or_nothing(torch.amax), FULL, *LISTED)
case("ReduceLogSum", or_nothing(lambda *given: torch.sum(*given).log()), T(3, 5, low=1), *LISTED)

FACTORS = T(ROWS, 4, low=-2, high=2, nonzero=True)
case("Prod", lambda x, dtype: Out(x.prod(), dtype), FACTORS, TESTED)
case(
    "ProdDim",
    lambda x, dim, keep, dtype: Out(x.prod(dim, keep), dtype),
    FACTORS,
    vary(0, -1),
    KEEP,
    TESTED,
)
for name, function in (("All", torch.all), ("Any", torch.any)):
    case(name, function, T(ROWS, 5, 2, dtype=TESTED, low=0, high=1), DIMS, KEEP)
    case(name, function, T(ROWS, 5), [0], False)

for name, function in (("Max", torch.amax), ("Min", torch.amin)):
    case(name, function, vary(FULL, T()))
    case(f"A{name.lower()}", function, X, DIMS, KEEP)
    case(f"A{name.lower()}", function, WITH_NAN, vary([0], [1]), False, dtypes=FLOATS)
case("Aminmax", lambda x, dims, keep: (x.amin(dims, keep), x.amax(dims, keep)), X, DIMS, KEEP)
case(
    "AminmaxDim", lambda x, dim, keep: tuple(x.aminmax(dim=dim, keepdim=keep)), X, vary(1, -1), KEEP
)
case("AminmaxAll", lambda x: tuple(x.aminmax()), FULL)
case("LogSumExp", lambda x, dims, keep: x.double().logsumexp(dims, keep), X, DIMS, KEEP)
case("LogSumExp", torch.logsumexp, WITH_NAN, [1], False, dtypes=FLOATS)


def moments(function):
    return lambda x, dims, correction, keep: function(
        x, dims, correction=int(correction), keepdim=keep
    )


SPREAD = (T(3, 5, 19, low=100, high=103), vary([1], [0, 2], None), vary(1, 0, 2), KEEP)
case("Var", moments(torch.var), *SPREAD[:2], vary(True, False), KEEP)
case("VarCorrection", moments(torch.var), *SPREAD)
case("VarMean", moments(torch.var_mean), *SPREAD)
case("Std", moments(torch.std), *SPREAD)
case("StdMeanCorrection", moments(torch.std_mean), *SPREAD)
case(
    "Trace",
    lambda x: Out(x.trace(), None if x.is_floating_point() or x.is_complex() else "int64"),
    vary(T(4, 6), T(ROWS, 2)),
)

BINS = T(40, low=0, high=6)
case(
    "Bincount",
    lambda x, weights, length: torch.bincount(x, weights, length),
    BINS,
    vary(None, T(40, dtype="float32")),
    vary(0, 12),
)
case("Bincount", lambda *_: torch.zeros(3), T(values=[1, 3]), None, 0, fault=True)
case(
    "Histc",
    lambda x, bins, low, high: Out(torch.histc(x.double(), bins, low, high), TESTED),
    T(3, 19, low=0, high=8),
    vary(4, 7),
    vary(0, 1),
    vary(0, 5),
    dtypes=REALS,
)

case(
    "PrecisionCompare",
    lambda a, b: Out(torch.tensor(0 if a.equal(b) else 503), "uint32"),
    FULL,
    vary(T(of=lambda given: given[0]), FULL),
)
