import torch

from ops.case import Out, Refused, T, case, vary


def integers(dtype, *shape, **options):
    limit = 8 if dtype == "int4" else 128
    return T(*shape, low=-limit, high=limit - 1, dtype=dtype, **options)


def scales(*shape, **options):
    return T(*shape, low=0.01, high=0.05, **options)


def pack(scale, offset=0):
    bits = torch.as_tensor(scale).float().view(torch.int32).long() & 0xFFFFE000
    return bits | (torch.as_tensor(offset).round().long() & 511) << 37 | 1 << 46


def packed(scale, offset=0, dtype="uint64"):
    return T(values=pack(scale, offset), dtype=dtype)


def unpack(scale):
    if scale.is_floating_point():
        return scale, 0
    offset = ((scale >> 37 & 511) ^ 256) - 256
    return scale.int().view(torch.float32).double(), offset


def requantised(value, packed_scale):
    scale, offset = unpack(packed_scale)
    return Out((value * scale + offset).round().clamp(-128, 127), "int8", steps=1)


def weight_product(x, weight, scale, offset, out_scale, _out_offset, bias, group, *_precise):
    def spread(factors):
        return factors.repeat_interleave(group, 0)[: len(weight)] if group else factors

    shifted = weight if offset is None else weight + spread(offset)
    result = x @ (shifted * spread(scale)) + (0 if bias is None else bias)
    return result if out_scale is None else requantised(result, out_scale)


DENSE = {"layout": "dense"}
for dtype in ("int8", "int4"):
    # Only a transposed weight leaves the strides of its factors free.
    for layout, fixed in (("dense", DENSE), ("transposed", {})):
        case(
            "WeightQuantBatchMatmulV2",
            weight_product,
            vary(T(2, 112, **DENSE), T(7, 112, layout="transposed"), T(1, 112, layout="offset")),
            integers(dtype, 112, 38, layout=layout),
            vary(scales(4, 38, **fixed), scales(2, 38, **fixed), scales(38, **fixed)),
            vary(T(4, 38, **fixed), T(2, 38, **fixed), None),
            None,
            None,
            vary(None, T(38)),
            vary(32, 64, 0),
        )
for dtype, shape, group in (("int8", (64,), 0), ("int4", (2, 64), 64)):
    case(
        "WeightQuantBatchMatmulV2",
        weight_product,
        *(
            vary(T(2, 128, **DENSE), T(7, 128, **DENSE)),
            integers(dtype, 128, 64, layout="dense", format="FRACTAL_NZ"),
        ),
        *(scales(*shape, **DENSE), T(*shape, **DENSE), None, None, None),
        vary(group, group, Refused(32)),
    )
case(
    "WeightQuantBatchMatmulV3",
    weight_product,
    T(3, 64, **DENSE),
    integers("int8", 64, 20, **DENSE),
    scales(1),
    T(1),
    vary(packed(torch.linspace(0.5, 2, 20), -7), packed([0.75], 3, dtype="int64")),
    vary(None, T(values=[3.2], dtype="float32")),
    None,
    vary(0, 0, Refused(16)),
    vary(0, 1),
)


def integer_product(x1, x2, columns, rows, _offset, bias, turn1, turn2, out):
    sums = (x1.mT if turn1 else x1) @ (x2.mT if turn2 else x2)
    if bias is not None and not bias.is_floating_point():
        sums, bias = sums + bias, None
    if out == "int32":
        return Out(sums, out)
    if out == "int8":
        return requantised(sums, columns)
    result = sums * unpack(columns)[0] * (1 if rows is None else rows[:, None])
    return Out(result + (0 if bias is None else bias), out)


def version_5(out):
    def reference(x1, x2, rows, columns, _y_scale, _x1_offset, offset, _y_offset, bias, *flags):
        return integer_product(x1, x2, columns, rows, offset, bias, *flags[:2], out)

    return reference


