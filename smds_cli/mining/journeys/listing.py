"""Lists the chosen journeys with their exact figures."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import msgspec
import numpy as np

from smds_cli.config.settings import Settings, Smds
from smds_cli.mining.journeys import candidates, counting
from smds_cli.mining.journeys.candidates import Candidate, Pool, repeated
from smds_cli.mining.journeys.choice import Choice, Coverage
from smds_cli.mining.journeys.limits import Limits
from smds_cli.mining.journeys.rare import long_and_rare
from smds_cli.mining.smds.batch import Alignments, mine_batch
from smds_cli.model import Array, Pattern, Sessions, distinct, steps_of
from smds_cli.results.journeys import Alignment, Column, Explained, Journey
from smds_cli.visits.calendar import Calendar

AT_ONCE = 64
ALIGNED_SESSIONS = 20
SHOWN_PER_COLUMN = 5
WORTH_OF_A_RETURN = 0.7
"""`a > a`, which only SPMF input may list, says little, so it needs a clear lead."""
_ONE_CLUSTER = Smds(min_size=0, min_similarity=0, length_tolerance=100, k=1)


@dataclass(frozen=True)
class JourneyLists:
    main: list[Journey]
    long: list[Journey]
    explained: Explained
    patterns: list[Pattern]  # of the main list


def journey_id(steps: list[list[str]]) -> str:
    return hashlib.sha256(msgspec.json.encode(steps)).hexdigest()[:8]


def list_journeys(
    sessions: Sessions,
    alignments: Alignments,
    calendar: Calendar | None,
    settings: Settings,
    threads: Executor,
) -> JourneyLists:
    limits = Limits.on_journeys(sessions, settings)
    sampled = candidates.sample_of(sessions.sequences, limits.sessions)
    sample = sessions.sequences.take(sampled)
    pool = candidates.propose(alignments, sample, settings.smds.k, settings.journeys, limits.allow)
    choice = Choice(pool, sample)
    worths = [WORTH_OF_A_RETURN if repeated(pattern) else 1 for pattern in choice.patterns]
    main = choice.extend(settings.top, np.array(worths))
    long = long_and_rare(choice, sessions.visitors[sampled], settings.top)
    journeys, explained = described(sessions, main, long, pool, alignments, calendar, threads)
    return JourneyLists(journeys[: len(main)], journeys[len(main) :], explained, main)


def described(
    sessions: Sessions,
    main: list[Pattern],
    long: list[Pattern],
    pool: Pool,
    alignments: Alignments,
    calendar: Calendar | None,
    threads: Executor,
) -> tuple[list[Journey], Explained]:
    """Both lists in one, and what the first explains."""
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
    return journeys, explained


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
