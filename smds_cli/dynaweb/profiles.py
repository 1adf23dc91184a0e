"""The archive as a report: every session is counted into the profile nearest to it."""

import numpy as np

from smds_cli.dynaweb import trends
from smds_cli.dynaweb.archive import Archive
from smds_cli.dynaweb.centres import Centres, grouped
from smds_cli.dynaweb.extraction import PASSES, needed
from smds_cli.dynaweb.kernels import PAD
from smds_cli.dynaweb.miner import MAX_SAMPLE, DynaWeb
from smds_cli.dynaweb.naming import name_profiles
from smds_cli.dynaweb.pagesets import PageSets, min_support
from smds_cli.dynaweb.sample import Sample, evenly_spaced
from smds_cli.model import Array, Sessions
from smds_cli.results.profiles import Profile, ProfileSet, Trend
from smds_cli.sessions.calendar import Calendar

RISING = ("emerging", "growing", "returning")


def describe(miner: DynaWeb, sessions: Sessions, calendar: Calendar | None, top: int) -> ProfileSet:
    """The `top` profiles, largest first. Their counts do not depend on `top`."""
    if not len(sessions):
        return ProfileSet(note=trends.TOO_SHORT)
    archive, owners = assign(miner, sessions)
    count = len(archive.ids)
    members, offsets = grouped(owners, count)
    sizes = np.diff(offsets)
    ranked = [index for index in np.argsort(-sizes, kind="stable").tolist() if sizes[index]]
    sequences = sessions.sequences
    means = Centres.of_groups(
        sequences, len(sessions.pages), members, np.ones(len(members)), offsets
    )
    weights = {index: _named_weights(means, index, sessions.pages) for index in ranked}
    names = dict(
        zip(ranked, name_profiles([*weights.values()], sizes[ranked].tolist()), strict=True)
    )
    labels, note = _trends(owners, count, ranked, sessions, calendar)
    timelines = np.zeros((count + 1, 0), np.int64)
    if calendar and sessions.starts is not None:
        timelines = _count_by_time(owners, count, sessions.starts, calendar.edges)
    profiles = []
    for index in _listed(ranked, labels, top):
        own = members[offsets[index] : offsets[index + 1]]
        entries, times = np.unique(
            sequences.tokens[sequences.offsets[own]] >> 1, return_counts=True
        )
        profiles.append(
            Profile(
                id=f"p{archive.ids[index]}",
                name=names[index],
                sessions=len(own),
                share=round(len(own) / len(sessions), 4),
                pages=weights[index],
                entry=sessions.pages[entries[times.argmax()]],
                depth=int(np.sort(sequences.lengths[own])[(len(own) - 1) // 2]),
                trend=labels.get(index),
                timeline=timelines[index].tolist(),
            )
        )
    unmatched = len(sessions) - len(members)
    return ProfileSet(
        profiles=profiles,
        sessions=len(sessions),
        found=len(ranked),
        unlisted=len(members) - sum(profile.sessions for profile in profiles),
        unmatched=unmatched,
        unmatched_share=round(unmatched / len(sessions), 4),
        unit=calendar.unit if calendar else None,
        labels=calendar.labels if calendar else [],
        totals=timelines.sum(axis=0).tolist(),
        complete=calendar.complete.tolist() if calendar else [],
        note=note,
    )


def assign(miner: DynaWeb, sessions: Sessions) -> tuple[Archive, Array]:
    """The profiles that the whole period needs, and each session's index among them, or -1."""
    settings, archive, page_count = miner.settings, miner.archive, len(sessions.pages)
    # Profiles from different batches have never competed for the same sessions until now.
    problem = PageSets(Sample(evenly_spaced(sessions.sequences, MAX_SAMPLE), page_count), settings)
    for _ in range(PASSES):
        archive = archive.at(needed(archive.centres, problem))
    owners = archive.centres.owners(sessions.sequences, page_count, settings.min_similarity)
    fewest = min(settings.min_sessions, min_support(len(sessions), settings))
    large = np.bincount(owners + 1, minlength=len(archive.ids) + 1)[1:] >= fewest
    orphans = np.flatnonzero(np.append(~large, False)[owners])
    archive = archive.at(large)
    owners = np.append(large.cumsum() - 1, -1).astype(owners.dtype)[owners]
    owners[orphans] = archive.centres.owners(
        sessions.sequences.take(orphans), page_count, settings.min_similarity
    )
    return archive, owners


def _named_weights(means: Centres, index: int, pages: list[str]) -> dict[str, float]:
    row = zip(means.pages[index].tolist(), means.weights[index].tolist(), strict=True)
    return {pages[page]: round(weight, 2) for page, weight in row if page != PAD}


def _count_by_time(owners: Array, count: int, starts: Array, edges: Array) -> Array:
    """Sessions between the edges: a row for each profile, and a last one for the unmatched."""
    columns = len(edges) + 1
    cells = (owners.astype(np.int64) % (count + 1)) * columns + np.searchsorted(
        edges, starts, "right"
    )
    return np.bincount(cells, minlength=(count + 1) * columns).reshape(-1, columns)[:, 1:-1]


def _trends(
    owners: Array, count: int, wanted: list[int], sessions: Sessions, calendar: Calendar | None
) -> tuple[dict[int, Trend], str | None]:
    if calendar is None or sessions.starts is None:
        return {}, trends.NO_TIMES
    daily = _count_by_time(owners, count, sessions.starts, trends.day_edges(calendar))
    totals = daily.sum(axis=0)
    if note := trends.obstacle(totals):
        return {}, note
    return {index: trends.trend(daily[index], totals) for index in wanted}, None


def _listed(ranked: list[int], labels: dict[int, Trend], top: int) -> list[int]:
    """The largest, but a quarter of the places go first to risers, which are small as yet."""
    risers = [index for index in ranked if labels.get(index) in RISING][: top // 4]
    chosen = {*risers, *[index for index in ranked if index not in risers][: top - len(risers)]}
    return [index for index in ranked if index in chosen]
