"""Whether a journey's sessions lean towards one period by more than chance.

In steady traffic, a session that holds the journey is as likely to be in the latest period as any
other session at a like time. That makes the number in the latest period binomial.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smds_cli.answers.statistics import deviance, moved, p_value
from smds_cli.config.settings import Changes
from smds_cli.mining.journeys import counting
from smds_cli.model import Array
from smds_cli.results.changes import Kind

OUTLIERS = 2
"""So many of a journey's keenest visitors count for no more than the next keenest."""
STRAYS = 0.02
"""What is new or gone has on its smaller side at most this much of the larger."""


def kind_of_change(old: float, new: float) -> Kind:
    if new > old:
        return "new" if old <= STRAYS * new else "rising"
    return "gone" if new <= STRAYS * old else "falling"


@dataclass(frozen=True)
class Judge:
    """Weighs sets of sessions, given as numbers into these arrays."""

    is_latest: Array
    chance: Array
    visitors: Array
    latest_share: float  # of all sessions in the two periods
    time_share: float
    tested: int
    settings: Changes

    @cached_property
    def latest(self) -> Array:
        return counting.bitmap_of(self.is_latest)

    def excess(self, bitmap: Array) -> float:
        """How many more of these sessions are in the latest period than its share of all gives."""
        expected = self.latest_share * counting.counts(bitmap)
        return float(counting.counts(bitmap & self.latest) - expected)

    def corrected(self, statistic: float) -> float:
        return min(1.0, self.tested * p_value(statistic))

    def lean(self, sessions: Array) -> Array:
        """What each session adds to the latest period, beyond what steady traffic would."""
        return self.is_latest[sessions] - self.chance[sessions]

    def plain_statistics(self, before: Array, after: Array) -> Array:
        """From the bare counts. Zero where they show no change."""
        statistics = deviance(after, before + after, self.latest_share)
        old, new = before * self.latest_share, after * (1 - self.latest_share)
        large = moved(old, new, self.settings.min_ratio) != 0
        clear = np.array([self.corrected(value) for value in statistics.tolist()])
        return np.where(large & (clear <= self.settings.significance), statistics, 0)

    def statistic(self, sessions: Array, direction: int) -> float:
        """The strength of a rise (1) or a fall (-1), or zero if any of the tests doubts it."""
        is_latest, chance = self.is_latest[sessions], self.chance[sessions]
        [plain] = self.plain_statistics((~is_latest).sum()[None], is_latest.sum()[None])
        paired = (chance > 0) & (chance < 1)
        if plain * direction <= 0 or not paired.any():
            return 0
        _, visitors, visits = np.unique(
            self.visitors[sessions], return_inverse=True, return_counts=True
        )
        most = np.sort(visits)[-1 - OUTLIERS] if len(visits) > OUTLIERS else 1
        weights = np.minimum(1, most / visits)[visitors]
        lean = weights * (is_latest - chance)
        new, old = lean[is_latest].sum(), -lean[~is_latest].sum()
        # Sessions of one visitor are not independent: this is Kish's design effect.
        alone = (lean * (is_latest - chance)).sum()
        repetition = max(1, np.square(np.bincount(visitors, lean)).sum() / alone)
        tested = weights * paired
        expected = tested * chance
        by_share = deviance(tested[is_latest].sum(), tested.sum(), expected.sum() / tested.sum())
        # A share also moves when other traffic does, so the sessions per hour must move with it.
        by_time = deviance(weights[is_latest].sum(), weights.sum(), self.time_share)
        strength, pace = (direction * float(value) / repetition for value in (by_share, by_time))
        holds = (
            min(strength, pace) > 0
            and moved(old, new, self.settings.min_ratio) != 0
            and self.corrected(min(strength, pace)) <= self.settings.significance
        )
        return float(strength) if holds else 0
