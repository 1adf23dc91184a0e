"""Routes: journeys over page types, each with the pages behind its steps and its detours."""

from collections import Counter
from concurrent.futures import Executor
from functools import partial

import msgspec
import numpy as np

from smds_cli.config.settings import Settings
from smds_cli.mining.journeys import candidates, counting
from smds_cli.mining.journeys.candidates import LONG
from smds_cli.mining.journeys.choice import Choice
from smds_cli.mining.journeys.detours import weighted_sequence
from smds_cli.mining.journeys.limits import Limits
from smds_cli.mining.journeys.listing import JourneyLists, described
from smds_cli.mining.smds.batch import Alignments
from smds_cli.model import Pattern, Sessions
from smds_cli.results.journeys import Explained, Route
from smds_cli.visits.calendar import Calendar

LARGE = 0.05  # of the sessions with several pages
MOST_TRUNKS, FEWEST_IN_A_TRUNK = 3, 10
"""A trunk is a large route over four or more kinds of page."""
SIMILAR, SHARED_SESSIONS = 0.6, 0.4
OWN_SHARE = 0.25
"""A route with a further kind of page is no variant if it has this much of the other's sessions."""


def list_routes(
    sessions: Sessions,
    alignments: Alignments,
    journeys: JourneyLists,
    calendar: Calendar | None,
    settings: Settings,
    threads: Executor,
) -> tuple[list[Route], Explained]:
    """`alignments` are those of the sessions by type."""
    typed, limits = sessions.by_type, Limits.on_routes(sessions, settings)
    if limits.repeatable.any():
        sample = typed.sequences.take(candidates.sample_of(typed.sequences, limits.sessions))
        pool = candidates.propose(
            alignments, sample, settings.smds.k, settings.journeys, limits.allow
        )
        patterns = _chosen(Choice(pool, sample), settings.top)
        rows, explained = described(typed, patterns, [], pool, alignments, calendar, threads)
    elif (sessions.sequences.tokens & 1).any():
        return [], Explained(journeys.explained.multi_page_sessions, 0, 0)
    else:
        patterns, rows, explained = journeys.patterns, journeys.main, journeys.explained
    aligned = threads.map(partial(weighted_sequence, sessions), patterns)
    routes = [
        Route(
            **msgspec.structs.asdict(row),
            pages=pages,
            detours=detours,
            has_types=bool(limits.repeatable[np.array(pattern) >> 1].any()),
        )
        for pattern, row, (pages, detours) in zip(patterns, rows, aligned, strict=True)
    ]
    return routes, explained


def _chosen(choice: Choice, top: int) -> list[Pattern]:
    """Any long visit holds many routes by chance, with repeats and gaps, so those count less."""
    kinds = np.array([len(set(pattern)) for pattern in choice.patterns])
    lengths = np.array(list(map(len, choice.patterns)))
    direct = counting.counts(counting.matches(choice.sample, choice.patterns, gaps=False))
    counts = choice.counts
    directness = (direct + 1) / (counts + 1)
    worths = kinds * np.sqrt(directness / lengths)
    is_variant = partial(_is_variant, choice)
    # Short routes would explain most of a trunk's views, and push it down the list.
    is_trunk = (kinds >= LONG) & (counts >= max(FEWEST_IN_A_TRUNK, LARGE * len(choice.sample)))
    choice.extend(min(top, MOST_TRUNKS), is_trunk * worths * directness, is_variant)
    return choice.extend(top, worths, is_variant)


def _is_variant(choice: Choice, at: int, earlier: int) -> bool:
    """Whether a route is much like an earlier one, and mostly has its sessions."""
    own, other, counts = choice.patterns[at], choice.patterns[earlier], choice.counts
    shared = counting.counts(choice.bitmaps[at] & choice.bitmaps[earlier])
    if len(own) < LONG or len(other) < LONG - 1 or shared < SHARED_SESSIONS * counts[at]:
        return False
    enough = min(OWN_SHARE * counts[earlier], LARGE * len(choice.sample))
    if counts[at] >= enough and (set(own) - set(other) or len(other) < LONG):
        return False
    return (Counter(own) & Counter(other)).total() >= SIMILAR * min(len(own), len(other))
