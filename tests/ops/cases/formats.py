"""tests/formats has every pair of formats, and ragged shapes."""

from ops.case import Out, T, case


def packed_in_place(weight, tested):
    width = 32 if tested in ("int8", "uint8") else 16
    return weight.unflatten(-1, (-1, width)).movedim(-2, -3).reshape(weight.shape)


case("NpuFormatCast", lambda x: Out(x, format="ND"), T(2, 20, 37, format="FRACTAL_NZ"))
case("TransMatmulWeight", packed_in_place, T(2, 32, 64, format="ND", layout="dense"))
