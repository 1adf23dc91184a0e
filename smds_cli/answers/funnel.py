"""The routes by which people convert, and where the others give up."""

from collections import defaultdict

import numpy as np

from smds_cli.answers.approach import Approach
from smds_cli.answers.failing import shows_an_error
from smds_cli.model import Array, commonest_by_name, run_starts, scattered, take
from smds_cli.results.goals import Stop, Way
from smds_cli.visits.lookup import view_of

MOST_ROUTES, MOST_STEPS, MOST_STOPS, NEXT_PAGES = 8, 6, 8, 5
SAMPLE, VIEWS_READ = 3000, 60
RARE = 0.02
USUAL = 0.5
"""The share of those who convert that must pass a stop."""


def converting_routes(approach: Approach, top: int) -> list[Way]:
    """Each is the end of some converters' paths, and explains most of what the others leave."""
    numbers = np.flatnonzero(approach.under_way)
    numbers = numbers[scattered(len(numbers)) * len(numbers) < SAMPLE]
    takers: dict[tuple[int, ...], list[int]] = defaultdict(list)
    for row, number in enumerate(numbers.tolist()):
        path = _without_loops(approach.by_kind.sequences.pattern(number)[-VIEWS_READ:])
        for length in range(1, min(MOST_STEPS, len(path)) + 1):
            takers[path[-length:]].append(row)
    options = {path: np.array(rows) for path, rows in sorted(takers.items())}
    fewest = max(2, RARE * len(numbers))
    options = {path: rows for path, rows in options.items() if len(rows) >= fewest} or options
    explained, routes = np.zeros(len(approach.converted), np.int64), list[Way]()

    def gain(path: tuple[int, ...]) -> int:
        # Squared, or the last few steps, which all share, would always come first.
        gains = np.maximum(len(path) ** 2 - explained[numbers[options[path]]], 0)
        return int(gains.sum()) if not routes or np.count_nonzero(gains) >= fewest else 0

    while options and len(routes) < min(top, MOST_ROUTES) and gain(best := max(options, key=gain)):
        holders = approach.walks_by_kind.holding(best)
        explained[holders] = np.maximum(explained[holders], len(best) ** 2)
        steps = [[approach.by_kind.pages[kind]] for kind in best]
        routes.append(Way(steps, len(holders), int(approach.converted[holders].sum())))
    return routes


def _without_loops(tokens: tuple[int, ...]) -> tuple[int, ...]:
    path: list[int] = []
    for kind in (token >> 1 for token in tokens if not token & 1):
        path = path[: path.index(kind) + 1] if kind in path else [*path, kind]
    return tuple(path)


def stops(approach: Approach) -> list[Stop]:
    """A session gives up once, at the furthest stop that it saw, after its last view of that."""
    steps, names, converted = approach.by_kind.sequences, approach.by_kind.pages, approach.converted
    kinds, total = steps.tokens >> 1, approach.under_way.sum()
    usual = approach.of_kinds.pages[approach.of_kinds.sums(converted) >= max(1, USUAL * total), 0]
    last_views = {}
    for kind in usual.tolist():
        at = np.flatnonzero(kinds == kind)
        last_views[kind] = at[np.roll(run_starts(steps.owners[at]), -1)]

    def distance(kind: int) -> tuple[float, float]:
        at = last_views[kind][converted[steps.owners[last_views[kind]]]]
        to_go = steps.offsets[steps.owners[at] + 1] - at
        return float(np.median(to_go)), float(to_go.mean())

    settled, failed_at, found = converted.copy(), _last_failure(approach), []
    for kind in sorted(last_views, key=distance)[:MOST_STOPS]:
        owners = steps.owners[last_views[kind]]
        at, quitters = last_views[kind][~settled[owners]], owners[~settled[owners]]
        stays = at + 1 < steps.offsets[quitters + 1]
        found.append(
            Stop(
                page=names[kind],
                sessions=len(owners),
                converted=int(converted[owners].sum()),
                gave_up=len(quitters),
                exits=int((~stays).sum()),
                failed=int((failed_at[quitters] >= at - steps.offsets[quitters]).sum()),
                went_to=commonest_by_name(np.bincount(kinds[at[stays] + 1]), names, NEXT_PAGES),
            )
        )
        settled[owners] = True
    return found[::-1]


def _last_failure(approach: Approach) -> Array:
    """For each session: the step after which it last met an error, or -1."""
    sessions, found = approach.sessions, np.full(len(approach.sessions), -1)
    if (actions := sessions.actions) is not None:
        failures = take(actions, shows_an_error(actions) & (actions["session"] >= 0))
        steps = view_of(sessions, failures) - sessions.sequences.offsets[failures["session"]]
        np.maximum.at(found, failures["session"], steps)
    return found


def required_steps(approach: Approach) -> list[Way]:
    """A type stands here unless one of its pages is required itself."""
    pages, kinds = approach.required_pages, approach.required_kinds.copy()
    kinds[approach.kinds[0][pages]] = False
    ways = [
        Way(
            [[level.pages[runs.pages[at, 0]]]],
            len(runs.holders(at)),
            int(approach.converted[runs.holders(at)].sum()),
        )
        for level, runs, mask in (
            (approach.by_page, approach.of_pages, pages),
            (approach.by_kind, approach.of_kinds, kinds),
        )
        for at in np.flatnonzero(mask[runs.pages[:, 0]]).tolist()
    ]
    return sorted(ways, key=lambda way: (-way.sessions, way.steps))
