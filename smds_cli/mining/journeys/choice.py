"""Counting decides: picks from the pool the journeys that explain most, and the long, rare ones."""

import heapq
import operator

import numpy as np

from smds_cli.mining.journeys import counting
from smds_cli.mining.journeys.candidates import LONG, Pool, step_count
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


def choose(
    pool: Pool, sample: Sequences, visitors: Array, top: int
) -> tuple[list[Pattern], list[Pattern]]:
    patterns = sorted(pool)
    bitmaps = counting.matches(sample, patterns)
    counts = counting.counts(bitmaps)
    usable = ~_fragments(patterns, pool, counts)
    coverage = Coverage(bitmaps.shape[1])
    main: list[int] = []
    for fewest in (*FEWEST_SESSIONS, 1):
        if fewest == 1 and main:  # what one session did is shown only where nothing recurs
            break
        eligible = np.flatnonzero(usable & (counts >= fewest)).tolist()
        heap = [(-float(counts[at] * len(patterns[at])), at) for at in eligible]
        heapq.heapify(heap)
        while heap and len(main) < top:
            _, at = heapq.heappop(heap)
            gain = coverage.gain(bitmaps[at], len(patterns[at])) * _worth(patterns[at])
            if heap and gain < -heap[0][0]:  # gains only fall, so the others' old ones are bounds
                heapq.heappush(heap, (-gain, at))
            elif gain:
                main.append(at)
                coverage.add(bitmaps[at], len(patterns[at]))
    usable[main] = False
    rare = [
        at
        for at in np.flatnonzero(usable & (counts >= FEWEST_RARE)).tolist()
        if pool[patterns[at]].origin == "cluster"
        and step_count(patterns[at]) >= LONG
        and _worth(patterns[at]) == 1
    ]
    rare.sort(
        key=lambda at: -_confidence(patterns[at], pool[patterns[at]].clustered, int(counts[at]))
    )
    long: list[int] = []
    for at in rare:
        known = bitmaps[at] & coverage.sessions(len(patterns[at]))
        if 2 * counting.counts(known) > counts[at]:
            continue
        if len(set(visitors[counting.members(bitmaps[at])[:100]].tolist())) > 1:
            long.append(at)
            coverage.add(
                bitmaps[at], len(patterns[at]) + (len(patterns[at]) < counting.MOST_TOKENS)
            )
        if len(long) == top:
            break
    return [patterns[at] for at in main], [patterns[at] for at in long]


def _worth(pattern: Pattern) -> float:
    """`a > a` says only that a visitor came back from somewhere, so it needs a clear lead."""
    return 0.7 if any(map(operator.eq, pattern, pattern[1:], strict=False)) else 1.0


def _confidence(pattern: Pattern, clustered: int, count: int) -> float:
    """High for a journey that is the point of its sessions, not a by-product of popular pages."""
    return len(set(pattern)) * min(clustered, count) * min(1.0, clustered / count) ** 0.5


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