INT8 = {"dtypes": ("int8",)}
BIAS = T(36, low=-900, high=900, dtype="int32")
COLUMN_SCALES = torch.linspace(0.001, 0.002, 36)
for name, label in (("QuantMatmulV5", None), ("QuantMatmulWeightNz", "FRACTAL_NZ")):
    for dtype, out in (("int8", "bfloat16"), ("int4", "float16")):
        whole_scale = packed([0.01]) if out == "float16" else scales(1, dtype=out)
        case(
            name,
            version_5(out),
            vary(
                integers(dtype, 2, 3, 48),
                integers(dtype, *((48, 10) if dtype == "int8" else (10, 48))),
            ),
            vary(integers(dtype, 48, 36, format=label), integers(dtype, 36, 48, format=label)),
            vary(scales(3, dtype="float32"), None),
            vary(scales(36, dtype="float32"), whole_scale),
            None,
            None,
            None,
            None,
            vary(T(36, dtype="float32"), BIAS),
            vary(False, True) if dtype == "int8" else vary(False, False, False, Refused(True)),
            vary(False, True),
            vary(0, 0, Refused(32)),
            dtypes=(dtype,),
            inferred=out == "float16",  # float32 scales allow either
        )
case(
    "QuantMatmulV5",
    version_5("int32"),
    vary(T(2, 3000, low=120, high=127), T(9, 3000, low=120, high=127)),
    T(3000, 36, low=120, high=127),
    *(None, scales(1, dtype="float32"), None, None, None, None, BIAS, False, False, 0),
    large=True,
    **INT8,
)
OPERANDS = (
    vary(integers("int8", 7, 40), integers("int8", 40, 2)),
    vary(integers("int8", 40, 36), integers("int8", 36, 40)),
)
TURNS = (vary(False, True), vary(False, True))
case(
    "QuantMatmulV3",
    lambda x1, x2, scale, *rest: integer_product(x1, x2, scale, None, *rest, "int8"),
    *OPERANDS,
    packed(COLUMN_SCALES, 5),
    vary(None, T(36, low=5, high=5, dtype="float32")),
    BIAS,
    *TURNS,
    **INT8,
)
case(
    "QuantMatmulV4",
    lambda x1, x2, scale, offset, rows, *rest: integer_product(
        x1, x2, scale, rows, offset, *rest, "float16"
    ),
    *OPERANDS,
    scales(36, dtype="float32"),
    None,
    vary(scales(7, dtype="float32"), scales(2, dtype="float32")),
    BIAS,
    *TURNS,
    **INT8,
)
case(
    "QuantMatmulV2",
    lambda x1, x2, bias, scale, *turns: integer_product(
        x1, x2, scale[:36], None, None, bias, *turns, "float16"
    ),
    *OPERANDS,
    BIAS,
    packed(torch.linspace(0.001, 0.002, 48)),
    *TURNS,
)
case(
    "QuantMatmul",
    lambda x1, x2, bias, scale: Out((x1 @ x2 + bias) * scale, "float16"),
    integers("int8", 7, 40),
    integers("int8", 40, 36),
    BIAS,
    vary(0.125, 0.001),
)

OFFSETS = vary(None, T(9, low=-200, high=200))
case("TransQuantParamV2", lambda s, o: pack(s, 0 if o is None else o), scales(9), OFFSETS)
# The 19 bits that are kept are float16's, for a value in its range.
case(
    "TransQuantParamV3",
    lambda s, o, rounds: pack(s.half() if rounds else s, 0 if o is None else o),
    scales(9),
    OFFSETS,
    vary(0, 1, Refused(2)),
)
case("ConvertWeightToINT4Pack", lambda w: Out(w, "int4"), T(5, 16, low=-8, high=7))
case(
    "ConvertWeightToINT4Pack",
    lambda w: Out(((w & 15).unflatten(1, (-1, 8)) << 4 * torch.arange(8)).sum(-1), "int32"),
    T(5, 16, low=-8, high=7),
    large=True,
)
