"""A Llama decoder layer as an ATB graph: prefill, then paged decoding, for unequal lengths.

    python llama_layer.py [FILE]

llama_layer.cpp is its twin. FILE gets the outputs as float16: the prompts' rows, then each step's.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import aclshim
from aclshim import atb

Halves = NDArray[np.float16]

BLOCK = 16
WEIGHTS = "norm1 w_qkv w_out norm2 w_gate_up w_down"


@dataclass(frozen=True)
class Sizes:
    heads: int = 4
    kv_heads: int = 2
    head: int = 32
    inner: int = 352

    @property
    def hidden(self) -> int:
        return self.heads * self.head


def noise(seed: int, shape: tuple[int, ...], scale: float = 1) -> Halves:
    """The same numbers as in the C++ sample, between -scale and scale."""
    mixed = (np.arange(math.prod(shape), dtype=np.uint32) + seed * 7919) * np.uint32(2654435761)
    mixed = (mixed ^ (mixed >> 15)) * np.uint32(2246822519)
    return np.array(((mixed >> 22) / 512 - 1) * scale, np.float16).reshape(shape)


def make_weights(sizes: Sizes) -> list[Halves]:
    hidden = sizes.hidden
    qkv = (sizes.heads + 2 * sizes.kv_heads) * sizes.head
    return [
        noise(1, (hidden,)),
        noise(2, (qkv, hidden), 0.125),
        noise(3, (hidden, hidden), 0.125),
        noise(4, (hidden,)),
        noise(5, (2 * sizes.inner, hidden), 0.125),
        noise(6, (hidden, sizes.inner), 0.125),
    ]


def build_graph(sizes: Sizes, decoding: bool) -> atb.Operation:
    norm = atb.RmsNormParam(layerType=atb.RmsNormParam.RmsNormType.RMS_NORM_NORM)
    linear = atb.LinearParam(hasBias=False)
    add = atb.ElewiseParam(elewiseType=atb.ElewiseParam.ElewiseType.ELEWISE_ADD)
    swiglu = atb.ActivationParam(activationType=atb.ActivationType.ACTIVATION_SWIGLU_FORWARD)
    kv_width = sizes.kv_heads * sizes.head
    split = atb.SplitParam(splitDim=1, splitNum=3, splitSizes=[sizes.hidden, kv_width, kv_width])
    scale = sizes.head**-0.5

    inputs = f"x cos sin slots lengths tables triangle key_cache value_cache {WEIGHTS}"
    graph = atb.GraphBuilder("LlamaDecode" if decoding else "LlamaPrefill", inputs, "y")
    graph.add(norm, "x norm1", "normed")
    graph.add(linear, "normed w_qkv", "qkv")
    graph.add(split, "qkv", "q k v")
    graph.add(atb.RopeParam(rotaryCoeff=2), "q k cos sin lengths", "turned_q turned_k")
    for flat, name in (("turned_q", "queries"), ("turned_k", "keys"), ("v", "values")):
        graph.reshape(flat, lambda shape: (shape[0], shape[1] // sizes.head, sizes.head), name)
    caches = "key_cache value_cache"
    graph.add(atb.ReshapeAndCacheParam(), f"keys values {caches} slots", caches)
    if decoding:
        paged = atb.PagedAttentionParam(
            headNum=sizes.heads, kvHeadNum=sizes.kv_heads, qkScale=scale
        )
        graph.add(paged, f"queries {caches} tables lengths", "heads")
    else:
        packed = atb.SelfAttentionParam(
            headNum=sizes.heads,
            kvHeadNum=sizes.kv_heads,
            qkScale=scale,
            calcType=atb.SelfAttentionParam.CalcType.PA_ENCODER,
            maskType=atb.SelfAttentionParam.MaskType.MASK_TYPE_NORM_COMPRESS,
            isTriuMask=1,
        )
        graph.add(packed, "queries keys values triangle lengths", "heads")
    graph.reshape("heads", lambda shape: (shape[0], sizes.hidden), "attended")
    graph.add(linear, "attended w_out", "projected")
    graph.add(add, "x projected", "residual")
    graph.add(norm, "residual norm2", "normed_again")
    graph.add(linear, "normed_again w_gate_up", "gate_up")
    graph.add(swiglu, "gate_up", "gated")
    graph.add(linear, "gated w_down", "down")
    graph.add(add, "residual down", "y")
    return graph.build()


class Layer:
    """The weights, and a paged cache for `batch` sequences of up to `longest` tokens."""

    def __init__(self, sizes: Sizes, batch: int, longest: int) -> None:
        self.sizes = sizes
        uploaded = map(aclshim.tensor, make_weights(sizes))
        self.weights = [aclshim.to_nz(w) if w.ndim == 2 else w for w in uploaded]
        blocks = batch * math.ceil(longest / BLOCK)
        self.tables = np.arange(blocks, dtype=np.int32).reshape(-1, batch).T  # interleaved
        shape = (blocks, BLOCK, sizes.kv_heads, sizes.head)
        self.caches = [aclshim.zeros(shape, "float16") for _ in range(2)]
        self.triangle = aclshim.tensor(np.triu(np.full((128, 128), -10000, np.float16), 1))
        self.prefill = build_graph(sizes, decoding=False)
        self.decode = build_graph(sizes, decoding=True)

    def inputs(self, x: Halves, positions: Sequence[range]) -> list[atb.Input]:
        """`x` holds each sequence's tokens at its `positions`, one sequence after another."""
        places = [(i, p) for i, own in enumerate(positions) for p in own]
        slots = [int(self.tables[i, p // BLOCK]) * BLOCK + p % BLOCK for i, p in places]
        rates = 10000 ** -(np.arange(0, self.sizes.head, 2) / self.sizes.head)
        angles = np.outer([p for _, p in places], np.tile(rates, 2))
        cos, sin = np.cos(angles).astype(np.float16), np.sin(angles).astype(np.float16)
        lengths = [own.stop for own in positions]
        return [
            x,
            cos,
            sin,
            slots,
            lengths,
            self.tables,
            self.triangle,
            *self.caches,
            *self.weights,
        ]


def main() -> None:
    sizes, prompts, steps = Sizes(), [5, 30, 16], 3
    layer = Layer(sizes, len(prompts), max(prompts) + steps)

    x = noise(7, (sum(prompts), sizes.hidden))
    outputs = [layer.prefill(*layer.inputs(x, [range(n) for n in prompts])).numpy()]
    for step in range(steps):
        x = noise(8 + step, (len(prompts), sizes.hidden))
        positions = [range(n + step, n + step + 1) for n in prompts]
        outputs.append(layer.decode(*layer.inputs(x, positions)).numpy())

    for y in outputs:
        print(f"{len(y)} tokens, mean magnitude {np.abs(y).mean(dtype=float):.2f}")
    if len(sys.argv) > 1:
        np.concatenate(outputs).tofile(sys.argv[1])


if __name__ == "__main__":
    main()
