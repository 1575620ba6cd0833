"""Quantised products with scales along the depth, or with another step fused to them."""

import torch
import torch.nn.functional as F

from ops.case import Out, Refused, T, case, vary
from ops.cases.quantised_product import integers, pack, packed, requantised, scales, unpack

INT8 = {"dtypes": ("int8",)}


def factors(*shape):
    return scales(*shape, dtype="float32")


def int8_by_int4(x1, x2, rows, columns, _y_scale, _x1_offset, _x2_offset, correction, *_):
    columns = unpack(columns)[0].reshape(-1, x2.shape[1])
    weight = x2 * columns.repeat_interleave(len(x2) // len(columns), 0)
    return Out(((x1 - 8.0).double() @ weight + correction) * rows.reshape(-1, 1), "float16")


def int4_groups(x1, x2, rows, columns, _y_scale, _x1_offset, offsets, *_):
    weight = (x2.T - offsets.repeat_interleave(256, 0)) * columns.repeat_interleave(256, 0)
    return Out(x1.double() @ weight * rows, "bfloat16")


def int8_blocks(x1, x2, rows, blocks, _y_scale, _x1_offset, _x2_offset, _y_offset, bias, *_):
    weight = x2 * blocks.repeat_interleave(128, 0).repeat_interleave(128, 1)
    return Out((x1 * rows.repeat_interleave(128, 1)) @ weight.T + bias, "bfloat16")


STEPS = torch.linspace(0.01, 0.05, 32)
for name, label in (("QuantMatmulV5", None), ("QuantMatmulWeightNz", "FRACTAL_NZ")):
    case(
        name,
        int8_by_int4,
        *(integers("int8", 3, 512), integers("int4", 512, 16, format=label, layout="dense")),
        vary(factors(3), factors(3, 1)),
        vary(packed(STEPS[:16]), packed(STEPS.view(2, 16))),
        *(None, None, None, T(16, dtype="float32"), None, False, False),
        vary(0, 256, Refused(256)),
        large=True,
        **INT8,
    )
case(
    "QuantMatmulV5",
    int4_groups,
    *(integers("int4", 3, 1024), integers("int4", 256, 1024), factors(3, 1), factors(4, 256)),
    *(None, None, T(4, 256, dtype="float16"), None, None, False, True, vary(256, Refused(128))),
    dtypes=("int4",),
    large=True,
)
case(
    "QuantMatmulV5",
    int8_blocks,
    *(integers("int8", 3, 512), integers("int8", 256, 512), factors(3, 4), factors(2, 4)),
    *(None, None, None, None, T(256, dtype="float32"), False, True),
    vary(1 << 32 | 128 << 16 | 128, Refused(256)),
    large=True,
    **INT8,
)

case(
    "FusedMatmulGelu",
    lambda x, weight, bias, _: F.gelu(F.linear(x, weight, bias), approximate="tanh"),
    *(T(2, 3, 9), T(5, 9), vary(T(5), None), vary(1, 1, Refused(0))),
)


def product_gelu(x1, x2, rows, columns, *rest):
    bias, _x3, kind, _group = rest[4:]
    early, late = (0, bias) if bias.is_floating_point() else (bias, 0)
    result = (x1 @ x2 + early) * columns * rows[:, None] + late
    return Out(F.gelu(result, approximate="tanh" if kind == "gelu_tanh" else "none"), "float16")


for name, label in (("FusedQuantMatmul", None), ("FusedQuantMatmulWeightNz", "FRACTAL_NZ")):
    for dtype in ("int8", "int4"):
        case(
            name,
            product_gelu,
            T(4, 16, low=-8, high=7, dtype=dtype),
            T(16, 6, low=-8, high=7, dtype=dtype, format=label),
            *(factors(4), T(6, low=0.5, high=1, dtype="float32"), None, None, None, None),
            *(vary(T(6, dtype="float32"), T(6, low=-50, high=50, dtype="int32")), None),
            *(vary("gelu_tanh", "gelu_erf", Refused("relu")), 0),
            dtypes=(dtype,),
        )


def one_fault(position, good, bad):
    """Five attributes, each of which is wrong in a turn of its own."""
    return vary(*(Refused(bad) if turn == position else good for turn in range(-1, 5)))


case(
    "QuantMatmulReduceSumWeightNz",
    lambda x1, x2, rows, columns, *_: Out((x1 @ x2 * rows[..., None]).sum(0) * columns, "bfloat16"),
    *(integers("int8", 2, 3, 20), integers("int8", 2, 20, 36, format="FRACTAL_NZ")),
    *(factors(2, 3), scales(36, dtype="bfloat16"), None, None, None, None, None),
    *(one_fault(0, False, True), one_fault(1, False, True), one_fault(2, 0, 1)),
    *(one_fault(3, [0], [1]), one_fault(4, False, True)),
)


def sparse_product(x, kept, index, rows, columns, bias):
    """Every run keeps its elements 1 and 3, or 0 and 2, in turn."""
    weight = torch.zeros(len(kept), 2 * kept.shape[1], dtype=kept.dtype)
    for first, place in enumerate((1, 3, 4, 6)):
        weight[:, place::8] = kept[:, first::4]
    return Out(x @ weight[:, : x.shape[1]].T * columns * rows[:, None] + bias, "bfloat16")


case(
    "Sparse4to2QuantMatmulWeightNz",
    sparse_product,
    *(integers("int8", 3, 70), integers("int8", 18, 36, format="FRACTAL_NZ")),
    T(2, 2, 16, 8, low=0b01_00_10_01, high=0b01_00_10_01, dtype="uint8"),
    *(factors(3), factors(18), T(18, dtype="bfloat16")),
)

TURNS = vary(False, True), vary(False, True)


def turned(x, turns):
    return x.mT if turns else x


case(
    "BatchMatmulQuant",
    lambda x1, x2, scale, bias, turn1, turn2: requantised(
        turned(x1, turn1) @ turned(x2, turn2) + bias, scale[:5]
    ),
    *(T(2, 7, 7), vary(T(2, 7, 5), T(2, 5, 7))),
    *(vary(packed(100 * STEPS[:16], 3), packed([2.0], -1)), T(5), *TURNS),
)


def early_product(x1, x2, _identity, zero, step, shift, factor, bias, turn1, turn2, scale, offset):
    x1 = turned(x1, turn1)
    if len(x1) <= 64:
        return x1 @ ((turned(x2, turn2) + zero) * unpack(step)[0]) + bias
    return x1 @ turned(((x2 + offset) * scale + shift) * factor, turn2) + bias


case(
    "WeightQuantBatchMatmul",
    early_product,
    *(vary(T(64, 6), T(6, 3), T(65, 6), T(6, 65)), integers("int8", 6, 6)),
    *(T(values=torch.eye(32), dtype="int8"), T(6), T(values=pack(STEPS[:6]), dtype="uint64")),
    *(vary(T(6), T(6, 1)), vary(scales(6), scales(6, 1)), T(6, dtype="float32"), *TURNS),
    *(vary(0.5, 2.0), vary(0.0, 3.0)),
)
