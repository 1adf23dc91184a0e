"""The kinds of visitors: DynaWeb's archive as a report that a person can read."""

import msgspec
import numpy as np

from smds_cli.answers import trends
from smds_cli.answers.scope import Scope
from smds_cli.config.goal_settings import main_goal
from smds_cli.config.settings import Settings
from smds_cli.mining.dynaweb.centres import Centres
from smds_cli.mining.dynaweb.kernels import PAD
from smds_cli.mining.dynaweb.membership import Membership, assign, narrowed
from smds_cli.mining.dynaweb.miner import DynaWeb
from smds_cli.mining.dynaweb.naming import name_profiles
from smds_cli.model import Array, Sessions
from smds_cli.results.profiles import Profile, ProfileSet, ProfilesResult, Trend
from smds_cli.visits.calendar import Calendar
from smds_cli.visits.channels import UNKNOWN
from smds_cli.visits.lookup import having_seen


def profiles(
    scope: Scope, miner: DynaWeb, history: Sessions, numbers: Array | None, settings: Settings
) -> ProfilesResult:
    """`history` is as the miner sees it, and `numbers` are those of the scope's sessions in it."""
    calendar, converted = scope.calendar, None
    goal = main_goal(settings)
    if goal is not None:
        converted = having_seen(scope.sessions, goal, settings.pages.ignore_case)
    if history.times is None:
        calendar = Calendar.of_batches(len(history), settings.batch_size)
    found = describe(miner, history, calendar, settings.top, numbers, converted)
    found = msgspec.structs.replace(found, goal=goal)
    return ProfilesResult(**msgspec.structs.asdict(found) | scope.header)


def describe(
    miner: DynaWeb,
    sessions: Sessions,
    calendar: Calendar | None,
    top: int,
    numbers: Array | None = None,
    converted: Array | None = None,
) -> ProfileSet:
    """Up to `top` profiles, largest first. Ids and names depend on neither `top` nor `numbers`."""
    if not len(sessions if numbers is None else numbers):
        return ProfileSet(note=trends.TOO_SHORT)
    page_count = len(sessions.pages)
    membership = assign(miner.archive, sessions.sequences, page_count, miner.settings)
    relevance = _relevance(membership, sessions)
    all_names = name_profiles(relevance, membership.sizes())
    names = dict(zip(membership.archive.ids.tolist(), all_names, strict=True))
    starts = np.arange(len(sessions)) if sessions.starts is None else sessions.starts
    if numbers is not None:
        sessions, starts = sessions.take(numbers), starts[numbers]
        membership = narrowed(membership, numbers, sessions.sequences, page_count, miner.settings)
        relevance = _relevance(membership, sessions)
    sizes, ids = membership.sizes(), membership.archive.ids.tolist()
    labels, note = _trends(membership, starts, calendar)
    timelines = np.zeros((len(sizes), 0), np.int64)
    if calendar:
        timelines = membership.count_by_time(starts, calendar.edges)
    listed = sorted(_listed(membership.ranking, labels, top), key=lambda at: (-sizes[at], at))
    rows = []
    for index in listed:
        members = membership.members(index)
        entry, depth = _entry_and_depth(members, sessions)
        channel, device = (_main(sessions, key, members) for key in ("channel", "device"))
        reached = None if converted is None else int(converted[members].sum())
        rows.append(
            Profile(
                id=f"p{ids[index]}",
                name=names[ids[index]],
                sessions=sizes[index],
                share=round(sizes[index] / len(sessions), 4),
                pages=relevance[index],
                entry=entry,
                depth=depth,
                channel=channel[0],
                channel_share=channel[1],
                device=device[0],
                device_share=device[1],
                converted=reached,
                conversion=None if reached is None else round(reached / len(members), 4),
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


def _entry_and_depth(members: Array, sessions: Sessions) -> tuple[str, int]:
    sequences = sessions.sequences
    first_pages = sequences.tokens[sequences.offsets[members]] >> 1
    entries, counts = np.unique(first_pages, return_counts=True)
    depth = np.sort(sequences.lengths[members])[(len(members) - 1) // 2]
    return sessions.pages[entries[counts.argmax()]], int(depth)


def _main(sessions: Sessions, key: str, members: Array) -> tuple[str, float]:
    """The commonest value of an attribute, and its share of the sessions where it is known."""
    counts: dict[str, int] = {}
    if labels := sessions.attributes.get(key):
        found = np.bincount(labels.codes[members]).tolist()
        named = zip(labels.names, found, strict=False)
        counts = {name: count for name, count in named if name and name != UNKNOWN and count}
    if not counts:
        return UNKNOWN, 1
    name = max(sorted(counts), key=counts.__getitem__)
    return name, round(counts[name] / sum(counts.values()), 4)


def _trends(
    membership: Membership, starts: Array, calendar: Calendar | None
) -> tuple[dict[int, Trend], str | None]:
    if calendar is None:
        return {}, trends.TOO_SHORT
    daily = membership.count_by_time(starts, trends.day_edges(calendar))
    totals = daily.sum(axis=0)
    if note := trends.obstacle(totals):
        return {}, trends.TOO_FEW_BATCHES if calendar.unit == "batch" else note
    return {index: trends.trend(counts, totals) for index, counts in enumerate(daily[:-1])}, None


def _listed(ranking: list[int], labels: dict[int, Trend], top: int) -> list[int]:
    """A quarter of the places go first to the profiles on the rise, which are small as yet."""
    risers = [index for index in ranking if labels.get(index) in trends.RISING][: top // 4]
    return [*risers, *(index for index in ranking if index not in risers)][:top]
