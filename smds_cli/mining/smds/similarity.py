"""Definition 4: longest common subsequences, 64 steps to a machine word.

Two steps match when they share an item.
"""

import numpy as np

from smds_cli.jit import helper
from smds_cli.mining.smds.workspace import FIRST_ITEM, NEXT_COLUMN, NEXT_ITEM, NONE, WEIGHT
from smds_cli.model import Array

ZERO, ONE = np.uint64(0), np.uint64(1)
STATE, MATCHES = 0, 1


@helper
def toggle_masks(tokens: Array, steps: Array, length: int, masks: Array) -> None:
    """Sets, for each page, the bits of the steps that hold it. A second call clears them."""
    for step in range(length):
        for at in range(steps[step], steps[step + 1]):
            masks[tokens[at] >> 1, step >> 6] ^= ONE << np.uint64(step & 63)


@helper
def _begin(bits: Array, words: int) -> None:
    for word in range(words):
        bits[STATE, word], bits[MATCHES, word] = ~ZERO, ZERO


@helper
def _advance(bits: Array, words: int) -> int:
    """Takes in one step of the other sequence. Returns 1 if the common length grew."""
    carry = ZERO
    for word in range(words):
        state, matches = bits[STATE, word], bits[MATCHES, word]
        partial = state + (state & matches)
        total = partial + carry
        carry = ONE if partial < state or total < partial else ZERO
        bits[STATE, word], bits[MATCHES, word] = total | (state & ~matches), ZERO
    return int(carry != ZERO)


@helper
def common_with_centroid(
    tokens: Array, nodes: Array, column: int, least: int, masks: Array, words: int, bits: Array
) -> tuple[int, int]:
    """The LCS of the masked session and an alignment filtered at `least`, and its length."""
    _begin(bits, words)
    common = length = 0
    while column != NONE:
        item, shown = nodes[column, FIRST_ITEM], False
        while item != NONE:
            if nodes[item, WEIGHT] >= least:
                shown = True
                for word in range(words):
                    bits[MATCHES, word] |= masks[tokens[item] >> 1, word]
            item = nodes[item, NEXT_ITEM]
        if shown:
            common += _advance(bits, words)
            length += 1
        column = nodes[column, NEXT_COLUMN]
    return common, length


@helper
def common_with_session(
    tokens: Array, start: int, stop: int, masks: Array, words: int, bits: Array
) -> tuple[int, int]:
    _begin(bits, words)
    common = length = 0
    for at in range(start, stop):
        for word in range(words):
            bits[MATCHES, word] |= masks[tokens[at] >> 1, word]
        if at + 1 == stop or not tokens[at + 1] & 1:
            common += _advance(bits, words)
            length += 1
    return common, length
