"""Remembers a function's result for each raw value, across the chunks of a run."""

import secrets
from collections.abc import Callable
from typing import Any

import numpy as np

from smds_cli.jit import kernel
from smds_cli.model import Array
from smds_cli.read.scan.interning import number_of
from smds_cli.read.scan.machine import PADDING, find, hash_of

_LF = ord("\n")


class Memo:
    """A dict would do, but looking up a chunk's values in one takes half as long as scanning it.

    It knows values by their digests, as the scanner does. When it is full it starts afresh.
    """

    def __init__(self, function: Callable[[bytes], bytes], kind: Any, most: int) -> None:
        self._function, self._kind, self._most = function, np.dtype(kind), most
        self._seed = np.uint64(secrets.randbits(64))
        self._start(0)

    def _start(self, room: int) -> None:
        # Memory that is never touched costs nothing, so all of it is set aside at once.
        self._results, self._digests = np.empty(room, self._kind), np.empty((1, room), np.uint64)
        self._table, self._count = np.zeros((1, 1), np.int32), np.zeros(1, np.int64)

    def of(self, values: Array, count: int) -> Array:
        """The results for `count` values, each of which ends with a newline."""
        if self._count[0] + count > len(self._results):
            self._start(max(self._most, count))
        known = int(self._count[0])
        if 2 * (known + count) > self._table.size:  # a small table stays in the cache
            self._table = np.zeros((1, 1 << (2 * (known + count)).bit_length()), np.int32)
            self._count[0] = 0
            self._numbers(self._digests[0, :known])
        digests, starts = np.empty(count, np.uint64), np.zeros(count + 1, np.int64)
        _digest(values, self._seed, digests, starts)
        numbers = self._numbers(digests)
        if self._count[0] > known:
            new = np.flatnonzero(numbers >= known)
            new = new[np.unique(numbers[new], return_index=True)[1]]
            text = values.tobytes()
            raws = map(slice, starts[new].tolist(), (starts[new + 1] - 1).tolist(), strict=True)
            results = b"".join(map(self._function, map(text.__getitem__, raws)))
            self._results[known : self._count[0]] = np.frombuffer(results, self._kind)
        return self._results.take(numbers)

    def _numbers(self, digests: Array) -> Array:
        numbers = np.empty(len(digests), np.intp)
        _number(digests, self._table, self._digests, self._count, numbers)
        return numbers


@kernel
def _digest(values: Array, seed: Any, digests: Array, starts: Array) -> None:
    for index in range(len(digests)):
        stop = find(values, starts[index], len(values) - PADDING, _LF, _LF)
        digests[index], starts[index + 1] = hash_of(values, starts[index], stop, seed), stop + 1


@kernel
def _number(wanted: Array, table: Array, digests: Array, count: Array, numbers: Array) -> None:
    for index in range(len(wanted)):
        numbers[index] = number_of(wanted[index], 0, table, digests, count)
