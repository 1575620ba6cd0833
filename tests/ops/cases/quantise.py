import torch
import torch.nn.functional as F

from ops.case import Out, Refused, T, case, vary

TYPES = {1: "float16", 2: "int8", 3: "int32", 27: "bfloat16", 29: "int4"}
X = T(6, 16)
ROW = T(16, low=0.5, high=2)
STEP = T(16, low=0.02, high=0.05)
EPSILON = vary(1e-6, 0.5)


def rounded(x, dtype="int8", rounding="round"):
    limit = 128 if dtype == "int8" else 8
    whole = getattr(torch, rounding)(x).clamp(-limit, limit - 1).long()
    if dtype == "int32":
        return Out(((whole.unflatten(-1, (-1, 8)) & 15) << torch.arange(0, 32, 4)).sum(-1), dtype)
    return Out(whole, dtype, steps=1)


def by_rows(x, smoothing=None, dtype="int8"):
    x = x if smoothing is None else x * smoothing
    scale = x.abs().amax(-1, keepdim=True) / (127 if dtype == "int8" else 7)
    return rounded(x / scale, dtype), Out(scale[..., 0], "float32")


def by_group(table, sizes, are_counts):
    counts = sizes if are_counts else sizes.diff(prepend=sizes.new_zeros(1))
    return table.repeat_interleave(counts, 0)


def ascend(x, scale, offset, squares, rounding, code, axis=-1):
    scale, offset = (v[:, None] if axis == -2 else v for v in (scale, offset))
    return rounded(x * scale ** (1 + squares) + offset, TYPES[code], rounding)


def fake(x, scale, zero, low, high):
    level = (x / scale).round() + zero
    return (level.clamp(low, high) - zero) * scale, (level >= low) & (level <= high)


def dynamic(x, smoothing, totals, code):
    x = x * by_group(smoothing, totals, False)
    if code == 29:
        return *by_rows(x, dtype="int4"), None
    top = x.amax(-1, keepdim=True)
    scale = (top - x.amin(-1, keepdim=True)) / 255
    offset = 127 - top / scale
    return rounded(x / scale + offset), Out(scale[:, 0], "float32"), Out(offset[:, 0], "float32")


def rms(x, gamma, epsilon):
    return F.rms_norm(x, gamma.shape, gamma, epsilon)


def add_rms(x1, x2, gamma, scale1, scale2, zero1, zero2, axis, epsilon, divides):
    norm = rms(x1 + x2, gamma, epsilon)
    power = -1 if divides else 1
    return rounded(norm * scale1**power + zero1), rounded(norm * scale2**power + zero2), x1 + x2


def add_rms_rows(x1, x2, gamma, smooth1, smooth2, beta, epsilon, mask=None):
    norm = rms(x1 + x2, gamma, epsilon) + beta
    (y1, scale1), (y2, scale2) = by_rows(norm, smooth1), by_rows(norm, smooth2)
    return y1, y2, x1 + x2, scale1, scale2


def swiglu(x, factors, offsets, sizes, left, mode, are_counts=0, code=2, clamps=(0,)):
    gate, linear = x.chunk(2, -1)[:: 1 if left or clamps[0] else -1]
    y = F.silu(gate) * linear
    if clamps[0]:
        kind, limit, alpha, bias = clamps
        gate, linear = (x[:, ::2], x[:, 1::2]) if kind == 1 else (gate, linear)
        gate = gate.clamp(max=limit)
        y = gate * (alpha * gate).sigmoid() * (linear.clamp(-limit, limit) + bias)
    y = y * by_group(factors, sizes, are_counts)
    if mode == "dynamic":
        return by_rows(y, dtype=TYPES[code])
    y = y + by_group(offsets, sizes, are_counts)
    return rounded(y, TYPES[code]), Out(torch.zeros(len(x)), "float32")


def dequant_swiglu(x, columns, rows, bias, factors, offsets, sizes, left, mode, *newer):
    x = (x + bias) * by_group(columns, sizes, True) * rows[:, None]
    return swiglu(x, factors, offsets, sizes, left, mode, 1, 2, newer[3:] or (0,))


def route(x, bias, k, kept, groups, ranking, renorm, scoring, keeps, factor, epsilon):
    scores = x.sigmoid() if scoring else x.softmax(-1)
    ranks = (scores + bias).unflatten(-1, (groups, -1))
    order = ranks.topk(ranking + 1).values.sum(-1).argsort(dim=-1, descending=True, stable=True)
    ranks = ranks.masked_fill((order.argsort() >= kept)[..., None], -torch.inf).flatten(1)
    chosen = ranks.argsort(dim=-1, descending=True, stable=True)[:, :k]
    picked = scores.gather(1, chosen)
    weights = picked / (picked.sum(-1, keepdim=True) + epsilon) * factor
    return weights, chosen, scores if keeps else None


