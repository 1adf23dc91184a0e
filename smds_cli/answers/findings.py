"""The few things worth knowing first, in plain sentences, by what is at stake now."""

from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from smds_cli import telling
from smds_cli.answers import portrait
from smds_cli.results.changes import ChangesResult, TrafficChange
from smds_cli.results.errors import FEWEST_VISITORS, ErrorsResult, Failure
from smds_cli.results.goals import GoalsResult
from smds_cli.results.journeys import MineResult
from smds_cli.results.paths import Overview
from smds_cli.results.profiles import ProfilesResult
from smds_cli.results.report import Finding
from smds_cli.schema import NOT_FOUND
from smds_cli.wording import counted, latest_period, no_change, percent

MOST_FINDINGS, MOST_OF_A_RANK = 6, 3
FEWEST_LOST = 10
NOTICEABLE, NOTICEABLE_FILE = 0.001, 0.05
"""The share of sessions that a broken link, and a missing file, must have struck."""
JOURNEY_HEADLINES = {
    "new": "A new journey has appeared",
    "rising": "A journey is on the rise",
    "falling": "A journey is falling off",
    "gone": "A journey has stopped",
}


class Rank(IntEnum):
    BROKEN = auto()  # a goal that has stopped, or a server error that goes on
    LOSS = auto()  # of traffic, or to a new error
    NEWS = auto()
    TO_MEND = auto()
    GOALS = auto()
    OVER = auto()
    PORTRAIT = auto()


class _Ranked(NamedTuple):
    rank: Rank
    finding: Finding


def findings(
    mine: MineResult,
    profiles: ProfilesResult,
    changes: ChangesResult,
    overview: Overview,
    errors: ErrorsResult,
    goals: GoalsResult,
) -> tuple[list[Finding], int]:
    """Those to tell, and how many more there are."""
    found = [
        *_traffic(changes, errors),
        *_errors(errors, changes),
        *_journeys(changes),
        *_goals(goals),
    ]
    has_changed = bool(changes.traffic or changes.changes)
    if mine.sessions:
        found += [
            _Ranked(Rank.PORTRAIT, item)
            for item in portrait.of_site(mine, profiles, overview, has_changed)
        ]
    else:
        found.append(_Ranked(Rank.LOSS, portrait.of_no_sessions(mine)))
    told: list[Finding] = []
    for rank in Rank:
        most = MOST_FINDINGS if rank == Rank.PORTRAIT else MOST_OF_A_RANK
        told += [item.finding for item in found if item.rank == rank][:most]
    told = told[:MOST_FINDINGS]
    more = len(found) - len(told)
    if changes.latest and not has_changed and len(told) < MOST_FINDINGS:
        told.append(
            Finding("changes", f"No clear change in {latest_period(changes)}", no_change(changes))
        )
    for finding in told:
        finding.pages = list(
            dict.fromkeys([*finding.pages, *(page for step in finding.steps for page in step)])
        )
    return told, more


def _traffic(result: ChangesResult, errors: ErrorsResult) -> Iterator[_Ranked]:
    for number, row in enumerate(result.traffic):
        if row.cause is None and not _is_mended(row, errors):
            effects = [other for other in result.traffic if other.cause == number]
            text = telling.traffic_sentence(row, result)
            pages = [page for item in (row, *effects) for page in item.pages[:1]]
            finding = Finding("changes", telling.traffic_headline(row), text, pages=pages)
            yield _Ranked(min(map(_rank_of_change, (row, *effects))), finding)


def _failures_in(row: TrafficChange, errors: ErrorsResult) -> list[Failure]:
    wanted = row.pages if row.what == "error" else []
    return [item for item in errors.errors if item.page in wanted and item.status == row.status]


def _is_mended(row: TrafficChange, errors: ErrorsResult) -> bool:
    """`changes` stops at the last complete day, so only `errors` knows of a later fix."""
    failures = _failures_in(row, errors)
    goes_on = row.change in ("new", "rising") and not row.ended
    return goes_on and bool(failures) and not any(item.current for item in failures)


