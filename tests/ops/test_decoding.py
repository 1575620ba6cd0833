"""Where a 910B's decoding operators do something other than what they are asked."""

import numpy as np
import pytest

from aclshim import ops, tensor, zeros

pytestmark = pytest.mark.usefixtures("ignored_argument")


def advance(table, queries):
    """The tokens and the slots after a step from position 1, with blocks of 4."""
    count = len(table)
    tokens, positions, lengths, slots = (tensor(np.ones(count, np.int64)) for _ in range(4))
    sampled = tensor(np.full((queries, 1), 7))
    ops.advance_step(tokens, sampled, positions, lengths, slots, tensor(table), count, queries, 4)
    return tokens.numpy().tolist(), slots.numpy().tolist()


def test_advance_step_finds_every_block_from_the_first_row():
    assert advance(np.int64([[5, 0], [9, 0], [2, 0], [3, 0]]), 2) == ([7, 7, 0, 1], [21, 29, -1, 1])


def test_advance_step_has_a_core_for_each_query():
    tokens, _ = advance(np.arange(100).reshape(100, 1), 99)
    assert tokens[0] == 7
    assert tokens[98] == 1


def test_sections_from_a_dead_stack_frame_stand_for_none():
    query = tensor(np.float32([[1] * 8 + [0] * 8]))
    quarter_turn = tensor(np.float32([[0] * 8 + [1] * 8]))
    stray = [1 << 46, 2, 1 << 46]
    turned, _ = ops.rope_with_sin_cos_cache(
        zeros((1,), "int64"), query, query, quarter_turn, stray, 16, True
    )
    assert turned.numpy().tolist() == [[0] * 8 + [1] * 8]
