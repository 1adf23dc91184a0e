"""Remembers a function's result for each raw value, across the chunks of a run."""

import secrets
from collections.abc import Callable
from typing import Any

import numpy as np

from smds_cli.jit import kernel
from smds_cli.model import Array
from smds_cli.read.scan.machine import PADDING, copy, find, hash_of, same

_LF = ord("\n")
BYTES_PER_VALUE = 64


class Memo:
    """A dict would do, but looking up a chunk's values in one takes half as long as scanning it.

    When it is full it starts afresh.
    """

    def __init__(self, function: Callable[[bytes], bytes], kind: Any, most: int) -> None:
        self._function, self._kind, self._most = function, np.dtype(kind), most
        self._seed = np.uint64(secrets.randbits(64))
        self._count = 0
        self._results, self._text = np.empty(0, kind), np.zeros(PADDING, np.uint8)
        self._offsets, self._table = np.zeros(1, np.int64), np.zeros(1, np.int32)

    def of(self, values: Array, count: int) -> Array:
        """The results for `count` distinct values, each of which ends with a newline."""
        used = self._offsets[self._count]
        if self._count + count > len(self._results) or used + len(values) > len(self._text):
            self._make_room(count, len(values))
        if 2 * (self._count + count) > len(self._table):  # a small table stays in the cache
            self._table = np.zeros(1 << (2 * (self._count + count)).bit_length(), np.int32)
            text, again = self._text, np.empty(self._count, np.intp)
            _number(text, self._seed, self._table, text, self._offsets, 0, again)
        known, numbers = self._count, np.empty(count, np.intp)
        self._count = _number(
            values, self._seed, self._table, self._text, self._offsets, known, numbers
        )
        if self._count > known:
            new = self._text[self._offsets[known] : self._offsets[self._count] - 1].tobytes()
            results = b"".join(map(self._function, new.split(b"\n")))
            self._results[known : self._count] = np.frombuffer(results, self._kind)
        return self._results.take(numbers)

    def _make_room(self, count: int, size: int) -> None:
        # Memory that is never touched costs nothing, so all of it is set aside at once.
        room = max(self._most, count)
        self._count, self._results = 0, np.empty(room, self._kind)
        self._text = np.empty(max(BYTES_PER_VALUE * room, size), np.uint8)
        self._offsets = np.zeros(room + 1, np.int64)
        self._table = np.zeros(1, np.int32)


@kernel
def _number(
    values: Array, seed: Any, table: Array, text: Array, offsets: Array, count: int, numbers: Array
) -> int:
    start, mask = 0, len(table) - 1
    for index in range(len(numbers)):
        stop = find(values, start, len(values) - PADDING, _LF, _LF) + 1
        place = np.int64(hash_of(values, start, stop, seed) & np.uint64(mask))
        while table[place] and not same(
            values, start, text, offsets[table[place] - 1], stop - start
        ):
            place = (place + 1) & mask
        if not table[place]:
            offsets[count + 1] = copy(values, start, stop, text, offsets[count])
            table[place] = count = count + 1
        numbers[index], start = table[place] - 1, stop
    return count
