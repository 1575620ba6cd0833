"""LSTM and GRU. Results and gradients are PyTorch's; the saved gates follow its documentation."""

import torch

from ops.case import Out, T, case, gradients, vary

STEPS, BATCH, INPUTS, HIDDEN = 4, 3, 6, 5
# Autograd cannot be given saved gates that were rounded to 16 bits.
EXACT_GATES = ("float32",)


def lstm_step(x, states, input_weight, hidden_weight, input_bias=0, hidden_bias=0):
    h, c = states
    i, f, g, o = (x @ input_weight.T + input_bias + h @ hidden_weight.T + hidden_bias).chunk(4, 1)
    i, f, g, o = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    c = f * c + i * g
    return [i, g, f, o, o * c.tanh(), c, c.tanh()]


def gru_step(x, states, input_weight, hidden_weight, input_bias=0, hidden_bias=0):
    xr, xz, xn = (x @ input_weight.T + input_bias).chunk(3, 1)
    hr, hz, hn = (states[0] @ hidden_weight.T + hidden_bias).chunk(3, 1)
    r, z = (xr + hr).sigmoid(), (xz + hz).sigmoid()
    n = (xn + r * hn).tanh()
    return [r, z, n, hn, (1 - z) * n + z * states[0]]


class Network:
    def __init__(self, is_lstm, bias, layers, directions, batch_first):
        self.is_lstm = is_lstm
        self.bias, self.layers, self.batch_first = bias, layers, batch_first
        self.directions = directions
        self.passes = layers * directions
        self.state_count = 2 if is_lstm else 1

    def sequence(self, width):
        return T(*((BATCH, STEPS) if self.batch_first else (STEPS, BATCH)), width, low=-1, high=1)

    def states(self):
        return [T(self.passes, BATCH, HIDDEN, low=-1, high=1) for _ in range(self.state_count)]

    def weights(self):
        rows = (4 if self.is_lstm else 3) * HIDDEN
        shapes = []
        for number in range(self.passes):
            inputs = INPUTS if number < self.directions else self.directions * HIDDEN
            shapes += [(rows, inputs), (rows, HIDDEN)] + [(rows,)] * 2 * self.bias
        return [T(*shape, low=-0.5, high=0.5) for shape in shapes]

    def listed(self, hx):
        if hx is None:
            return [torch.zeros(self.passes, BATCH, HIDDEN)] * self.state_count
        return hx if self.is_lstm else [hx]

    def run(self, x, states, weights):
        function, hx = (torch.lstm, states) if self.is_lstm else (torch.gru, states[0])
        both = self.directions == 2
        return function(x, hx, weights, self.bias, self.layers, 0.0, True, both, self.batch_first)

    def history(self, x, states, weights, running=None):
        """For each saved value, a tensor for each pass."""
        step = lstm_step if self.is_lstm else gru_step
        x = x.transpose(0, 1) if self.batch_first else x
        each = len(weights) // self.passes
        passes = []
        for number in range(self.passes):
            if number and number % self.directions == 0:
                x = torch.cat([saved[4] for saved in passes[-self.directions :]], -1)
                if running is not None:
                    x = x * (torch.arange(BATCH) < running[:, None])[..., None]
            now, saved = [state[number] for state in states], [None] * STEPS
            for time in range(STEPS)[:: -1 if number % self.directions else 1]:
                saved[time] = step(x[time], now, *weights[number * each : (number + 1) * each])
                if running is not None:
                    for value, held in zip(saved[time][4:], [*now, now[1].tanh()], strict=True):
                        value[running[time] :] = held[running[time] :]
                now = saved[time][4:6]
            passes.append([torch.stack(values) for values in zip(*saved, strict=True)])
        return [list(values) for values in zip(*passes, strict=True)]

    def forward(self, x, weights, hx, _sizes, _bias, _layers, _dropout, train, *_):
        history = self.history(x, self.listed(hx), weights)
        results = self.run(x, self.listed(hx), weights)
        return *results, *(history if train else [None] * len(history))

    def backward(self, x, hx, weights, flows):
        count = self.state_count
        if flows[0] is None:
            flows = (torch.zeros(*x.shape[:2], self.directions * HIDDEN), *flows[1:])
        found = gradients(
            lambda x, *rest: self.run(x, rest[:count], rest[count:]),
            flows,
            *(x, *self.listed(hx), *weights),
        )
        return *found[: 1 + count], list(found[1 + count :])

    def add_forward_case(self, with_state, train, dropout=0.0):
        hx = self.states() if self.is_lstm else self.states()[0]
        tensors = (self.sequence(INPUTS), self.weights(), hx if with_state else None, None)
        settings = (self.bias, self.layers, dropout, train, self.directions == 2, self.batch_first)
        case("LSTM" if self.is_lstm else "GRU", self.forward, *tensors, *settings)

    def add_backward_case(self, dropout=0.0, train=True):
        def saved(value, number):
            def of(given):
                x, hx, weights = given[:3] if self.is_lstm else (given[0], given[2], given[1])
                return self.history(x, self.listed(hx), weights)[value][number]

            return T(of=of)

        x = self.sequence(INPUTS)
        flows = [vary(self.sequence(self.directions * HIDDEN), None), *self.states()]
        values = range(7 if self.is_lstm else 5)
        history = [[saved(value, number) for number in range(self.passes)] for value in values]
        depth, order = (self.bias, self.layers), (self.directions == 2, self.batch_first)
        if self.is_lstm:
            case(
                "LstmBackward",
                lambda x, hx, weights, *rest: self.backward(x, hx, weights, rest[:3]),
                *(x, self.states(), self.weights(), *flows, *history, None),
                *(*depth, dropout, train, *order, vary([True] * 4, None)),
                dtypes=EXACT_GATES,
            )
        else:
            case(
                "GRUBackward",
                lambda x, weights, hx, *rest: self.backward(x, hx, weights, rest[:2]),
                *(x, self.weights(), *self.states(), *flows, *history, None, *depth, *order),
                dtypes=EXACT_GATES,
            )


