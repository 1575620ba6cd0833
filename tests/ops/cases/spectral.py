import torch

from ops.case import COMPLEXES, Refused, T, case, vary


def stft(x, window, length, hop, window_length, normalised, one_sided, as_complex):
    window = torch.ones(window_length) if window is None else window
    options = {"normalized": normalised, "onesided": one_sided, "return_complex": True}
    result = torch.stft(x, length, hop, window_length, window, center=False, **options)
    return result if as_complex else torch.view_as_real(result)


case(
    "aclStft",
    stft,
    vary(T(50), T(3, 41)),
    vary(None, T(7)),
    vary(16, 12, Refused(51)),
    vary(4, 5),
    vary(16, 7),
    vary(False, True),
    vary(True, False),
    vary(True, False),
    dtypes=("float32", "float64"),
)
case(
    "aclStft",
    stft,
    T(2, 30),
    T(6),
    9,
    2,
    6,
    False,
    vary(False, Refused(True)),
    True,
    dtypes=COMPLEXES,
)


def rfft(x, length, dim, norm):
    scaling = [None, "backward", "forward", "ortho"][norm]
    return torch.view_as_real(torch.fft.rfft(x, None if length == -1 else length, dim, scaling))


case(
    "aclRfft1D",
    rfft,
    T(3, 21, 2),
    vary(-1, 16, 1, 43, 6, 32, 400, 34, 2, 38, 27, Refused(0)),
    vary(1, -2, 2, 1, 0, 1, 1, 1),
    vary(1, 2, 3),
)
case("aclRfft1D", rfft, T(203, 512), vary(-1, 514), 1, 1, large=True)
