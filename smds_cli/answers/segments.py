"""The sessions by one attribute, and the route that most sets each segment apart."""

import numpy as np

from smds_cli.answers.goals import unreached
from smds_cli.answers.runs import runs_of
from smds_cli.answers.scope import NO_SESSIONS, Scope
from smds_cli.answers.statistics import association, p_value
from smds_cli.answers.walks import Walks
from smds_cli.config.goal_settings import main_goal
from smds_cli.config.settings import Settings
from smds_cli.model import Array, Sessions, distinct_counts, ranks_of
from smds_cli.results.segments import Segment, SegmentsResult, TypicalRoute
from smds_cli.visits.lookup import having_seen

ROUTE_LENGTHS = (2, 3, 4)
FEWEST_VISITORS, MIN_RATIO, SIGNIFICANCE = 5, 1.5, 0.01


def segments(scope: Scope, key: str, settings: Settings) -> SegmentsResult:
    sessions, goal = scope.sessions, main_goal(settings)
    if not len(sessions):
        return SegmentsResult(**scope.header, by=key, goal=goal, segments=[], note=NO_SESSIONS)
    (codes, names), lengths = sessions.attributes[key], sessions.sequences.lengths
    converted = having_seen(sessions, goal, settings.pages.ignore_case) if goal else None
    sizes, views, one_page, conversions = (
        np.bincount(codes, weights, len(names)).astype(np.int64).tolist()
        for weights in (None, lengths, lengths == 1, converted)
    )
    visitors = distinct_counts(codes, sessions.visitors, len(names)).tolist()
    order = sorted(np.flatnonzero(sizes).tolist(), key=lambda at: (-sizes[at], names[at] or ""))
    rows = [
        Segment(
            name=names[at],
            sessions=sizes[at],
            share=round(sizes[at] / len(sessions), 6),
            visitors=visitors[at],
            one_page=one_page[at],
            one_page_share=round(one_page[at] / sizes[at], 6),
            depth=round(views[at] / sizes[at], 2),
            converted=conversions[at] if goal else None,
            conversion=round(conversions[at] / sizes[at], 6) if goal else None,
        )
        for at in order
    ]
    leading = order[: settings.top]
    places = np.full(len(names), len(leading))
    places[leading] = np.arange(len(leading))
    _add_routes(rows[: len(leading)], sessions.by_type, places[codes])
    note = unreached(sessions, goal) if goal and not any(conversions) else None
    return SegmentsResult(**scope.header, by=key, goal=goal, segments=rows, note=note)


def _add_routes(rows: list[Segment], sessions: Sessions, places: Array) -> None:
    """`places` has each session's row, or one more than the last."""
    walks, moves = Walks(sessions, 0), sessions.sequences.lengths > 1
    movers = np.bincount(places[moves], minlength=len(rows))
    for place, pages in _typical_runs(sessions, places, len(rows)):
        if (row := rows[place]).route:
            continue
        holders = walks.holding(pages)
        own = int(np.count_nonzero(places[holders] == place))
        others = len(holders) - own
        # The others may take the same steps with a detour.
        if own * (movers.sum() - movers[place]) >= MIN_RATIO * others * movers[place]:
            row.route = TypicalRoute(
                steps=[[sessions.pages[page]] for page in pages],
                sessions=own,
                share=round(own / row.sessions, 6),
                sessions_elsewhere=others,
                share_elsewhere=round(others / (len(sessions) - row.sessions), 6),
            )


def _typical_runs(sessions: Sessions, places: Array, count: int) -> list[tuple[int, list[int]]]:
    """With their segments, the clearest first. Only visitors who move count, each of them once."""
    visitors = ranks_of(sessions.visitors)
    keys, people = np.unique(visitors * (count + 1) + places, return_inverse=True)
    place_of = keys % (count + 1)
    moves = np.bincount(people, sessions.sequences.lengths > 1) > 0
    movers, tested = np.bincount(place_of[moves], minlength=count + 1), 0
    options = []
    for length in ROUTE_LENGTHS:
        runs = runs_of(sessions.sequences, length, holders=people)
        common = (runs.sizes >= FEWEST_VISITORS)[runs.run]
        cells, own = np.unique(
            (runs.run * (count + 1) + place_of[runs.holder])[common], return_counts=True
        )
        run, place = np.divmod(cells, count + 1)
        held, size, total = runs.sizes[run], movers[place], int(movers.sum())
        strength = association(own, held, size, total, held * size / max(1, total))
        strength *= (own >= FEWEST_VISITORS) & (
            own * (total - size) >= MIN_RATIO * (held - own) * size
        )
        tested += count * int(np.count_nonzero(runs.sizes >= FEWEST_VISITORS))
        for segment in range(count):
            if (some := np.flatnonzero((place == segment) & (strength > 0))).size:
                best = some[strength[some].round(6).argmax()]
                options.append((segment, float(strength[best]), runs.pages[run[best]].tolist()))
    # A route's parts have a little more evidence than the whole, which says more.
    options.sort(key=lambda option: -option[1] * len(option[2]) ** 0.5)
    return [
        (segment, pages)
        for segment, strength, pages in options
        if tested * p_value(strength) <= SIGNIFICANCE
    ]
