"""From candidate sets to a batch's profiles. The paper stops short of this step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from smds_cli.mining.dynaweb.centres import DUPLICATE_COSINE, Centres, grouped
from smds_cli.mining.dynaweb.fitness import REACH
from smds_cli.mining.dynaweb.kernels import PAD
from smds_cli.mining.dynaweb.pagesets import PageSets, index_rows
from smds_cli.model import Array

COMMONEST_SESSIONS = 100
PASSES = 6
RELATED_COSINE = 0.5
TYPICAL_COSINE = 0.75
PAGE_PENALTY = 0.7  # per page of the second profile, times the log of the sessions
STRANDED_COST = 2.0  # what a merger pays for each session that it may leave without a profile
MIN_GAIN = 0.2  # of the fewest sessions that make a profile
MIN_TYPICAL = 0.4  # of the same


@dataclass(frozen=True)
class Clusters:
    """The sessions that belong to each of some profiles, summed up."""

    means: Centres  # near misses count too, or a profile would shrink to its shortest sessions
    support: Array
    typical: Array  # sessions very close to the profile
    dependent: Array  # sessions that fit no other profile

    @classmethod
    def around(cls, centres: Centres, problem: PageSets) -> Self:
        sample = problem.sample
        nearest, cosines = centres.nearest(sample.sets, sample.page_count)
        fits, fits_another = cosines >= problem.settings.min_similarity
        members, offsets = grouped(np.where(cosines[0] >= REACH, nearest[0], -1), len(centres))
        counts = sample.counts[members]
        return cls(
            Centres.of_groups(sample.sets, sample.page_count, members, counts, offsets),
            *(
                np.bincount(nearest[0, chosen], sample.counts[chosen], len(centres))
                for chosen in (fits, fits & (cosines[0] >= TYPICAL_COSINE), fits & ~fits_another)
            ),
        )

    def passers_by(self, problem: PageSets) -> Array:
        """Marks what any popular page collects: sessions that have nothing else in common."""
        one_page: Array = self.means.weights[:, 1] <= 0.5
        loose: Array = self.typical < MIN_TYPICAL * self.support.clip(0, problem.min_support)
        return one_page & loose

    def fragments(self) -> tuple[Array, Array]:
        """Pairs of profiles that are really one, the larger of each first. None is in two pairs."""
        cosines = np.triu(self.means.cosines(self.means), 1) * (self.support > 0)
        pairs = np.argwhere(cosines >= RELATED_COSINE)
        stranded = self.dependent[pairs].min(axis=1)
        evidence = self._evidence_of_two(*pairs.T) + STRANDED_COST * stranded
        spurious = (evidence < 0) | (cosines[tuple(pairs.T)] >= DUPLICATE_COSINE)
        taken: list[int] = []
        for pair in pairs[spurious][np.argsort(evidence[spurious], kind="stable")].tolist():
            if pair[0] not in taken and pair[1] not in taken:
                taken += sorted(pair, key=lambda profile: -self.support[profile])
        return np.array(taken[::2], np.int64), np.array(taken[1::2], np.int64)

    def _evidence_of_two(self, first: Array, second: Array) -> Array:
        """How much better two profiles explain their sessions than one: a penalised likelihood.

        A profile is taken to visit each of its pages independently. Splitting its sessions by
        whether they visit some page then gains nothing, as naming the half costs just as much.
        """
        total = self.support[first] + self.support[second]
        rate = (self.support[second] / total)[:, None]
        joint = self.means.at(first).blended(self.means.at(second), rate)
        costs = self.support * _entropy(self.means.weights)
        gain = total * (_entropy(joint.weights) - _entropy(rate)) - costs[first] - costs[second]
        evidence: Array = gain - PAGE_PENALTY * (joint.pages != PAD).sum(axis=1) * np.log(total)
        return evidence


def extract(candidates: Array, problem: PageSets) -> tuple[Centres, Array]:
    """The profiles and their numbers of sessions. How many there are follows from the data."""
    sample = problem.sample
    rows = np.vstack([candidates, sample.rows(sample.commonest(COMMONEST_SESSIONS))])
    rows = rows[list(index_rows(rows).values())]
    picks = problem.pick(rows, np.zeros(len(sample)), MIN_GAIN * problem.min_support)
    clusters = Clusters.around(Centres.of_rows(picks), problem)
    for _ in range(PASSES):
        keepers, absorbed = clusters.fragments()
        centres = clusters.means.merged(keepers, absorbed, clusters.support)
        clusters = Clusters.around(centres, problem)
        if not len(keepers):
            break
    kept = (clusters.support >= problem.min_support) & ~clusters.passers_by(problem)
    return clusters.means.at(kept), clusters.support[kept]


def _entropy(chances: Array) -> Array:
    chances = chances.clip(1e-12, 1 - 1e-12)
    entropy: Array = -(chances * np.log(chances) + (1 - chances) * np.log1p(-chances)).sum(axis=1)
    return entropy
