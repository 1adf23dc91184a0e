"""Finds the lines of a JSON log in which a key first appears, without decoding any."""

import numpy as np

from smds_cli.jit import kernel
from smds_cli.model import Array
from smds_cli.read.scan.lines import SPACE, Lines
from smds_cli.read.scan.machine import byte_at, find, hash_of
from smds_cli.read.scan.operations import COLON, QUOTE, next_quote

MOST_KEYS = 1024


def with_new_keys(lines: Lines, chosen: Array) -> Array:
    """Those of the chosen lines. Keys count by their own name, however deep they stand."""
    is_new, seen = np.zeros(len(chosen), np.bool_), np.zeros(2 * MOST_KEYS, np.uint64)
    _mark_new_keys(lines.data, lines.starts[chosen], lines.ends[chosen], seen, is_new)
    return chosen[is_new]


@kernel
def _mark_new_keys(data: Array, starts: Array, ends: Array, seen: Array, is_new: Array) -> None:
    count, mask = 0, len(seen) - 1
    for line in range(len(starts)):
        end = ends[line]
        opening = find(data, starts[line], end, QUOTE, QUOTE)
        while opening < end:
            closing = next_quote(data, opening + 1, end)
            after = closing + 1 + (byte_at(data, closing + 1) == SPACE)
            if after < end and byte_at(data, after) == COLON:
                digest = hash_of(data, opening, closing, np.uint64(0))
                place = np.int64(digest & np.uint64(mask))
                while seen[place] and seen[place] != digest:
                    place = (place + 1) & mask
                if not seen[place]:
                    seen[place], is_new[line], count = digest, True, count + 1
                    if count == MOST_KEYS:
                        return
            opening = find(data, closing + 1, end, QUOTE, QUOTE)
