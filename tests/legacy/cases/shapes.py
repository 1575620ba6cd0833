import torch
import torch.nn.functional as F

from legacy.case import T, case

X = T(2, 4, 5)
IMAGE = T(1, 2, 4, 5)
PADS = [0, 0, 0, 0, 1, 2, 3, 0]


def pad_gradient(dy, pads, mode):
    word = {"edge": "replicate"}.get(mode, mode)
    return torch.func.vjp(lambda x: F.pad(x, (3, 0, 1, 2), word), dy.new_ones(1, 2, 4, 5))[1](dy)


case("Fill", lambda dims, value: value.expand(dims), [3, 4], 1.5)
case("Fill", lambda dims, value: value[0], [1], T(1))
case("OnesLike", torch.ones_like, X, in_place={0: 0})
case("NPUAllocFloatStatus", lambda: torch.zeros(8).double())
case("ZerosLike", torch.zeros_like, X)
case("Range", lambda *ends: torch.arange(*map(float, ends)).double(), 1.0, 4.0, 0.5)
case("Range", torch.arange, 9, 2, -2, dtypes=[torch.int64])
case("LinSpace", lambda a, b, count: torch.linspace(a, b, count).double(), 1.0, 4.0, 5)
case(
    "LogSpaceD", lambda _: 2 ** torch.arange(3.0).double(), T(3), start=0, end=2, steps=3, base=2.0
)
case("Eye", lambda: torch.eye(3, 4).double(), num_rows=3, num_columns=4)
case(
    "OneHot",
    lambda indices, depth, on, off: torch.where(F.one_hot(indices, depth).T == 1, on, off),
    *(torch.tensor([2, 0, 3]), 4, 5.0, -1.0),
    axis=0,
)

case("ConcatD", lambda *x: torch.cat(x, 1), X, T(2, 1, 5), X, N=3, concat_dim=1)
case("ConcatD", lambda: torch.empty(0, 3).double(), N=0, concat_dim=1)
case("Pack", lambda *x: torch.stack(x, -1), X, X, N=2, axis=-1)
case("ReverseV2", torch.flip, X, [0, -1])
case("Tile", torch.tile, X, [2, 1, 3])
case("Roll", lambda x, shifts, dims: x.roll(shifts, dims), X, shifts=[1, -2], dims=[1, 2])
case("ShuffleChannel", lambda x: F.channel_shuffle(x, 2), X, group=2)
case("Tril", lambda x: x.tril(1), X, diagonal=1)
case("Triu", lambda x: x.triu(-1), X, diagonal=-1)
case("FillDiagonal", lambda x: x.fill_diagonal_(3, True), T(7, 3), fill_value=3.0, wrap=True)

case("PadV3", lambda x, _, v: F.pad(x, (3, 0, 1, 2), value=v.item()), X, PADS[2:], T(1))
case("PadV3", lambda x, _: F.pad(x, (3, 0, 1, 2), "replicate"), IMAGE, PADS, mode="edge")
case("MirrorPad", lambda x, _: F.pad(x, (3, 0, 1, 2), "reflect"), IMAGE, PADS, mode="REFLECT")
for mode in ("reflect", "edge"):
    case("PadV3Grad", pad_gradient, T(1, 2, 7, 8), PADS, mode=mode)
