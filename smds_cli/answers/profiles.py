"""The kinds of visitors: DynaWeb's archive as a report that a person can read."""

import msgspec
import numpy as np

from smds_cli.answers import trends
from smds_cli.answers.scope import Scope
from smds_cli.mining.dynaweb.centres import Centres
from smds_cli.mining.dynaweb.kernels import PAD
from smds_cli.mining.dynaweb.membership import Membership, assign, narrowed
from smds_cli.mining.dynaweb.miner import DynaWeb
from smds_cli.mining.dynaweb.naming import name_profiles
from smds_cli.model import Array, Sessions
from smds_cli.results.profiles import Profile, ProfileSet, ProfilesResult, Trend
from smds_cli.visits.calendar import Calendar

RISING = ("emerging", "growing", "returning")


def profiles(
    scope: Scope, miner: DynaWeb, history: Sessions, numbers: Array | None, top: int
) -> ProfilesResult:
    """`numbers` are those of the scope's sessions in the `history` that the miner has learnt."""
    part = None if numbers is None else (scope.sessions, numbers)
    found = describe(miner, history, scope.calendar, top, part)
    return ProfilesResult(**msgspec.structs.asdict(found) | scope.header)


def describe(
    miner: DynaWeb,
    sessions: Sessions,
    calendar: Calendar | None,
    top: int,
    part: tuple[Sessions, Array] | None = None,
) -> ProfileSet:
    """Up to `top` profiles, largest first. Ids and names depend on neither `top` nor `part`."""
    if not len(part[0] if part else sessions):
        return ProfileSet(note=trends.TOO_SHORT)
    page_count = len(sessions.pages)
    membership = assign(miner.archive, sessions.sequences, page_count, miner.settings)
    relevance = _relevance(membership, sessions)
    all_names = name_profiles(relevance, membership.sizes())
    names = dict(zip(membership.archive.ids.tolist(), all_names, strict=True))
    if part:
        sessions, numbers = part
        membership = narrowed(membership, numbers, sessions.sequences, page_count, miner.settings)
        relevance = _relevance(membership, sessions)
    sizes, ids = membership.sizes(), membership.archive.ids.tolist()
    labels, note = _trends(membership, sessions, calendar)
    timelines = np.zeros((len(sizes), 0), np.int64)
    if calendar and sessions.starts is not None:
        timelines = membership.count_by_time(sessions.starts, calendar.edges)
    listed = sorted(_listed(membership.ranking, labels, top), key=lambda at: (-sizes[at], at))
    rows = []
    for index in listed:
        entry, depth = _entry_and_depth(membership, index, sessions)
        rows.append(
            Profile(
                id=f"p{ids[index]}",
                name=names[ids[index]],
                sessions=sizes[index],
                share=round(sizes[index] / len(sessions), 4),
                pages=relevance[index],
                entry=entry,
                depth=depth,
                trend=labels.get(index),
                timeline=timelines[index].tolist(),
            )
        )
    unmatched = len(sessions) - sum(sizes)
    return ProfileSet(
        profiles=rows,
        sessions=len(sessions),
        found=len(sizes),
        unlisted=sum(sizes) - sum(profile.sessions for profile in rows),
        unmatched=unmatched,
        unmatched_share=round(unmatched / len(sessions), 4),
        unit=calendar.unit if calendar else None,
        labels=calendar.labels if calendar else [],
        totals=timelines.sum(axis=0).tolist(),
        complete=calendar.complete.tolist() if calendar else [],
        note=note,
    )


def _relevance(membership: Membership, sessions: Sessions) -> list[dict[str, float]]:
    members, offsets = membership.groups
    names, weights = sessions.pages, np.ones(len(members))
    means = Centres.of_groups(sessions.sequences, len(names), members, weights, offsets)
    return [
        {names[page]: round(share, 2) for page, share in zip(*row, strict=True) if page != PAD}
        for row in zip(means.pages.tolist(), means.weights.tolist(), strict=True)
    ]


def _entry_and_depth(membership: Membership, profile: int, sessions: Sessions) -> tuple[str, int]:
    members, sequences = membership.members(profile), sessions.sequences
    first_pages = sequences.tokens[sequences.offsets[members]] >> 1
    entries, counts = np.unique(first_pages, return_counts=True)
    depth = np.sort(sequences.lengths[members])[(len(members) - 1) // 2]
    return sessions.pages[entries[counts.argmax()]], int(depth)


def _trends(
    membership: Membership, sessions: Sessions, calendar: Calendar | None
) -> tuple[dict[int, Trend], str | None]:
    if calendar is None or sessions.starts is None:
        return {}, trends.NO_TIMES
    daily = membership.count_by_time(sessions.starts, trends.day_edges(calendar))
    totals = daily.sum(axis=0)
    if note := trends.obstacle(totals):
        return {}, note
    return {index: trends.trend(counts, totals) for index, counts in enumerate(daily[:-1])}, None


def _listed(ranking: list[int], labels: dict[int, Trend], top: int) -> list[int]:
    """A quarter of the places go first to the profiles on the rise, which are small as yet."""
    risers = [index for index in ranking if labels.get(index) in RISING][: top // 4]
    return [*risers, *(index for index in ranking if index not in risers)][:top]
