"""Proposes the journeys that may have changed between two periods, by page or by type."""

import numpy as np

from smds_cli.answers.evidence import Judge
from smds_cli.answers.shifts import Shift, ShiftFinder
from smds_cli.answers.statistics import deviance
from smds_cli.config.settings import Journeys, Settings
from smds_cli.mining.journeys import candidates, counting
from smds_cli.mining.journeys.candidates import repeated
from smds_cli.mining.smds.batch import Alignments
from smds_cli.model import Array, Pattern, Sequences, Sessions, commonest, distinct, run_starts

SAMPLE_PER_PERIOD = 4000
MOST_PAIRS, FEWEST_OF_A_PAIR = 500, 5
MOST_SUSPECTS = 3000


class Level:
    """The two periods' sessions, by page or by type."""

    def __init__(self, sessions: Sessions, split: list[Array], types: Array | None) -> None:
        """`types` is a mask of the pages that stand for several. A route must hold one."""
        self.sessions, self._split, self._types = sessions, split, types
        self._compared = both = sessions.sequences.take(np.concatenate(split))
        self._sides = both.between(0, len(split[0])), both.between(len(split[0]), len(both))
        self._patterns: list[Pattern] = []

    def propose(self, alignments: Alignments, latest_share: float, settings: Settings) -> int:
        """Returns how many were looked at."""
        pool: set[Pattern] = set()
        k, limits = settings.smds.k, Journeys(max_length=settings.journeys.max_length)
        for side, numbers in zip(self._sides, self._split, strict=True):
            if len(side):
                # A period's clusters find the rare ones, so a small sample will do.
                sampled = candidates.sample_of(side)
                sample = side.take(sampled[:: -(-len(sampled) // SAMPLE_PER_PERIOD)])
                own = np.isin(alignments.batches, distinct(numbers // settings.batch_size))
                pool.update(candidates.propose(alignments, sample, k, limits, self._allows, own))
        pairs, screened = _shifted_pairs(self._sides, latest_share)
        self._patterns = sorted(pool.union(filter(self._allows, pairs)))
        return len(pool) + screened

    def shifts(self, judge: Judge, settings: Settings) -> list[Shift]:
        patterns, longest = self._patterns, settings.journeys.max_length
        before, after = (counting.totals(side, patterns) for side in self._sides)
        statistics = judge.plain_statistics(before, after)
        clearest = commonest(np.abs(statistics), MOST_SUSPECTS).tolist()
        suspects = [(patterns[at], int(np.sign(statistics[at]))) for at in clearest]
        finder = ShiftFinder(self._compared, self.sessions.pages, judge, longest, self._allows)
        return finder.shifts(suspects, settings.top)

    def _allows(self, pattern: Pattern) -> bool:
        if (types := self._types) is None:
            return not repeated(pattern)
        return all(types[page] for page in repeated(pattern)) and any(
            types[token >> 1] for token in pattern
        )


def _shifted_pairs(sides: tuple[Sequences, ...], latest_share: float) -> tuple[list[Pattern], int]:
    """The page-to-page moves that shifted most, however rare, and how many were looked at."""
    keys = []
    for is_latest, side in enumerate(sides):
        at = np.delete(np.arange(len(side.tokens)), side.offsets[:-1])
        keys.append(side.tokens[at - 1].astype(np.int64) << 32 | side.tokens[at] | is_latest)
    moves = np.sort(np.concatenate(keys))
    firsts = np.flatnonzero(run_starts(moves >> 1))
    totals, latest = np.diff(firsts, append=len(moves)), np.add.reduceat(moves & 1, firsts)
    enough = totals >= FEWEST_OF_A_PAIR
    shifts = np.abs(deviance(latest[enough], totals[enough], latest_share))
    best = moves[firsts[enough][np.argsort(-shifts, kind="stable")[:MOST_PAIRS]]] & ~1
    return [divmod(key, 1 << 32) for key in best.tolist()], len(shifts)
