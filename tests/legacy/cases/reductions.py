import torch

from legacy.case import T, case

X = T(3, 4, 5)
DISTINCT = torch.randperm(60, generator=torch.Generator().manual_seed(0)).double().view(3, 4, 5)

for name, reference in {
    "Sum": torch.sum,
    "Mean": torch.mean,
    "Max": torch.amax,
    "Min": torch.amin,
    "LogSumExp": torch.logsumexp,
}.items():
    case(f"Reduce{name}", reference, X, [0, -1])
case("ReduceSum", lambda x, axes: x.sum(axes, True), X, [1], keep_dims=True)
case("ReduceSum", lambda x, axes: x.sum(), X, [0, 1, 2], dtypes=(torch.float16, torch.int64))
case("ReduceMeanD", lambda x, axes: x.mean(axes), X, axes=[1])
case("ReduceProd", lambda x, axes: x.prod(*axes), X, [1])
for name, reference in {"All": torch.all, "Any": torch.any}.items():
    case(f"Reduce{name}", reference, T(9, 2, low=0), [1], dtypes=[torch.bool])
case(
    "ReduceStdWithMean",
    lambda x, mean: ((x - mean).square().sum(1) / 2).sqrt(),
    *(X, X),
    dim=[1],
    correction=2,
)
case(
    "ReduceStdV2Update", lambda x, mean: (x - mean).square().mean(1), X, X, dim=[1], unbiased=False
)
case("LpNormReduceV2", lambda x: (x.abs() ** 3).sum(1), X, p=3.0, axes=[1])
case("LpNormReduceV2", lambda x: x.abs().max(), X, p=2.0**31, axes=[])
case("LpNormUpdateV2", lambda x: x**0.25, T(5, low=0), p=4.0)
case("LpNormUpdateV2", lambda x: x, T(5, low=0), p=-(2.0**31))
case("Cdist", lambda a, b: (a - b).norm(3, -1), X, X, p=3.0)
case("Cdist", lambda a, b: (a - b).abs().amax(-1), X, X, p=-1.0)
case("Pdist", lambda x: torch.pdist(x, 3), T(4, 5), p=3.0)
case("Trace", torch.trace, T(4, 5))
case("Histogram", lambda x: x.histc(4, 0, 64), DISTINCT, bins=4, min=0.0, max=64.0)

case("ArgMaxV2", lambda x, axis: x.argmax(axis).int(), DISTINCT, 1)
case("ArgMin", torch.argmin, DISTINCT, -1)
case("SortV2", lambda x: x.sort(1, True).values, DISTINCT, axis=1, descending=True)
case("Sort", lambda x: tuple(x.sort(1, True)), DISTINCT, axis=1, descending=True)
case("TopKV2", lambda x, k: tuple(x.topk(k, 1, False)), DISTINCT, 2, dim=1, largest=False)
STEPS = torch.arange(5).double()
case("SearchSorted", lambda x, y: torch.searchsorted(x, y, right=True), STEPS, STEPS, right=True)
case("Cumsum", torch.cumsum, X, 1)
case("Cumsum", lambda x, _: x.sum() - x.cumsum(0), STEPS, 0, exclusive=True, reverse=True)
case("Cumprod", torch.cumprod, X, 1)
case("Cummax", lambda x: tuple(x.cummax(1)), DISTINCT, dim=1)
case("Cummin", lambda x: tuple(x.cummin(1)), DISTINCT, axis=1)
