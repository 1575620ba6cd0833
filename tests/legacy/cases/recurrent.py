"""Results and gradients come from PyTorch's cells; the saved gates follow its documentation."""

import itertools

import torch

from legacy.case import T, case
from ops.cases.recurrent import gru_step, lstm_step

# Large enough for the hidden weight to be packed, into a whole panel and a part of one.
STEPS, BATCH, INPUTS, HIDDEN = 4, 5, 3, 12
BLOCKS = {"ifjo": [0, 1, 2, 3], "ifco": [0, 1, 2, 3], "ijfo": [0, 2, 1, 3]}
BLOCKS |= {"rzh": [0, 1, 2], "zrh": [1, 0, 2]}
FORWARD, REVERSE = "UNIDIRECTIONAL", "REDIRECTIONAL"
ENDED = torch.arange(STEPS)[:, None] >= torch.tensor([4, 1, 3, 2, 4])
MASK = (~ENDED)[..., None].expand(-1, -1, HIDDEN).half()
ABSENT = torch.zeros((), dtype=torch.float64)
GENERATOR = torch.Generator().manual_seed(0)


def drawn(*shape):
    return torch.rand(shape, generator=GENERATOR).double() - 0.5


def as_pytorch(weights, order):
    blocks = BLOCKS[order]
    return [w.unflatten(-1, (len(blocks), -1))[..., blocks, :].flatten(-2).t() for w in weights]


def unroll(step, x, states, direction):
    """Each result of `step` over time, and the last states."""
    results = [None] * len(x)
    for time in range(len(x))[:: -1 if direction == REVERSE else 1]:
        states, results[time] = step(time, x[time], states)
    return [torch.stack(values) for values in zip(*results, strict=True)], states


def lstm(x, wx, wh, b, mask, h0, c0, direction, order):
    weights = as_pytorch([wx, wh, b], order)

    def step(time, x, before):
        after = torch.lstm_cell(x, before, *weights, 0 * weights[2])
        runs = torch.tensor(True) if mask is None else mask[time] > 0
        h, c = (new.where(runs, old) for new, old in zip(after, before, strict=True))
        return (h, c), (h * runs, h, c, *lstm_step(x, before, *weights)[:4], c.tanh())

    zeros = x.new_zeros(BATCH, HIDDEN)
    states = [zeros if state is None else state.view(BATCH, HIDDEN) for state in (h0, c0)]
    return unroll(step, x.view(-1, BATCH, INPUTS), states, direction)


def gru(x, wx, wh, bx, bh, h0, direction, order):
    weights = as_pytorch([wx, wh, bx, bh], order)

    def step(_, x, before):
        h = torch.gru_cell(x, before[0], *weights)
        r, z, n, recalled, _ = gru_step(x, before, *weights)
        return [h], (h, h, z, r, n, recalled)

    return unroll(step, x, [h0], direction)


def gradients(layer, sources, flows):
    sources = [source.clone().requires_grad_() for source in sources]
    results, last = layer(*sources)
    return torch.autograd.grad([results[0], *last], sources, flows)


def add_lstm(direction, order, mask):
    def layer(w, b, x, h0, c0):
        return lstm(x, w[:INPUTS], w[INPUTS:], b, mask, h0, c0, direction, order)

    w, b, x = drawn(INPUTS + HIDDEN, 4 * HIDDEN), drawn(4 * HIDDEN), drawn(STEPS, BATCH, INPUTS)
    h0, c0, dh, dc = drawn(4, BATCH, HIDDEN)
    (y, h, c, *gates), _ = layer(w, b, x, h0, c0)
    flows = drawn(*y.shape), dh, dc
    case(
        "DynamicRNN",
        lambda x, w, b, _, h0, c0: layer(w, b, x, h0, c0)[0],
        *(x, w, b, mask, *((None, None) if order == "ijfo" else (h0[None], c0[None]))),
        direction=direction,
        **{"gate_order": order} if order != "ijfo" else {},
    )
    case(
        "DynamicRNNGrad",
        lambda *_: gradients(layer, (w, b, x, h0, c0), flows),
        *(x, w, b, y, h0, c0, h, c, *flows, *gates, ABSENT if mask is None else mask),
        *[ABSENT] * 4,
        dtypes=[torch.float32],  # autograd cannot be given gates that were rounded
        direction=direction,
        gate_order=order,
        cell_type=True,
        keep_prob=-1.0,
    )


def add_lstm_cell():
    def layer(wx, wh, b, x, h0, c0):
        b = torch.zeros_like(wx[0]) if b is None else b
        return lstm(x, wx, wh, b, None, h0, c0, FORWARD, "ifco")

    wx, wh, b = drawn(INPUTS, 4 * HIDDEN), drawn(HIDDEN, 4 * HIDDEN), drawn(4 * HIDDEN)
    x, (h0, c0, dy, dh, dc) = drawn(BATCH, INPUTS), drawn(5, BATCH, HIDDEN)
    (y, h, c, *gates), _ = layer(wx, wh, b, x, h0, c0)
    for bias in (T(4 * HIDDEN), None):
        case(
            "DynamicRNNV2",
            lambda x, wx, wh, b, _, h0, c0: layer(wx, wh, b, x, h0, c0)[0],
            *(x[None], wx, wh, bias, None, h0[None], c0[None]),
            gate_order="ifco",
        )
    case(
        "DynamicRNNV2Grad",
        lambda *_: gradients(layer, (wx, wh, b, x, h0, c0), (dy[None], dh, dc)),
        *(x, wx, wh, y, h0, c0, h[0], c[0], dy[None], dh, dc, *gates, *[ABSENT] * 5),
        dtypes=[torch.float32],
        gate_order="ifjo",
    )


def add_gru(direction, order):
    def layer(wx, wh, bx, bh, x, h0):
        return gru(x, wx, wh, bx, bh, h0, direction, order)

    wx, wh, (bx, bh) = drawn(INPUTS, 3 * HIDDEN), drawn(HIDDEN, 3 * HIDDEN), drawn(2, 3 * HIDDEN)
    x, (h0, dh) = drawn(STEPS, BATCH, INPUTS), drawn(2, BATCH, HIDDEN)
    (y, h, *gates), _ = layer(wx, wh, bx, bh, x, h0)
    flows = drawn(*y.shape), dh
    case(
        "DynamicGRUV2",
        lambda x, wx, wh, bx, bh, _, h0: layer(wx, wh, bx, bh, x, h0)[0],
        *(x, wx.float(), wh.float(), bx, bh, None, h0),
        direction=direction,
        gate_order=order,
    )
    case(
        "DynamicGRUV2Grad",
        lambda *_: gradients(layer, (wx, wh, bx, bh, x, h0), flows),
        *(x, wx, wh, y, h0, h, *flows, *gates, ABSENT, ABSENT),
        dtypes=[torch.float32],
        direction=direction,
        gate_order=order,
    )


for direction, mask in itertools.product((FORWARD, REVERSE), (None, MASK)):
    add_lstm(direction, "ifjo", mask)
add_lstm(FORWARD, "ijfo", None)
add_lstm_cell()
add_gru(FORWARD, "rzh")
add_gru(REVERSE, "zrh")
