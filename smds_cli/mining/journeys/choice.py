"""Counting decides: picks from the pool the journeys that explain most."""

import heapq
from collections.abc import Callable

import numpy as np

from smds_cli.mining.journeys import counting
from smds_cli.mining.journeys.candidates import LONG, Pool
from smds_cli.model import Array, Pattern, Sequences

# Noise breaks a long journey more often than its fragments. The whole stands for a fragment if
# it keeps this share of the fragment's sessions for each further step, and the second overall.
KEPT_PER_STEP, KEPT_AT_LEAST = 0.6, 0.3
FEWEST_RARE = 3
FEWEST_SESSIONS = (4, 2)
"""Two long sessions that happen to agree explain many views, so they wait for a free place."""


class Coverage:
    """Credits each session with the longest chosen journey that it holds."""

    def __init__(self, words: int) -> None:
        self._beyond = np.zeros((counting.MOST_TOKENS, words), np.uint64)  # credit above each row

    def gain(self, bitmap: Array, length: int) -> int:
        return int(np.bitwise_count(bitmap & ~self._beyond[:length]).sum())

    def add(self, bitmap: Array, length: int) -> None:
        self._beyond[:length] |= bitmap

    def sessions(self, length: int = 1) -> Array:
        bitmap: Array = self._beyond[length - 1]
        return bitmap


class Choice:
    """The candidates, counted on a sample, and what has been chosen of them."""

    def __init__(self, pool: Pool, sample: Sequences) -> None:
        self.pool, self.sample, self.patterns = pool, sample, sorted(pool)
        self.bitmaps = np.ascontiguousarray(counting.matches(sample, self.patterns))
        self.counts = counting.counts(self.bitmaps)
        self.usable = ~_fragments(self.patterns, pool, self.counts)
        self.coverage = Coverage(self.bitmaps.shape[1])
        self._chosen: list[int] = []

    def extend(
        self, top: int, worths: Array, is_variant: Callable[[int, int], bool] = lambda *_: False
    ) -> list[Pattern]:
        """Chooses until there are `top`, by the views newly explained times each one's worth."""
        patterns, bitmaps, chosen = self.patterns, self.bitmaps, self._chosen
        for fewest in (*FEWEST_SESSIONS, 1):
            if fewest == 1 and chosen:  # what one session did is shown only where nothing recurs
                break
            eligible = np.flatnonzero(self.usable & (self.counts >= fewest) & (worths > 0)).tolist()
            heap = [(-self.counts[at] * len(patterns[at]) * worths[at], at) for at in eligible]
            heapq.heapify(heap)
            while heap and len(chosen) < top:
                _, at = heapq.heappop(heap)
                gain = self.coverage.gain(bitmaps[at], len(patterns[at])) * worths[at]
                if heap and gain < -heap[0][0]:  # gains only fall, so the old ones are bounds
                    heapq.heappush(heap, (-gain, at))
                elif gain and not any(is_variant(at, earlier) for earlier in chosen):
                    chosen.append(at)
                    self.usable[at] = False
                    self.coverage.add(bitmaps[at], len(patterns[at]))
        return [patterns[at] for at in chosen]


def _fragments(patterns: list[Pattern], pool: Pool, counts: Array) -> Array:
    """A mask of the long patterns that a longer consensus stands for."""
    lengths = np.array([len(pattern) for pattern in patterns], np.int64)
    mask = np.zeros(len(patterns), np.bool_)
    parts = np.flatnonzero(lengths >= LONG)
    wholes = np.array([at for at in parts if pool[patterns[at]].origin == "cluster"], np.int64)
    wholes = wholes[counts[wholes] >= FEWEST_RARE]
    if not len(wholes):
        return mask
    inside = counting.matches(
        Sequences.of([patterns[at] for at in wholes]), [patterns[at] for at in parts]
    )
    part, whole = np.divmod(counting.members(inside.ravel()), 64 * inside.shape[1])
    part, whole = parts[part], wholes[whole]
    further = lengths[whole] - lengths[part]
    enough = np.maximum(KEPT_PER_STEP**further, KEPT_AT_LEAST) * counts[part]
    mask[part[(further > 0) & (counts[whole] >= enough)]] = True
    return mask
