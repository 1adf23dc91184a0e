"""Proposes journeys: clusters' consensus patterns, their parts, and cheaply found frequent ones."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

import numpy as np

from smds_cli.config.settings import Journeys
from smds_cli.mining.journeys import counting
from smds_cli.mining.smds.batch import Alignments, filter_for
from smds_cli.model import Array, Pattern, Sequences, run_starts, scattered

Origin = Literal["cluster", "part_of_cluster", "frequent"]

SAMPLE = 40_000
LONG = 4
MORE_FILTERS = (0.5, 0.75)
MOST_SHORT, MOST_LONG, MOST_PARTS, BEAM = 600, 1000, 800, 300
PART_LENGTHS = 4


class Candidate(NamedTuple):
    origin: Origin
    clustered: int = 0  # the sessions in all clusters that proposed it
    cluster: int | None = None  # the largest of those


Pool = dict[Pattern, Candidate]


def step_count(pattern: Pattern) -> int:
    return len(pattern) - sum(token & 1 for token in pattern)


def repeated(pattern: Pattern) -> set[int]:
    """The pages that it has twice in a row."""
    return {token >> 1 for token, following in pairwise(pattern) if token == following}


def sample_of(sessions: Sequences, wanted: Array | None = None) -> Array:
    """The multi-page sessions, thinned evenly if there are very many."""
    chosen = np.flatnonzero(
        (sessions.lengths > 1) if wanted is None else wanted & (sessions.lengths > 1)
    )
    if len(chosen) <= SAMPLE:
        return chosen
    return chosen[scattered(len(chosen)) < SAMPLE / len(chosen)]


def propose(
    alignments: Alignments,
    sample: Sequences,
    k: float,
    limits: Journeys,
    allowed: Callable[[Pattern], bool] = lambda _: True,
    clusters: Array | None = None,
) -> Pool:
    """A capped pool. `clusters` is a mask of those that may propose."""

    def fits(pattern: Pattern) -> bool:
        in_range = limits.min_length <= step_count(pattern) <= limits.max_length
        return in_range and len(pattern) <= counting.MOST_TOKENS and allowed(pattern)

    consensus = _consensus(alignments, k, bool((sample.tokens & 1).any()), clusters)
    ranked = sorted(consensus, key=lambda pattern: (-consensus[pattern].clustered, pattern))
    short = [pattern for pattern in ranked if len(pattern) < LONG]
    long = [pattern for pattern in ranked if len(pattern) >= LONG]
    pool = {pattern: consensus[pattern] for pattern in _first(short, fits, MOST_SHORT)}
    pool |= {pattern: consensus[pattern] for pattern in _first(long, fits, MOST_LONG)}
    parts: Counter[Pattern] = Counter()
    wholes: dict[Pattern, Pattern] = {}
    for pattern in short[:MOST_SHORT] + long[:MOST_LONG]:
        for part in _parts(pattern, limits):
            parts[part] += consensus[pattern].clustered
            wholes.setdefault(part, pattern)
    new_parts = sorted(
        parts.keys() - pool.keys(), key=lambda part: (-parts[part] * len(part), part)
    )
    for part in _first(new_parts, fits, MOST_PARTS):
        pool[part] = consensus[wholes[part]]._replace(origin="part_of_cluster")
    for pattern in filter(
        fits, _frequent(sample, min(max(5, limits.min_length), limits.max_length))
    ):
        pool.setdefault(pattern, Candidate("frequent"))
    return pool


def _first(patterns: list[Pattern], fits: Callable[[Pattern], bool], count: int) -> list[Pattern]:
    return list(islice(filter(fits, patterns), count))


def _consensus(alignments: Alignments, k: float, itemsets: bool, clusters: Array | None) -> Pool:
    """In a log, a column such as a|b means "a or b here", so its commonest page stands for it."""
    proposers: dict[bytes, set[int]] = defaultdict(set)
    for share in (k, *MORE_FILTERS):
        for one_page_per_step in (True, False) if itemsets else (True,):
            patterns = alignments.filtered(filter_for(share, alignments.sizes), one_page_per_step)
            usable = (patterns.lengths > 1) & (alignments.sizes > 1)
            numbers = np.flatnonzero(usable if clusters is None else usable & clusters)
            text, ends = patterns.tokens.tobytes(), (4 * patterns.offsets).tolist()
            for number in numbers.tolist():
                proposers[text[ends[number] : ends[number + 1]]].add(number)
    sizes = alignments.sizes.tolist()
    return {
        tuple(memoryview(text).cast("i")): Candidate(
            "cluster",
            sum(map(sizes.__getitem__, numbers)),
            max(sorted(numbers), key=sizes.__getitem__),
        )
        for text, numbers in proposers.items()
    }


def _parts(pattern: Pattern, limits: Journeys) -> set[Pattern]:
    """Runs of neighbouring steps: the shortest allowed ones, and the longest allowed."""
    starts = [at for at, token in enumerate(pattern[:256]) if not token & 1] + [len(pattern)]
    lengths = [*range(limits.min_length, limits.min_length + PART_LENGTHS), limits.max_length]
    return {
        pattern[start:stop]
        for length in lengths
        if length < len(starts) - 1
        for start, stop in zip(starts[:32], starts[length:], strict=False)
    }


def _frequent(sample: Sequences, longest: int) -> Iterator[Pattern]:
    """The commonest pairs of nearby pages, then the commonest patterns that they chain to."""
    level = _near_pairs(sample)
    while level:
        found = counting.counts(counting.matches(sample, level)).tolist()
        counts = dict(
            heapq.nlargest(BEAM, zip(level, found, strict=True), key=lambda item: item[1])
        )
        yield from counts
        if len(level[0]) >= longest:
            return
        by_head = defaultdict(list)
        for pattern, count in counts.items():
            if count > 1:
                by_head[pattern[:-1]].append(pattern)
        chained = [
            (-min(counts[left], counts[right]), -counts[left] - counts[right], left + right[-1:])
            for left in counts
            for right in by_head.get(left[1:], ())
        ]
        level = [pattern for *_, pattern in heapq.nsmallest(2 * BEAM, chained)]


def _near_pairs(sample: Sequences) -> list[Pattern]:
    pages = (sample.tokens & ~1).astype(np.int64)
    session = sample.owners
    keys = np.concatenate(
        [(pages[:-gap] << 32 | pages[gap:])[session[:-gap] == session[gap:]] for gap in (1, 2, 3)]
    )
    keys.sort()
    firsts = np.flatnonzero(run_starts(keys))
    counts = np.diff(firsts, append=len(keys))
    if len(counts) > 2 * BEAM:
        common = counts >= np.partition(counts, -2 * BEAM)[-2 * BEAM]
        firsts, counts = firsts[common], counts[common]
    best = keys[firsts[np.argsort(-counts, kind="stable")[: 2 * BEAM]]]
    return [divmod(key, 1 << 32) for key in best.tolist()]
