"""Softmax over rows that do not fit one tile, with a ragged last tile on both axes.

Run it with: aclshim run python softmax.py
"""

import numpy as np

import pypto

TILE_ROWS = 16
TILE_COLUMNS = 64

Matrix = pypto.Tensor([pypto.DYNAMIC, pypto.DYNAMIC], pypto.DT_FP32)


@pypto.frontend.jit
def softmax(x: Matrix, out: Matrix) -> None:
    rows, columns = x.shape
    tile_shape = [TILE_ROWS, TILE_COLUMNS]
    pypto.set_vec_tile_shapes(*tile_shape)

    for row in pypto.loop(0, rows, TILE_ROWS, name="rows"):
        # The first pass finds each row's largest value, and its sum of exponentials below that.
        top = pypto.tensor([TILE_ROWS, 1], pypto.DT_FP32)
        total = pypto.tensor([TILE_ROWS, 1], pypto.DT_FP32)
        for column in pypto.loop(0, columns, TILE_COLUMNS, name="statistics"):
            # The last windows overhang x. Their valid shapes keep the padding out of the sums.
            tile = pypto.view(x, tile_shape, [row, column])
            tile_top = pypto.amax(tile, -1, keepdim=True)
            if pypto.is_loop_begin(column):
                total[:] = pypto.sum(pypto.exp(tile - tile_top), -1, keepdim=True)
                top[:] = tile_top
            else:
                new_top = pypto.maximum(top, tile_top)
                tile_total = pypto.sum(pypto.exp(tile - new_top), -1, keepdim=True)
                total[:] = total * pypto.exp(top - new_top) + tile_total
                top[:] = new_top

        for column in pypto.loop(0, columns, TILE_COLUMNS, name="normalise"):
            tile = pypto.view(x, tile_shape, [row, column])
            pypto.assemble(pypto.exp(tile - top) / total, [row, column], out)


def main() -> None:
    # Every value is negative, so one zero of padding would take most of its row's weight.
    x = np.random.default_rng(0).normal(-20, 3, (37, 150)).astype(np.float32)
    out = np.empty_like(x)
    softmax(x, out)

    weights = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(out, weights / weights.sum(-1, keepdims=True), rtol=1e-5)
    print(f"softmax of {list(x.shape)} in tiles of [{TILE_ROWS}, {TILE_COLUMNS}] matches NumPy")


if __name__ == "__main__":
    main()
