"""All that DynaWeb carries from one batch to the next, and its stored form."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np

from smds_cli.exceptions import StateError
from smds_cli.mining.dynaweb.archive import Archive
from smds_cli.mining.dynaweb.centres import Centres
from smds_cli.mining.dynaweb.kernels import PAD, WIDTH
from smds_cli.mining.dynaweb.s2ga import ACTIVATION_BITS
from smds_cli.model import Array, Sequences, distinct


class _Stored(msgspec.Struct, array_like=True):
    """Page numbers here are indexes into `pages`, as the log's own shift between runs."""

    pages: list[str]
    rows: list[list[int]]
    activation_bits: bytes
    profile_pages: list[list[int]]
    profile_weights: list[float]
    ids: list[int]
    support: list[float]
    next_id: int
    recent: list[tuple[int, ...]]


@dataclass(frozen=True)
class Memory:
    rows: Array  # the population's subchromosomes; none before the first batch
    activation_bits: Array  # a row for each subchromosome
    archive: Archive
    recent: Sequences  # the latest sessions, to top up a short batch

    @classmethod
    def empty(cls) -> Self:
        bits = np.empty((0, ACTIVATION_BITS), np.bool_)
        return cls(_padded([]), bits, Archive.empty(), Sequences.of([]))

    def compacted(self) -> tuple[Memory, Array]:
        """The same with pages numbered from 0, in the same order, and the old numbers."""
        held = (self.rows, self.archive.centres.pages)
        used = distinct(
            np.concatenate([self.recent.tokens >> 1, *(rows[rows != PAD] for rows in held)])
        )
        ranks = np.empty(used[-1] + 1 if len(used) else 0, np.int32)
        ranks[used] = np.arange(len(used))
        return self.renumbered(ranks), used

    def renumbered(self, numbers: Array) -> Memory:
        centres = self.archive.centres
        centres = Centres(_renumbered(centres.pages, numbers), centres.weights)
        return Memory(
            _renumbered(self.rows, numbers),
            self.activation_bits,
            replace(self.archive, centres=centres),
            Sequences(2 * numbers[self.recent.tokens >> 1], self.recent.offsets),
        )

    def encode(self, pages: Sequence[str]) -> bytes:
        memory, used = self.compacted()
        archive = memory.archive
        stored = _Stored(
            [pages[page] for page in used.tolist()],
            _unpadded(memory.rows),
            np.packbits(memory.activation_bits).tobytes(),
            _unpadded(archive.centres.pages),
            archive.centres.weights[archive.centres.pages != PAD].tolist(),
            archive.ids.tolist(),
            archive.support.tolist(),
            archive.next_id,
            [memory.recent.pattern(index) for index in range(len(memory.recent))],
        )
        return msgspec.msgpack.encode(stored)

    @classmethod
    def decode(cls, state: bytes, pages: Sequence[str]) -> Memory:
        try:
            stored = msgspec.msgpack.decode(state, type=_Stored)
            rows, profiles = _padded(stored.rows), _padded(stored.profile_pages)
            weights = np.zeros(profiles.shape)
            weights[profiles != PAD] = stored.profile_weights
            flat = np.unpackbits(np.frombuffer(stored.activation_bits, np.uint8))
            bits = flat[: len(rows) * ACTIVATION_BITS].reshape(len(rows), ACTIVATION_BITS)
            ids, support = np.array(stored.ids, np.int64), np.array(stored.support)
            archive = Archive(Centres(profiles, weights), ids, support, stored.next_id)
            memory = cls(rows, bits.astype(np.bool_), archive, Sequences.of(stored.recent))
            numbers = [_number(name, pages) for name in stored.pages]
            return memory.renumbered(np.array(numbers, np.int32))
        except (msgspec.DecodeError, ValueError, IndexError, OverflowError) as error:
            raise StateError(f"The saved DynaWeb state cannot be used: {error}") from error


def _number(name: str, pages: Sequence[str]) -> int:
    number = bisect_left(pages, name)
    if number == len(pages) or pages[number] != name:
        raise ValueError("it names a page that no session visits")
    return number


def _renumbered(rows: Array, numbers: Array) -> Array:
    renumbered, filled = rows.copy(), rows != PAD
    renumbered[filled] = numbers[rows[filled]]
    return renumbered


def _unpadded(rows: Array) -> list[list[int]]:
    return [row[row != PAD].tolist() for row in rows]


def _padded(rows: list[list[int]]) -> Array:
    return np.array([row + [PAD] * (WIDTH - len(row)) for row in rows], np.int32).reshape(-1, WIDTH)
