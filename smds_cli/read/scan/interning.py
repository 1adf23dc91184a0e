"""Numbers the distinct values of a chunk, so that Python meets each only once."""

from typing import Any

import numpy as np

from smds_cli.jit import helper, kernel
from smds_cli.model import Array
from smds_cli.read.scan.machine import PADDING, copy, folded_product, hash_of, same
from smds_cli.read.scan.operations import ABSENT

SEPARATOR = b"\x1f"
"""Joins the fields of a group: client, forwarded and key; or query and page."""
ABSENT_VALUE = b"\x1e"
KEY_WIDTH = 7
"""A value's key: the spans of up to three fields, then a part of its hash."""
_CHECK = KEY_WIDTH - 1
_LF, _JOIN, _ABSENT_MARK = b"\n" + SEPARATOR + ABSENT_VALUE
_ODD = np.uint64(0x9E3779B97F4A7C15)


@helper
def intern(
    data: Array,
    spans: Array,
    group: int,
    first: int,
    slots: int,
    seed: Any,
    table: Array,
    keys: Array,
    sizes: Array,
) -> int:
    digest = np.uint64(seed)
    for slot in range(first, first + slots):
        if spans[2 * slot] != ABSENT:
            digest = hash_of(data, spans[2 * slot], spans[2 * slot + 1], digest)
    mask, check = table.shape[1] - 1, np.int32(digest >> np.uint64(33))
    place = np.int64(digest & np.uint64(mask))
    while table[group, place] != 0:
        known = table[group, place] - 1
        equal = keys[group, known, _CHECK] == check
        for slot in range(slots):
            start, end = spans[2 * (first + slot)], spans[2 * (first + slot) + 1]
            other, other_end = keys[group, known, 2 * slot], keys[group, known, 2 * slot + 1]
            if start == ABSENT or other == ABSENT:
                equal = equal and start == other
            else:
                equal = equal and end - start == other_end - other
                equal = equal and same(data, start, data, other, end - start)
        if equal:
            return int(known)
        place = (place + 1) & mask
    new = sizes[group]
    for index in range(2 * slots):
        keys[group, new, index] = spans[2 * first + index]
    keys[group, new, _CHECK] = check
    table[group, place] = sizes[group] = new + 1
    return int(new)


@helper
def intern_pair(one: int, other: int, seed: Any, table: Array, pairs: Array, count: int) -> int:
    """The number of this pair of numbers, which is `count` if it is new."""
    digest = folded_product(np.uint64(one) ^ seed, np.uint64(other) ^ _ODD)
    mask = len(table) - 1
    place = np.int64(folded_product(digest, _ODD) & np.uint64(mask))
    while table[place] != 0:
        known = table[place] - 1
        if pairs[known, 0] == one and pairs[known, 1] == other:
            return int(known)
        place = (place + 1) & mask
    pairs[count, 0], pairs[count, 1], table[place] = one, other, count + 1
    return count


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
