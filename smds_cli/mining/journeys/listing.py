"""Lists the chosen journeys with their exact figures."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import msgspec
import numpy as np

from smds_cli.config.settings import Settings, Smds
from smds_cli.mining.journeys import candidates, counting
from smds_cli.mining.journeys.candidates import Candidate
from smds_cli.mining.journeys.choice import Coverage, choose
from smds_cli.mining.smds.batch import Alignments, mine_batch
from smds_cli.model import Array, Pattern, Sessions, distinct, steps_of
from smds_cli.results.journeys import Alignment, Column, Explained, Journey
from smds_cli.visits.calendar import Calendar
from smds_cli.visits.lookup import holding, pages_matching

AT_ONCE = 64
ALIGNED_SESSIONS = 20
SHOWN_PER_COLUMN = 5
_ONE_CLUSTER = Smds(min_size=0, min_similarity=0, length_tolerance=100, k=1)


@dataclass(frozen=True)
class JourneyLists:
    main: list[Journey]
    long: list[Journey]
    explained: Explained


def journey_id(steps: list[list[str]]) -> str:
    return hashlib.sha256(msgspec.json.encode(steps)).hexdigest()[:8]


def list_journeys(
    sessions: Sessions,
    alignments: Alignments,
    calendar: Calendar | None,
    settings: Settings,
    threads: Executor,
) -> JourneyLists:
    wanted, allowed = _page_filters(sessions, settings)
    sampled = candidates.sample_of(sessions.sequences, wanted)
    sample = sessions.sequences.take(sampled)
    pool = candidates.propose(alignments, sample, settings.smds.k, settings.journeys, allowed)
    main, long = choose(pool, sample, sessions.visitors[sampled], settings.top)
    buckets = None
    if calendar and sessions.starts is not None:
        buckets = calendar.buckets(sessions.starts) + 1
    coverage, views, journeys = Coverage(-(-len(sessions) // 64)), 0, list[Journey]()
    for pattern, (reached, bitmap, direct) in zip(
        main + long, _counted(sessions, main + long, threads), strict=True
    ):
        if len(journeys) < len(main):
            views += coverage.gain(bitmap, len(pattern))
            coverage.add(bitmap, len(pattern))
        found, steps = counting.members(bitmap), steps_of(pattern, sessions.pages)
        timeline = []
        if calendar and buckets is not None:
            timeline = np.bincount(buckets[found], minlength=len(calendar) + 1)[1:].tolist()
        journeys.append(
            Journey(
                id=journey_id(steps),
                steps=steps,
                sessions=len(found),
                share=round(len(found) / len(sessions), 6),
                visitors=len(distinct(sessions.visitors[found])),
                reached=reached,
                direct=direct,
                origin=pool[pattern].origin,
                alignment=_alignment(pool[pattern], alignments, sessions, found),
                timeline=timeline,
            )
        )
    lengths = sessions.sequences.lengths[sessions.sequences.lengths > 1]
    explained = Explained(
        multi_page_sessions=len(lengths),
        sessions=int(counting.counts(coverage.sessions())),
        share_of_views=round(views / max(1, int(lengths.sum())), 6),
    )
    return JourneyLists(journeys[: len(main)], journeys[len(main) :], explained)


def _counted(
    sessions: Sessions, patterns: Sequence[Pattern], threads: Executor
) -> Iterator[tuple[list[int], Array, int]]:
    """Per pattern: the sessions that reach each step, that finish, and that make no detour."""
    for first in range(0, len(patterns), AT_ONCE):
        some = patterns[first : first + AT_ONCE]
        gapless = threads.submit(counting.matches, sessions.sequences, some, gaps=False)
        bitmaps = counting.matches(sessions.sequences, some, each_step=True)
        direct = counting.counts(gapless.result()).tolist()
        reached, stop = counting.counts(bitmaps).tolist(), 0
        for pattern, no_detour in zip(some, direct, strict=True):
            start, stop = stop, stop + candidates.step_count(pattern)
            yield reached[start:stop], np.ascontiguousarray(bitmaps[stop - 1]), no_detour


def _alignment(
    candidate: Candidate, alignments: Alignments, sessions: Sessions, found: Array
) -> Alignment:
    """The proposing cluster's or, where there is none, that of the journey's shortest sessions."""
    number = candidate.cluster
    if number is None:
        some = found[: 50 * ALIGNED_SESSIONS]
        shortest = some[
            np.argsort(sessions.sequences.lengths[some], kind="stable")[:ALIGNED_SESSIONS]
        ]
        batch, page_numbers = sessions.sequences.take(shortest).renumbered()
        alignments, number = Alignments.of([mine_batch(batch, _ONE_CLUSTER)], [page_numbers]), 0
    columns = []
    for users, weights in alignments.columns(number):
        heaviest = sorted(weights, key=lambda page: -weights[page])[:SHOWN_PER_COLUMN]
        columns.append(Column(users, {sessions.pages[page]: weights[page] for page in heaviest}))
    return Alignment(int(alignments.sizes[number]), columns)


def _page_filters(
    sessions: Sessions, settings: Settings
) -> tuple[Array | None, Callable[[Pattern], bool]]:
    """The sessions that could hold a wanted journey, and the test for one."""
    limits, wanted = settings.journeys, None
    places = (
        (limits.starts_at, slice(1)),
        (limits.through, slice(None)),
        (limits.ends_at, slice(-1, None)),
    )
    tests = []
    for text, place in places:
        if text is not None and len(sessions):
            mask = pages_matching(sessions, text, settings.pages.ignore_case)
            holds = holding(sessions, mask)
            wanted = holds if wanted is None else wanted & holds
            tests.append((set(np.flatnonzero(mask).tolist()), place))

    def allowed(pattern: Pattern) -> bool:
        return all(any(token >> 1 in pages for token in pattern[place]) for pages, place in tests)

    return wanted, allowed
