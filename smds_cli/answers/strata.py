"""Compares some sessions' conversions with those of the others of like length (Mantel-Haenszel)."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from smds_cli.answers.statistics import association, ratio, repetition
from smds_cli.model import Array

_BOUNDS = np.unique(np.geomspace(1, 2000, 44).round())
"""Each length up to about ten is its own class; beyond that, classes grow by a fifth."""
CLASSES = len(_BOUNDS) + 1
_CLASS_OF = _BOUNDS.searchsorted(np.arange(_BOUNDS[-1] + 1), "right")


class Comparison(NamedTuple):
    statistic: float  # signed
    ratio: float  # of their rate to the others'
    variance: float  # how much the comparison can tell


class Strata:
    """Sessions are alike if they have like `lengths` and the same `group`."""

    def __init__(self, converted: Array, lengths: Array, groups: Array) -> None:
        self._converted, self._lengths, self._groups = converted, lengths, groups
        self._of = self._strata(slice(None), 0)
        self._count = CLASSES * (int(groups.max(initial=0)) + 1)
        self._all = self._tally(self._of, converted)

    @cached_property
    def rates(self) -> Array:
        """For each session, the rate of those like it."""
        return ratio(self._all[1], self._all[0])[self._of]

    def compare(self, holders: Array, shorter_by: Array | int = 0) -> Comparison:
        converted = self._converted[holders]
        others, others_hits = self._all - self._tally(self._of[holders], converted)
        own, own_hits = self._tally(self._strata(holders, shorter_by), converted)
        paired = (own > 0) & (others > 0)
        own, own_hits, others, others_hits = (
            x[paired] for x in (own, own_hits, others, others_hits)
        )
        sizes, hits = own + others, own_hits + others_hits
        variance = float((own * others * hits * (sizes - hits) / (sizes**2 * (sizes - 1))).sum())
        if not variance:
            return Comparison(0, 1, 0)
        held, hit, total, expected = own.sum(), hits.sum(), sizes.sum(), (own * hits / sizes).sum()
        # The table of the sums has the right tails for small counts, but too wide a variance.
        cells = np.array([expected, held - expected, hit - expected, total - held - hit + expected])
        statistic = association(own_hits.sum(), held, hit, total, expected) / (1 / cells).sum()
        above, below = (own_hits * others / sizes).sum(), (others_hits * own / sizes).sum()
        return Comparison(float(statistic / variance), above / below if below else np.inf, variance)

    def repetition(self, holders: Array, visitors: Array) -> float:
        leanings = -ratio(np.bincount(self._of[holders], minlength=self._count), self._all[0])
        leanings = leanings[self._of]
        leanings[holders] += 1
        return repetition(visitors, leanings * (self._converted - self.rates))

    def _strata(self, sessions: Array | slice, shorter_by: Array | int) -> Array:
        lengths = (self._lengths[sessions] - shorter_by).astype(np.int64)
        return self._groups[sessions] * CLASSES + _CLASS_OF.take(lengths, mode="clip")

    def _tally(self, strata: Array, converted: Array) -> Array:
        return np.array(
            [np.bincount(strata, some, self._count) for some in (None, converted)], float
        )
