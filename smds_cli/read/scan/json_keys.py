"""Finds the lines of a JSON log in which a key first appears, without decoding any."""

import numpy as np

from smds_cli.jit import kernel
from smds_cli.model import Array
from smds_cli.read.scan.interning import number_of
from smds_cli.read.scan.lines import SPACE, Lines
from smds_cli.read.scan.machine import byte_at, find, hash_of
from smds_cli.read.scan.operations import COLON, QUOTE, next_quote

MOST_KEYS = 1024


def with_new_keys(lines: Lines, chosen: Array) -> Array:
    """Those of the chosen lines. Keys count by their own name, however deep they stand."""
    is_new, count = np.zeros(len(chosen), np.bool_), np.zeros(1, np.int64)
    table, digests = np.zeros((1, 2 * MOST_KEYS), np.int32), np.empty((1, MOST_KEYS), np.uint64)
    starts, ends = lines.starts[chosen], lines.ends[chosen]
    _mark_new_keys(lines.data, starts, ends, table, digests, count, is_new)
    return chosen[is_new]


@kernel
def _mark_new_keys(
    data: Array,
    starts: Array,
    ends: Array,
    table: Array,
    digests: Array,
    count: Array,
    is_new: Array,
) -> None:
    for line in range(len(starts)):
        end = ends[line]
        opening = find(data, starts[line], end, QUOTE, QUOTE)
        while opening < end:
            closing = next_quote(data, opening + 1, end)
            after = closing + 1 + (byte_at(data, closing + 1) == SPACE)
            if after < end and byte_at(data, after) == COLON:
                known, digest = count[0], hash_of(data, opening, closing, np.uint64(0))
                if number_of(digest, 0, table, digests, count) == known:
                    is_new[line] = True
                    if count[0] == MOST_KEYS:
                        return
            opening = find(data, closing + 1, end, QUOTE, QUOTE)
