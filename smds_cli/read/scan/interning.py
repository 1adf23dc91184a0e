"""Numbers the distinct values of a chunk, so that Python meets each only once."""

from typing import Any

import numpy as np

from smds_cli.jit import helper, kernel
from smds_cli.model import Array
from smds_cli.read.scan.machine import PADDING, copy, hash_of
from smds_cli.read.scan.spans import ABSENT

SEPARATOR = b"\x1f"
"""Joins the fields of a group: client, forwarded and key; or query and page."""
ABSENT_VALUE = b"\x1e"
KEY_WIDTH = 6
"""A value's key is the spans of up to three fields."""
_LF, _JOIN, _ABSENT_MARK = b"\n" + SEPARATOR + ABSENT_VALUE


@helper
def digest_of(data: Array, spans: Array, first: int, slots: int, seed: Any) -> Any:
    digest = np.uint64(seed)
    for slot in range(first, first + slots):
        if spans[2 * slot] != ABSENT:
            digest += hash_of(
                data, spans[2 * slot], spans[2 * slot + 1], seed * np.uint64(2 * slot + 1)
            )
    return digest


@helper
def number_of(digest: Any, group: int, table: Array, digests: Array, sizes: Array) -> int:
    """Numbers a group's digests as they appear.

    Like visitors, values are told apart by 64 bits under a secret seed: comparing their bytes
    as well would take a third of the scanner's time.
    """
    mask = table.shape[1] - 1
    place = np.int64(digest) & mask
    while table[group, place] != 0:
        if digests[group, table[group, place] - 1] == digest:
            return int(table[group, place] - 1)
        place = (place + 1) & mask
    new = sizes[group]
    digests[group, new] = digest
    table[group, place] = sizes[group] = new + 1
    return int(new)


@helper
def intern(
    data: Array,
    spans: Array,
    group: int,
    first: int,
    slots: int,
    seed: Any,
    table: Array,
    digests: Array,
    keys: Array,
    sizes: Array,
) -> int:
    """The number of the value in these slots. `keys` records where a new one stands."""
    known = sizes[group]
    number = number_of(digest_of(data, spans, first, slots, seed), group, table, digests, sizes)
    if number == known:
        for index in range(2 * slots):
            keys[group, number, index] = spans[2 * first + index]
    return number


def texts_of(data: Array, keys: Array, slots: int) -> Array:
    """Each value and then a newline, padded."""
    room = int((keys[:, 1 : 2 * slots : 2] - keys[:, : 2 * slots : 2] + 2).sum())
    out = np.empty(room + PADDING, np.uint8)
    return out[: _join(data, keys, slots, out) + PADDING]


@kernel
def _join(data: Array, keys: Array, slots: int, out: Array) -> int:
    size = 0
    for key in range(len(keys)):
        for slot in range(slots):
            start, end = keys[key, 2 * slot], keys[key, 2 * slot + 1]
            if start == ABSENT:
                out[size] = _ABSENT_MARK
                size += 1
            else:
                size = copy(data, start, end, out, size)
            out[size] = _LF if slot == slots - 1 else _JOIN
            size += 1
    return size
