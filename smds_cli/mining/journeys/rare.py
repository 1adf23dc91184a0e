"""The long list: journeys that few take, but far more than their single moves predict."""

import math
from itertools import pairwise

import numpy as np

from smds_cli.mining.journeys import counting
from smds_cli.mining.journeys.candidates import LONG, repeated, step_count
from smds_cli.mining.journeys.choice import FEWEST_RARE, Choice
from smds_cli.model import Array, Pattern, Sequences

FALSE_ALARMS = 0.05
MIN_LIFT = 2.0
LONGEST_HOLDER = 2
"""A session of more than this many times a journey's length is no evidence: it holds anything."""
OWN_SHARE, OWN_STEPS, OWN_SESSIONS = 0.3, 5, 10
"""Moves that are made this much by one journey are its doing, and cannot explain it."""


def long_and_rare(choice: Choice, visitors: Array, top: int) -> list[Pattern]:
    patterns, pool, counts, coverage = choice.patterns, choice.pool, choice.counts, choice.coverage
    rare = np.array(
        [
            at
            for at in np.flatnonzero(choice.usable & (counts >= FEWEST_RARE)).tolist()
            if pool[patterns[at]].origin == "cluster"
            and step_count(patterns[at]) >= LONG
            and not repeated(patterns[at])
        ],
        np.int64,
    )
    clear = rare[_beyond_chance([patterns[at] for at in rare], choice.bitmaps[rare], choice.sample)]
    long: list[Pattern] = []
    for at in sorted(
        clear.tolist(),
        key=lambda at: -_confidence(patterns[at], pool[patterns[at]].clustered, int(counts[at])),
    ):
        bitmap, length = choice.bitmaps[at], len(patterns[at])
        is_known = 2 * counting.counts(bitmap & coverage.sessions(length)) > counts[at]
        if not is_known and len(set(visitors[counting.members(bitmap)[:100]].tolist())) > 1:
            long.append(patterns[at])
            coverage.add(bitmap, min(length + 1, counting.MOST_TOKENS))
        if len(long) == top:
            break
    return long


def _confidence(pattern: Pattern, clustered: int, count: int) -> float:
    """High for a journey that is the point of its sessions, not a by-product of popular pages."""
    return len(set(pattern)) * min(clustered, count) * min(1.0, clustered / count) ** 0.5


def _beyond_chance(patterns: list[Pattern], bitmaps: Array, sample: Sequences) -> Array:
    """If each move depended on the last page alone, the chances of a journey's would multiply."""
    steps = [_steps(pattern) for pattern in patterns]
    moves = {(one, other) for some in steps for one, other in pairwise(some)}
    parts = sorted({one for one, _ in moves} | {one + other for one, other in moves})
    held = dict(zip(parts, counting.totals(sample, parts).tolist(), strict=True))
    # Any stretch of any session could have proposed a journey.
    limit = math.log(FALSE_ALARMS / max(1, len(sample.tokens)))
    clear = np.zeros(len(patterns), np.bool_)
    for at, (some, bitmap) in enumerate(zip(steps, bitmaps, strict=True)):
        lengths = sample.lengths[counting.members(bitmap)]
        count = int(np.count_nonzero(lengths <= LONGEST_HOLDER * len(patterns[at])))
        made = [held[one + other] for one, other in pairwise(some)]
        expected = made[0] * math.prod(made[n] / held[some[n]] for n in range(1, len(made)))
        is_own = len(some) >= OWN_STEPS and count >= max(OWN_SESSIONS, OWN_SHARE * max(made))
        # The session that proposed it is no evidence for it.
        clear[at] = is_own or (
            count >= MIN_LIFT * expected and _log_tail(count - 1, expected) <= limit
        )
    return clear


def _steps(pattern: Pattern) -> list[Pattern]:
    starts = [at for at, token in enumerate(pattern) if not token & 1]
    return [pattern[start:stop] for start, stop in pairwise([*starts, len(pattern)])]


def _log_tail(count: int, mean: float) -> float:
    """The log of an upper bound on a Poisson count's chance of reaching `count`."""
    if count <= mean:
        return 0
    exactly = count * math.log(mean) - mean - math.lgamma(count + 1)
    return exactly - math.log1p(-mean / (count + 1))