MODES = vary(False, True), vary("round", "floor", "ceil", "trunc"), vary(2, 29, 3, 2)
case("AscendQuant", ascend, X, ROW, ROW, *MODES)
case("AscendQuantV3", ascend, T(16, 16), ROW, ROW, *MODES, vary(-1, -2))
case(
    "AscendAntiQuant",
    lambda x, scale, offset, code, squares: Out((x + offset) * scale ** (1 + squares), TYPES[code]),
    *(X, ROW, ROW, vary(1, 27), vary(False, True)),
    dtypes=("int8",),
)
case(
    "Quantize",
    lambda x, scale, zero, dtype, axis: rounded(
        (x.movedim(axis, -1) / scale + zero).movedim(-1, axis)
    ),
    *(T(16, 16), STEP, T(16, dtype="int32"), vary("int8", "int8", Refused("float32")), vary(0, 1)),
)
LIMITS = vary(-4, 0), vary(3, 9)
case(
    "FakeQuantPerChannelAffineCachemask",
    lambda x, scale, zero, axis, *limits: tuple(
        v.movedim(-1, axis) for v in fake(x.movedim(axis, -1), scale, zero, *limits)
    ),
    *(T(3, 3), T(values=[0.25, 0.5, 2.0]), T(3), vary(0, 1), *LIMITS),
)
case(
    "FakeQuantPerTensorAffineCachemask",
    lambda x, scale, zero, on, *limits: fake(x, scale, zero, *limits) if on else (x, x == x),
    *(X, T(values=[0.25]), T(1), vary(1.0, 1.0, 0.0), *LIMITS),
)

TOTALS = T(values=[2, 6], dtype="int32")
TABLE = T(2, 16, low=0.5, high=9)
case("DynamicQuant", by_rows, X, vary(ROW, None))
case("DynamicQuantV2", dynamic, X, TABLE, TOTALS, vary(2, 29))
case(
    "DynamicQuantV2",
    lambda x, *_: (*by_rows(x), None),
    *(X, TABLE, T(values=[2, 7], dtype="int32"), 2),
    fault=True,
)
case(
    "RmsNormQuant",
    lambda x, gamma, beta, scale, zero, eps: rounded((rms(x, gamma, eps) + beta) / scale + zero),
    *(X, ROW, ROW, T(values=[0.05]), T(1), EPSILON),
)
case(
    "RmsNormDynamicQuant",
    lambda x, gamma, smooth, beta, eps, code: by_rows(rms(x, gamma, eps) + beta, smooth),
    *(X, ROW, ROW, ROW, EPSILON, vary(2, 2, Refused(0))),
)
AXIS = vary(-1, -1, Refused(0))
case("AddRmsNormQuant", add_rms, X, X, ROW, STEP, ROW, ROW, ROW, AXIS, EPSILON, vary(True, False))
case(
    "AddRmsNormDynamicQuant",
    lambda *given: add_rms_rows(*given[:5], 0, given[5]),
    *(X, X, ROW, ROW, ROW, EPSILON),
)
case("AddRmsNormDynamicQuantV2", add_rms_rows, X, X, *[ROW] * 4, EPSILON, vary(None, [True, True]))
case(
    "DequantBias",
    lambda x, columns, rows, bias, code: Out(x * columns * rows[:, None] + bias, TYPES[code]),
    *(X, ROW, T(6), T(16, dtype="float32"), vary(1, 27)),
)

WIDE = T(6, 32)
COUNTS = T(values=[2, 4], dtype="int64")
HOW = vary(True, True, False, False), vary("dynamic", "static")
case("SwiGluQuant", swiglu, WIDE, TABLE, TABLE, TOTALS, *HOW)
case("SwiGluQuantV2", swiglu, WIDE, TABLE, TABLE, TOTALS, *HOW, 0, 2)
case("SwiGluQuantV2", swiglu, WIDE, TABLE, TABLE, T(values=[2, 4]), *HOW, 1, 29)
DEQUANT = WIDE, T(2, 32), T(6, nonzero=True), T(32, dtype="int32"), TABLE, TABLE, COUNTS, *HOW
case("DequantSwigluQuant", dequant_swiglu, *DEQUANT, dtypes=("int32",))
case(
    "DequantSwigluQuantV2",
    dequant_swiglu,
    *(*DEQUANT, vary(2, 2, 2, Refused(0)), vary("rint", None), vary(-1, 1), vary(0, 1, 2)),
    *(vary(7.0, 2.0), vary(1.0, 1.702), vary(0.0, 1.0)),
    dtypes=("int32",),
)
case(
    "MoeGatingTopK",
    route,
    *(X, ROW, vary(3, 4), vary(1, 2), vary(1, 4), vary(0, 1), vary(0, 0, 0, 0, Refused(2))),
    *(vary(0, 0, 1, 1), vary(True, False), vary(1.0, 2.5), vary(1e-20, 0.5)),
)
