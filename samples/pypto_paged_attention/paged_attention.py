"""One decoding step of attention over a paged cache of keys and values.

Each sequence owns some pages of the cache, in any order. Its last page is partly filled, and
`valid_shape` keeps what lies in the rest of that page out of the result.

Run it with: aclshim run python paged_attention.py
"""

import numpy as np

import pypto

PAGE = 16  # Tokens in a page
HEADS = 4  # Query heads, which share one head of keys and values
WIDTH = 32

Heads = pypto.Tensor([pypto.DYNAMIC, HEADS, WIDTH], pypto.DT_FP16)
Cache = pypto.Tensor([pypto.DYNAMIC, WIDTH], pypto.DT_FP16)
PageTable = pypto.Tensor([pypto.DYNAMIC, pypto.DYNAMIC], pypto.DT_INT32)
Lengths = pypto.Tensor([pypto.DYNAMIC], pypto.DT_INT32)


@pypto.frontend.jit
def paged_attention(
    queries: Heads, keys: Cache, values: Cache, table: PageTable, lengths: Lengths, out: Heads
) -> None:
    pypto.set_vec_tile_shapes(HEADS, WIDTH)
    pypto.set_cube_tile_shapes([16, 16], [WIDTH, WIDTH], [PAGE, PAGE])

    for sequence in pypto.loop(queries.shape[0], name="sequences"):
        query = queries[sequence]
        length = lengths[sequence]
        top = pypto.full([HEADS, 1], float("-inf"), pypto.DT_FP32)
        total = pypto.full([HEADS, 1], 0.0, pypto.DT_FP32)
        mixed = pypto.full([HEADS, WIDTH], 0.0, pypto.DT_FP32)

        for page in pypto.loop(pypto.ceildiv(length, PAGE), name="pages"):
            start = [table[sequence, page] * PAGE, 0]
            filled = [(length - page * PAGE).min(PAGE), WIDTH]
            key = pypto.view(keys, [PAGE, WIDTH], start, valid_shape=filled)
            value = pypto.view(values, [PAGE, WIDTH], start, valid_shape=filled)

            # An online softmax: what earlier pages gave is rescaled to the new largest score.
            scores = pypto.matmul(query, key, pypto.DT_FP32, b_trans=True) * WIDTH**-0.5
            new_top = pypto.maximum(top, pypto.amax(scores, -1, keepdim=True))
            weights = pypto.exp(scores - new_top)
            decay = pypto.exp(top - new_top)
            page_mixed = pypto.matmul(pypto.cast(weights, pypto.DT_FP16), value, pypto.DT_FP32)
            total[:] = total * decay + pypto.sum(weights, -1, keepdim=True)
            mixed[:] = mixed * decay + page_mixed
            top[:] = new_top

        result = pypto.cast(mixed / total, pypto.DT_FP16)
        pypto.assemble(pypto.reshape(result, [1, HEADS, WIDTH]), [sequence, 0, 0], out)


def main() -> None:
    random = np.random.default_rng(0)
    lengths = np.array([37, 1, 16, 50], np.int32)
    table = random.permutation(16).astype(np.int32).reshape(4, 4)
    queries = random.normal(size=(len(lengths), HEADS, WIDTH)).astype(np.float16)

    # Unused slots hold NaN, so a kernel that read one could not pass.
    keys = np.full((table.size * PAGE, WIDTH), np.nan, np.float16)
    values = keys.copy()
    expected = []
    for query, pages, length in zip(queries, table, lengths, strict=True):
        slots = (pages[:, None] * PAGE + np.arange(PAGE)).ravel()[:length]
        keys[slots] = random.normal(size=(length, WIDTH))
        values[slots] = random.normal(size=(length, WIDTH))
        weights = np.exp(query.astype(np.float64) @ keys[slots].T / np.sqrt(WIDTH))
        expected.append(weights / weights.sum(-1, keepdims=True) @ values[slots])

    out = np.empty_like(queries)
    paged_attention(queries, keys, values, table, lengths, out)
    np.testing.assert_allclose(out, expected, rtol=1e-3, atol=1e-3, equal_nan=False)
    print(f"paged attention over lengths {lengths.tolist()} matches NumPy")


if __name__ == "__main__":
    main()
