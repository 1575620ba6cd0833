import numpy as np
import torch

from ops.case import Out, Refused, T, case, vary


def pack(x, rows):
    packed = np.packbits((x >= 0).numpy(), bitorder="little")
    return Out(torch.from_numpy(packed).view(rows, -1), "uint8")


def unpack(packed, rows, dtype):
    bits = np.unpackbits(packed.numpy().astype(np.uint8), bitorder="little")
    return Out(torch.from_numpy(bits).view(rows, -1) * 2.0 - 1, dtype)


case("SignBitsPack", pack, vary(T(45), T(64)), vary(2, 1, Refused(0), Refused(5)))
# The example in torch-npu's manual.
case(
    "SignBitsPack",
    lambda *_: Out(torch.tensor([[159], [15]]), "uint8"),
    T(values=[5, 4, 3, 2, 0, -1, -2, 4, 3, 2, 1, 0, -1, -2]),
    2,
)
case("SignBitsUnpack", unpack, T(6, high=255), vary(2, 16, Refused(5)), vary("float32", "float16"))
