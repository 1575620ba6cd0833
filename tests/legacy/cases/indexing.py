import torch

from legacy.case import T, case

X = T(4, 3, 5)
ROWS = torch.tensor([2, 0, 2])
PICKS = torch.tensor([[2, 0, 1], [1, 3, 0]])
MASK = T(4, 5, dtype=torch.bool, low=0)


def embedding_gradient(dy, indices, num_weights, padding_idx, scale_grad_by_freq):
    backward = torch.ops.aten.embedding_dense_backward
    return backward(dy, indices, num_weights, padding_idx, scale_grad_by_freq)


case("Gather", lambda x, indices: x[indices], X, PICKS)
case("GatherV2", lambda x, indices, _: x[:, :, indices], X, PICKS, [2])
case("GatherElements", lambda x, indices: x.gather(1, indices), T(2, 4), PICKS, dim=1)
case("Index", lambda x, _, __, a, b: x[a, :, b], X, [1, 0, 1], [], ROWS, PICKS)
case("Index", lambda x, _, __, a: x[:, a], X, [0, 1], [], ROWS)
case("RepeatInterleave", lambda x, repeats: x.repeat_interleave(repeats, 1), X, ROWS, axis=1)
case("RepeatInterleave", lambda x, repeats: x.repeat_interleave(repeats, 0), X, 2, axis=0)
case(
    "EmbeddingDenseGrad",
    embedding_gradient,
    *(T(2, 3, 5), PICKS.int()),
    num_weights=6,
    padding_idx=3,
    scale_grad_by_freq=True,
)

case(
    "IndexPutV2",
    lambda x, values, _, __, rows: x.index_put((rows,), values, True),
    *(X, T(3, 3, 5), [1], [], ROWS),
    accumulate=True,
    in_place={0: 0},
)
case("ScatterElements", lambda x, i, u: x.scatter(1, i, u), T(2, 4), PICKS, T(2, 3), axis=1)
case("ScatterElements", lambda x, i, u: x.scatter_add(0, i, u), T(4), ROWS, T(3), reduction="add")
case("ScatterNdUpdate", lambda x, i, u: x.put(i, u), T(5), PICKS[0, :, None], T(3))
case("ScatterNdAdd", lambda x, i, u: x.put(i, u, True), T(5), ROWS[:, None], T(3))
case(
    "InplaceIndexAdd",
    lambda x, i, updates, alpha: x.index_add(1, i, updates * alpha),
    *(X, ROWS.int(), X, 0.5),
    axis=1,
)
case("IndexFillD", lambda x, kept, y: x.where(kept == 1, y), T(3), ROWS.double() / 2, T(3))
case("MaskedScatter", torch.masked_scatter, T(4, 5), MASK, T(20))

# Their outputs are full here. clients/torch/jit.py sees them shrink.
case("NonZero", torch.nonzero, T(2, 3, low=1))
case("NonZero", lambda x: x.nonzero().T, T(2, 3, low=1), transpose=True)
case("MaskedSelect", torch.masked_select, T(2, 3), torch.ones(3).bool())
