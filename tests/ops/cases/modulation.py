import torch

from ops.case import ROWS, Refused, T, case, gradients, vary


def caffe_scale(x, scale, bias, axis, *_):
    shape = [*scale.shape, *[1] * (x.dim() - axis % x.dim() - scale.dim())]
    return x * scale.reshape(shape) + (0 if bias is None else bias.reshape(shape))


IMAGES = T(ROWS, 4, 5, 7)
case("Scale", caffe_scale, IMAGES, T(4), vary(T(4), None), vary(1, -3, Refused(2)), 1, True)
case("Scale", caffe_scale, IMAGES, T(4, 5), T(4, 5), 1, vary(2, Refused(1), Refused(4)), True)
case("Scale", caffe_scale, IMAGES, T(5, 7), None, 2, vary(-1, 1), vary(True, False))
case("Scale", caffe_scale, IMAGES, T(1), T(1), 1, 0, vary(True, False))


def modulate(x, scale, shift):
    def row(v):
        return 0 if v is None else v.reshape(*x.shape[:-2], 1, x.shape[-1])

    return x * (1 + row(scale)) + row(shift)


def modulate_backward(grad, x, scale, shift):
    """The gradients of x * scale + shift, as the vendor's page has it."""
    rows = [torch.zeros(2, 37) if v is None else v - 1 for v in (scale, shift)]
    found = gradients(modulate, grad, x, *rows)
    return tuple(None if v is None else g for v, g in zip((x, scale, shift), found, strict=True))


def adaptive_norm(x, scale, shift, gamma, beta, eps):
    normalised, mean, rstd = torch.native_layer_norm(x, x.shape[-1:], gamma, beta, eps)
    return modulate(normalised, scale, shift), mean, rstd


TOKENS, ROW = T(2, 5, 37), T(2, 37)
case("Modulate", modulate, TOKENS, vary(ROW, None, T(2, 1, 37)), vary(ROW, ROW, None))
case("ModulateBackward", modulate_backward, TOKENS, TOKENS, vary(ROW, None), vary(ROW, ROW, None))

ROWS_OF = vary(ROW, T(2, 1, 37))
ADAPTIVE = (TOKENS, ROWS_OF, ROWS_OF, vary(T(37), None), vary(T(37), None), vary(1e-5, 0.5))
case("AdaLayerNorm", lambda *given: adaptive_norm(*given)[0], *ADAPTIVE)
case("AdaLayerNormV2", adaptive_norm, *ADAPTIVE)


def adaptive_norm_backward(grad, x, _shape, _rstd, _mean, scale, shift, gamma, beta):
    return gradients(lambda *t: adaptive_norm(*t, 1e-5)[0], grad, x, scale, shift, gamma, beta)


MOMENTS = [
    T(of=lambda given, i=i: adaptive_norm(given[1], None, None, None, None, 1e-5)[i])
    for i in (2, 1)
]
case(
    "AdaLayerNormBackward",
    adaptive_norm_backward,
    *(TOKENS, TOKENS, vary([37], [37], Refused([36])), *MOMENTS, ROWS_OF, ROWS_OF, T(37), T(37)),
)
