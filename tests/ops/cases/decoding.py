"""Positions in a decoder: the next step's, and their angles."""

import torch

from ops.case import Refused, T, case, vary
from ops.cases.paged_cache import ints
from ops.cases.rope import rope


def advance(tokens, sampled, positions, lengths, slots, table, sequences, queries, block_size):
    """Of a table that counts up, and one sequence of padding."""
    for i in range(queries):
        tokens[i], positions[i] = sampled[i, 0], lengths[i]
        block = table[i, lengths[i] // block_size % table.shape[1]]
        slots[i] = block * block_size + lengths[i] % block_size
        lengths[i] += 1
    tokens[queries], positions[queries], slots[queries] = 0, 0, -1
    return tokens, positions, lengths, slots


def speculate(tokens, sampled, positions, lengths, slots, table, drafts, accepted, *sizes):
    last = torch.stack([row[row >= 0][-1:] for row in sampled])
    positions = positions.view(len(sampled), -1) + accepted[:, None] + 1
    slots = table.gather(1, positions // sizes[2]) * sizes[2] + positions % sizes[2]
    return tuple(
        x.flatten() for x in (torch.cat([last, drafts], 1), positions, positions + 1, slots)
    )


def state(lengths):
    return T(3), ints([7], [8]), T(3), ints(*lengths), T(3), ints([4, 5], [6, 7], [8, 9])


case(
    "AdvanceStep",
    advance,
    *state([3, 6, 1]),
    vary(3, 3, Refused(2)),
    vary(2, 2, Refused(3)),
    vary(4, 5),
)
case("AdvanceStep", advance, *state([3, 99, 1]), 3, 2, 4, fault=True)
DRAFTED = (
    T(6),
    ints([5, 6, -1], [7, 8, 9]),
    ints(0, 1, 2, 3, 4, 5),
    T(6),
    T(6),
    T(2, 3, low=0, high=50),
)
SIZES = vary(2, 2, Refused(3)), vary(2, 1), vary(4, 3)
case("AdvanceStepV2", speculate, *DRAFTED, T(2, 2), ints(1, 2), *SIZES)


def by_position(positions, query, key, cache, sections, head_size, neox, interleaves=0):
    found = cache[positions.view(-1, len(query)) % len(cache)].unflatten(-1, (2, -1))
    angles = found[0].clone()
    for row, size in enumerate(sections or []):
        start = sum(sections[:row])
        taken = slice(row, 3 * size, 3) if interleaves else slice(start, start + size)
        angles[..., taken] = found[row][..., taken]
    tables = angles.repeat(1, 1, 2) if neox else angles.repeat_interleave(2, -1)
    width, results = cache.shape[1], []
    for x in (query, key):
        heads = x.unflatten(1, (-1, head_size))
        turned = rope(heads[..., :width], tables[:, :1], tables[:, 1:], 0 if neox else 1)
        results.append(torch.cat([turned, heads[..., width:]], -1).flatten(1))
    return tuple(results)


TOKENS = T(3, 384), T(3, 192), T(9, 64)
POSITIONS = vary(T(3, 3, low=0, high=8), T(3, low=0, high=8), T(3, 3, low=0, high=8))
OPTIONS = vary([8, 12, 12], None, [11, 11, 10]), vary(64, 96), vary(True, False)
case("RopeWithSinCosCache", by_position, POSITIONS, *TOKENS, *OPTIONS, lead=1)
case("RopeWithSinCosCacheV2", by_position, POSITIONS, *TOKENS, *OPTIONS, vary(0, 0, 1), lead=1)
case("RopeWithSinCosCache", by_position, ints(0, 9, 1), *TOKENS, None, 64, True, lead=1, fault=True)
