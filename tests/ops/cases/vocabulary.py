"""Cross entropy over one device's share of a vocabulary."""

import torch
import torch.nn.functional as F

from ops.case import Out, Refused, T, case, gradients, vary


def bits(flags):
    return (flags.view(-1, 8) * 2 ** torch.arange(8)).sum(1)


def statistics(x, weight, target, start, end):
    def foreign(words):
        return (words < start) | (words >= end)

    logits = x @ weight.T
    largest = logits.amax(1)
    shifted = logits - largest[:, None]
    places = (target - start).masked_fill(foreign(target), 0)
    predicted = shifted[range(len(x)), places].masked_fill(foreign(target), 0)
    mask = bits(foreign(F.pad(target, (0, -len(x) % 8))))
    sums = (Out(value, "float32") for value in (largest, shifted.exp().sum(1), predicted))
    return *sums, mask, Out(places, "int64"), logits if start else None


for tokens in (11, 260):
    case(
        "FusedLinearOnlineMaxSum",
        statistics,
        *(T(tokens, 8, low=-1, high=1), T(6, 8), T(tokens, low=0, high=11, dtype="int64")),
        *(vary(3, 0, 3), vary(9, 5, Refused(2))),
    )
case(
    "FusedCrossEntropyLossWithMaxSum",
    lambda largest, total, predicted, _smoothing, _x, _weight, logits: (
        total.log() - predicted,
        None if logits is None else (logits - largest[:, None]).exp() / total[:, None],
    ),
    *(T(5), T(5, low=1, high=9), T(5), 0.0, None, None, vary(T(5, 7, dtype="float16"), None)),
)


def backward_case(tokens, words, keeps_softmax, is_packed):
    foreign = torch.arange(tokens) % 3 == 0

    def saved(function):
        return T(of=lambda given: function(given[1] @ given[2].T), dtype="float32")

    def reference(grad, x, weight, _mask, places, *_):
        def losses(x, weight):
            logits = x @ weight.T
            return logits.logsumexp(1) - logits[range(tokens), places] * ~foreign

        return gradients(losses, grad, x, weight)

    mask = bits(F.pad(foreign, (0, -tokens % 8))) if is_packed else foreign
    largest = saved(lambda logits: logits.amax(1))
    total = saved(lambda logits: (logits - logits.amax(1, keepdim=True)).exp().sum(1))
    case(
        "FusedLinearCrossEntropyLossGrad",
        reference,
        *(T(tokens), T(tokens, 8, low=-1, high=1), T(words, 8, low=-1, high=1)),
        T(values=mask, dtype="uint8" if is_packed else "bool"),
        *(T(tokens, low=0, high=words - 1, dtype="int32"), 0.0),
        *((None, None, saved(lambda z: z.softmax(1))) if keeps_softmax else (largest, total, None)),
        lead=1,
        broadcasts=False,
    )


backward_case(11, 128, keeps_softmax=True, is_packed=False)
backward_case(260, 6, keeps_softmax=False, is_packed=True)