for is_lstm in (True, False):
    shallow = Network(is_lstm, bias=False, layers=1, directions=1, batch_first=False)
    deep = Network(is_lstm, bias=True, layers=2, directions=2, batch_first=True)
    shallow.add_forward_case(with_state=False, train=True, dropout=0.5)
    deep.add_forward_case(with_state=True, train=True, dropout=0.0)
    deep.add_forward_case(with_state=True, train=False, dropout=0.5)
    shallow.add_backward_case()
    deep.add_backward_case(dropout=0.5, train=False)

RUNNING = torch.tensor([3, 2, 2, 1])
PADDED = Network(True, bias=True, layers=2, directions=2, batch_first=False)


def run_padded(x, states, weights):
    alive = torch.arange(BATCH) < RUNNING[:, None]
    y, *final = torch.lstm(x[alive.flatten()], RUNNING, states, weights, True, 2, 0.0, True, True)
    return y.new_zeros(STEPS, BATCH, 2 * HIDDEN).index_put((alive,), y), *final


def padded_history(value, number):
    def of(given):
        return PADDED.history(given[0].view(STEPS, BATCH, -1), *given[1:3], RUNNING)[value][number]

    return T(of=of)


def padded_backward(x, states, weights, dy, dh, dc, *_):
    found = gradients(
        lambda x, *rest: run_padded(x, rest[:2], rest[2:]),
        (dy.view(STEPS, BATCH, -1), dh, dc),
        *(x, *states, *weights),
    )
    return *found[:3], list(found[3:])


ROWS, SIZES = T(STEPS * BATCH, INPUTS, low=-1, high=1), T(values=RUNNING, dtype="int64")
case(
    "LSTM",
    lambda x, weights, states, *_: (
        *run_padded(x, states, weights),
        *PADDED.history(x.view(STEPS, BATCH, -1), states, weights, RUNNING),
    ),
    *(ROWS, PADDED.weights(), PADDED.states(), SIZES, True, 2, 0.0, True, True, False),
)
case(
    "LstmBackward",
    padded_backward,
    *(ROWS, PADDED.states(), PADDED.weights(), T(STEPS * BATCH, 2 * HIDDEN), *PADDED.states()),
    *[[padded_history(value, number) for number in range(4)] for value in range(7)],
    *(SIZES, True, 2, 0.0, True, True, False, None),
    dtypes=EXACT_GATES,
)


def fused_cell(from_input, from_hidden, memory, *biases):
    sums = from_input + from_hidden + sum(bias for bias in biases if bias is not None)
    same = torch.eye(4 * HIDDEN).double()
    hidden, new_memory = torch.lstm_cell(sums, (0 * memory, memory), same, same[:, :HIDDEN])
    i, f, g, o = sums.chunk(4, 1)
    return hidden, new_memory, torch.cat([i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()], 1)


def fused_cell_backward(grad_hidden, grad_memory, memory, new_memory, gates, has_bias):
    """The saved values are inverted, so that they need not agree with each other."""

    def forward(sums, memory):
        i, f, g, o = sums.chunk(4, 1)
        made = f.sigmoid() * memory + i.sigmoid() * g.tanh()
        made = made + (new_memory - made).detach()
        return o.sigmoid() * made.tanh(), made

    i, f, g, o = gates.chunk(4, 1)
    sums = torch.cat([i.logit(), f.logit(), g.atanh(), o.logit()], 1)
    flows = (grad_hidden, 0 * memory if grad_memory is None else grad_memory)
    grad_sums, grad_before = gradients(forward, flows, sums, memory)
    return grad_sums, grad_before, grad_sums.sum(0) if has_bias else UNTOUCHED


STATE, BIAS = T(BATCH, HIDDEN), vary(T(4 * HIDDEN), None)
UNTOUCHED = Out(torch.zeros(0))
case("ThnnFusedLstmCell", fused_cell, *[T(BATCH, 4 * HIDDEN)] * 2, STATE, BIAS, BIAS)
case(
    "ThnnFusedLstmCellBackward",
    fused_cell_backward,
    *(STATE, vary(STATE, None), STATE, STATE, T(BATCH, 4 * HIDDEN, low=0.1, high=0.9)),
    vary(True, False),
)
