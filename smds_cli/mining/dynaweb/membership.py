"""Which profile each session of a whole period belongs to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from smds_cli.config.dynaweb_settings import DynaWebSettings
from smds_cli.mining.dynaweb.archive import Archive
from smds_cli.mining.dynaweb.centres import grouped
from smds_cli.mining.dynaweb.extraction import PASSES, Clusters
from smds_cli.mining.dynaweb.miner import MAX_SAMPLE, MIN_SAMPLE
from smds_cli.mining.dynaweb.pagesets import PageSets
from smds_cli.mining.dynaweb.sample import Sample, evenly_spaced
from smds_cli.model import Array, Sequences, distinct


@dataclass(frozen=True)
class Membership:
    archive: Archive  # the profiles that the period needs
    owners: Array  # for each session an index among them, or -1
    ranking: list[int]  # each profile in turn explains the most that those before it do not

    @cached_property
    def groups(self) -> tuple[Array, Array]:
        return grouped(self.owners, len(self.ranking))

    def sizes(self) -> list[int]:
        return np.diff(self.groups[1]).tolist()

    def members(self, profile: int) -> Array:
        members, offsets = self.groups
        return members[offsets[profile] : offsets[profile + 1]]

    def count_by_time(self, starts: Array, edges: Array) -> Array:
        """Sessions between the edges: a row for each profile, and a last one for the unmatched."""
        rows, columns = len(self.ranking) + 1, len(edges) + 1
        cells = self.owners % rows * np.int64(columns) + np.searchsorted(edges, starts, "right")
        return np.bincount(cells, minlength=rows * columns).reshape(rows, columns)[:, 1:-1]


def assign(
    archive: Archive, sessions: Sequences, page_count: int, settings: DynaWebSettings
) -> Membership:
    """Count every session, of which there is at least one, into the profile nearest to it."""
    problem = _sampled(sessions, page_count, settings)
    archive = _weeded(archive, problem)
    owners = archive.centres.owners(sessions, page_count, settings.min_similarity)
    sizes = np.bincount(owners + 1, minlength=len(archive.ids) + 1)[1:]
    large = sizes >= min(settings.min_sessions, problem.min_support)
    orphans = np.flatnonzero(np.append(~large, False)[owners])
    archive = archive.at(large)
    owners = _among(owners, large)
    owners[orphans] = archive.centres.owners(
        sessions.take(orphans), page_count, settings.min_similarity
    )
    return Membership(archive, owners, _ranking(archive, problem))


def narrowed(
    whole: Membership,
    numbers: Array,
    sessions: Sequences,
    page_count: int,
    settings: DynaWebSettings,
) -> Membership:
    """For some of the sessions, with their `numbers` in the whole. Each stays in its profile."""
    owners = whole.owners[numbers]
    present = np.bincount(owners + 1, minlength=len(whole.ranking) + 1)[1:] > 0
    archive = whole.archive.at(present)
    owners = _among(owners, present)
    return Membership(archive, owners, _ranking(archive, _sampled(sessions, page_count, settings)))


def _sampled(sessions: Sequences, page_count: int, settings: DynaWebSettings) -> PageSets:
    # The latest sessions are all in the sample, so that a new profile is not lost in a long past.
    latest = np.arange(max(0, len(sessions) - 2 * MIN_SAMPLE), len(sessions))
    sampled = distinct(np.concatenate([evenly_spaced(len(sessions), MAX_SAMPLE), latest]))
    return PageSets(Sample(sessions.take(sampled), page_count), settings)


def _among(owners: Array, kept: Array) -> Array:
    """The owners' indexes among the profiles that are kept."""
    return np.append(kept.cumsum() - 1, -1).astype(owners.dtype)[owners]


def _weeded(archive: Archive, problem: PageSets) -> Archive:
    """Profiles of different batches have not had to compete for the same sessions until now."""
    archive = archive.at(~Clusters.around(archive.centres, problem).passers_by(problem))
    for _ in range(PASSES):
        clusters = Clusters.around(archive.centres, problem)
        keepers, absorbed = clusters.fragments()
        if not len(keepers):
            break
        # The id stays with the one that batches have found more often: it is the one on record.
        swapped = archive.support[absorbed] > archive.support[keepers]
        keepers, absorbed = np.where(swapped, (absorbed, keepers), (keepers, absorbed))
        centres = archive.centres.merged(keepers, absorbed, clusters.support)
        rest = np.delete(np.arange(len(archive.ids)), absorbed)
        archive = replace(archive.at(rest), centres=centres)
    return archive


def _ranking(archive: Archive, problem: PageSets) -> list[int]:
    near = problem.sample.fitting(archive.centres, problem.settings.min_similarity)
    picks = problem.pick_among(near, np.zeros(len(problem.sample)), 0, len(archive.ids))
    ranking: list[int] = picks.tolist()
    return ranking
