"""A batch as DynaWeb sees it: distinct sets of pages (section 4.1), indexed by page."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from smds_cli.mining.dynaweb.centres import Centres, grouped, ordered_by
from smds_cli.mining.dynaweb.kernels import PAD, WIDTH, find_neighbours
from smds_cli.model import Array, Sequences, distinct, offsets_of


@dataclass(frozen=True)
class Neighbours:
    """The sessions near row `i` are `sessions[offsets[i] : offsets[i + 1]]`."""

    sessions: Array
    cosines: Array
    offsets: Array

    def sums(self, values: Array) -> Array:
        """Each row's total of `values`, of which there is one per neighbour."""
        sums = np.zeros(len(self.offsets) - 1)
        filled = self.offsets[:-1] < self.offsets[1:]
        sums[filled] = np.add.reduceat(values, self.offsets[:-1][filled])
        return sums


class Sample:
    """Equal sessions are kept once, with a count."""

    def __init__(self, sequences: Sequences, page_count: int) -> None:
        self.size = len(sequences)
        self.page_count = page_count
        counted = _count_page_sets(sequences)
        lengths = np.fromiter(map(len, counted), np.int64) // 4
        self.pages = np.frombuffer(b"".join(counted), np.int32)
        self.counts = np.fromiter(counted.values(), np.float64)
        self.sets = Sequences(2 * self.pages, offsets_of(lengths))
        self.visits = ordered_by(self.pages, np.arange(len(lengths)).repeat(lengths))
        self.visit_offsets = offsets_of(np.bincount(self.pages, minlength=page_count))
        self._inverse_norms = 1 / np.sqrt(lengths)

    def __len__(self) -> int:
        return len(self.counts)

    def draw(self, count: int, rng: Generator) -> Array:
        return rng.choice(len(self), count, p=self.counts / self.size)

    def commonest(self, limit: int) -> Array:
        repeated = np.flatnonzero(self.counts > 1)
        return repeated[np.argsort(-self.counts[repeated], kind="stable")[:limit]]

    def rows(self, sessions: Array) -> Array:
        """Sessions as subchromosomes; the longest are cut short."""
        places = self.sets.offsets[sessions, None] + np.arange(WIDTH)
        inside = places < self.sets.offsets[sessions + 1, None]
        return np.where(inside, self.pages.take(places, mode="clip"), np.int32(PAD))

    def neighbours(self, rows: Array, min_cosine: float) -> Neighbours:
        room = len(rows) * len(self)
        sessions, cosines = np.empty(room, np.uint32), np.empty(room)
        offsets = np.zeros(len(rows) + 1, np.int64)
        find_neighbours(
            rows,
            self.visits,
            self.visit_offsets,
            self._inverse_norms,
            min_cosine,
            np.zeros(len(self), np.int32),
            sessions,
            cosines,
            offsets,
        )
        return Neighbours(sessions[: offsets[-1]], cosines[: offsets[-1]], offsets)

    def fitting(self, centres: Centres, min_cosine: float) -> Neighbours:
        """The neighbours of weighted profiles, judging a very long session by its first pages."""
        cosines = Centres.of_rows(self.rows(np.arange(len(self)))).cosines(centres)
        sessions, profiles = np.nonzero(cosines >= min_cosine)
        order, offsets = grouped(profiles.astype(np.int16), len(centres))
        sessions, profiles = sessions[order], profiles[order]
        return Neighbours(sessions.astype(np.uint32), cosines[sessions, profiles], offsets)


def evenly_spaced(count: int, limit: int) -> Array:
    """At most `limit` of the indexes below `count`."""
    size = min(count, limit)
    return np.arange(size) * count // size


def _count_page_sets(sequences: Sequences) -> Counter[bytes]:
    firsts = np.arange(len(sequences) + 1) << 32
    keys = distinct(firsts[:-1].repeat(sequences.lengths) + (sequences.tokens >> 1))
    packed = keys.astype(np.int32).tobytes()
    bounds = (4 * np.searchsorted(keys, firsts)).tolist()
    return Counter([packed[start:stop] for start, stop in pairwise(bounds)])