def _rank_of_change(row: TrafficChange) -> Rank:
    is_bad = (row.change in ("new", "rising")) == (row.what == "error")
    if row.ended or (row.what == "error" and not is_bad):
        return Rank.OVER
    if not is_bad:
        return Rank.NEWS
    if row.is_asset:
        return Rank.TO_MEND
    return Rank.BROKEN if row.what == "goal" or (row.status or 0) >= 500 else Rank.LOSS


def _errors(result: ErrorsResult, changes: ChangesResult) -> Iterator[_Ranked]:
    told = [row for row in changes.traffic if row.what == "error" and not _is_mended(row, result)]
    for item in result.errors:
        covering = [
            row
            for row in told
            if row.status == item.status
            and (row.name == item.page or (row.name is None and item.kind != "asset"))
        ]
        # An error that is back after the last complete day is news again.
        is_told = any(
            not item.current or (not row.ended and row.change != "gone") for row in covering
        )
        if not is_told and (verdict := _verdict(item, result.sessions)):
            text, source = telling.failure_sentence(item, result.timezone), telling.main_link(item)
            pages = [item.page, *([source] if source and "/" in source else [])]
            yield _Ranked(verdict[0], Finding("errors", verdict[1], text, pages=pages))
    for page in result.slow or []:
        if page.drives_away:
            text = (
                f"{page.page} took over a second in {page.slow:,} of "
                f"{counted(page.views, 'view')}. "
                f"{percent(page.left_after_slow / page.slow)} of those ended the session, against "
                f"{percent(page.left_after_fast / (page.views - page.slow))} of the others."
            )
            yield _Ranked(
                Rank.TO_MEND,
                Finding("errors", "People leave after a slow page", text, pages=[page.page]),
            )


def _verdict(item: Failure, sessions: int) -> tuple[Rank, str] | None:
    """None for trivia."""
    if item.recent_visitors < FEWEST_VISITORS:
        return None
    if item.kind == "asset":
        is_icon = "icon" in item.page.rpartition("/")[2]  # which a browser tries unasked
        matters = item.current and item.visitors >= NOTICEABLE_FILE * sessions and not is_icon
        return (Rank.TO_MEND, "A file that pages need is not delivered") if matters else None
    if item.is_breakdown:
        if not item.current:
            return Rank.OVER, "A server error is over"
        return Rank.BROKEN, "A form is failing" if item.kind == "post" else "A page is failing"
    if not item.current or item.visitors < NOTICEABLE * sessions:
        return None
    if item.status >= 500:
        return Rank.TO_MEND, "A page fails now and then"
    if item.status in NOT_FOUND and (item.linked_from or item.seen_last) and not item.mostly_works:
        return (
            Rank.TO_MEND,
            "A page leads to an error" if item.sessions else "A link from elsewhere is broken",
        )
    return None


def _journeys(result: ChangesResult) -> Iterator[_Ranked]:
    for item in result.changes:
        text = telling.journey_sentence(item, result)
        yield _Ranked(
            Rank.NEWS, Finding("changes", JOURNEY_HEADLINES[item.change], text, item.steps)
        )


def _goals(result: GoalsResult) -> Iterator[_Ranked]:
    # Most visitors leave any first page. A loss says more where nearly all who convert must pass.
    required = {way.steps[0][0] for way in result.required}
    late = [stop for stop in result.funnel[-2:] if stop.page in required] or result.funnel[-1:]
    if late and (stop := max(late, key=lambda stop: stop.gave_up)).gave_up >= FEWEST_LOST:
        text = (
            f"{stop.gave_up:,} of the {stop.sessions:,} sessions that saw {stop.page} "
            f"({percent(stop.gave_up / stop.sessions)}) got no nearer to {result.goal}."
        )
        yield _Ranked(Rank.GOALS, Finding("goals", "Where people give up", text, pages=[stop.page]))
    for markers, headline in (
        (result.towards, "What goes with converting"),
        (result.away, "What goes with not converting"),
    ):
        for marker in markers[:1]:
            verb = "saw" if len(marker.steps) == 1 else "went"
            text = (
                f"Of the {marker.sessions:,} sessions that {verb} {telling.way(marker.steps)}, "
                f"{marker.converted:,} then reached {result.goal}. Their length would suggest "
                f"{marker.expected:,.0f}. That is an association, and may not be the cause."
            )
            yield _Ranked(Rank.GOALS, Finding("goals", headline, text, marker.steps))
