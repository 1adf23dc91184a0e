"""The few things worth knowing first, in plain sentences, by what is at stake now."""

from collections import defaultdict
from collections.abc import Iterator

from smds_cli import telling
from smds_cli.answers import portrait
from smds_cli.answers.stakes import Rank, rank_of_change
from smds_cli.results.changes import ChangesResult
from smds_cli.results.errors import FEWEST_VISITORS, ErrorsResult, Failure
from smds_cli.results.goals import GoalsResult
from smds_cli.results.journeys import MineResult
from smds_cli.results.paths import Overview
from smds_cli.results.profiles import ProfilesResult
from smds_cli.results.report import Finding
from smds_cli.schema import NOT_FOUND
from smds_cli.wording import counted, dates, latest_period, local_day, no_change, percent, whole_log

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
Ranked = tuple[Rank, Finding]


def findings(
    mine: MineResult,
    profiles: ProfilesResult,
    changes: ChangesResult,
    overview: Overview,
    errors: ErrorsResult,
    goals: GoalsResult,
) -> tuple[list[Finding], int]:
    """Those to tell, and how many more there are."""
    # An error that is back since its change ended is news again.
    untold = [
        item
        for item in errors.errors
        if not any(
            row.covers(item) and (not item.current or (row.rose and not row.ended))
            for row in changes.traffic
        )
    ]
    found = [*_traffic(changes), *_breakdowns(untold, goals), *_journeys(changes)]
    found += [*_lesser_errors(untold, errors), *_slow_pages(errors), *_goals(goals)]
    has_changed = bool(changes.traffic or changes.changes)
    if mine.sessions:
        described = portrait.of_site(mine, profiles, overview, has_changed)
        found += [(Rank.PORTRAIT, finding) for finding in described]
    else:
        found.append((Rank.LOSS, portrait.of_no_sessions(mine)))
    told: list[Finding] = []
    for rank in Rank:
        most = MOST_FINDINGS if rank == Rank.PORTRAIT else MOST_OF_A_RANK
        told += [finding for its_rank, finding in found if its_rank == rank][:most]
    more = len(found) - len(told := told[:MOST_FINDINGS])
    is_calm = not has_changed and all(rank > Rank.LOSS for rank, _ in found)
    if changes.latest and is_calm and len(told) < MOST_FINDINGS:
        headline = f"No clear change in {latest_period(changes)}"
        told.append(
            Finding(
                "changes", headline, f"{no_change(changes)} That covers {changes.latest.label}."
            )
        )
    for finding in told:
        in_steps = (page for step in finding.steps for page in step)
        finding.pages = list(dict.fromkeys([*finding.pages, *in_steps]))
    return told, more


def _traffic(result: ChangesResult) -> Iterator[Ranked]:
    for number, row in enumerate(result.traffic):
        if row.cause is None:
            together = [row, *(other for other in result.traffic if other.cause == number)]
            text = telling.traffic_sentence(row, result)
            pages = [page for item in together for page in item.pages[:1]]
            finding = Finding("changes", telling.traffic_headline(row), text, pages=pages)
            yield min(map(rank_of_change, together)), finding


def _breakdowns(failures: list[Failure], goals: GoalsResult) -> Iterator[Ranked]:
    """Pages that broke alike on one day are one event."""
    events = defaultdict(list)
    for item in failures:
        if item.spell and item.is_breakdown:
            events[item.status, item.current, local_day(item.spell.first, goals.timezone)].append(
                item
            )
    needed = {goals.goal, *(way.steps[0][0] for way in goals.required)}
    for first, *others in events.values():
        noun = "Several pages are" if others else f"A {telling.NOUNS[first.kind]} is"
        is_dire = first.is_server_error or first.kind == "post" or first.page in needed
        rank, headline = Rank.BROKEN if is_dire else Rank.LOSS, f"{noun} failing"
        if not first.current:
            rank, headline = Rank.OVER, "An error is over"
        yield rank, _about_a_failure(headline, first, goals.timezone, others)


def _lesser_errors(failures: list[Failure], result: ErrorsResult) -> Iterator[Ranked]:
    for item in failures:
        is_alive = item.current and item.recent_visitors >= FEWEST_VISITORS
        if (
            is_alive
            and not item.is_breakdown
            and (headline := _worth_mending(item, result.sessions))
        ):
            yield Rank.TO_MEND, _about_a_failure(headline, item, result.timezone, [])


def _worth_mending(item: Failure, sessions: int) -> str | None:
    if item.kind == "asset":
        is_icon = "icon" in item.page.rpartition("/")[2]  # which a browser tries unasked
        matters = item.visitors >= NOTICEABLE_FILE * sessions and not is_icon
        return "A file that pages need is not delivered" if matters else None
    if item.visitors < NOTICEABLE * sessions:
        return None
    if item.is_server_error:
        return f"A {telling.NOUNS[item.kind]} fails now and then"
    is_dead = item.status in NOT_FOUND and item.spell and item.spell.served < item.spell.requests
    if is_dead and (item.linked_from or item.seen_last):
        return "A page leads to an error" if item.sessions else "A link from elsewhere is broken"
    return None


def _about_a_failure(headline: str, item: Failure, timezone: str, others: list[Failure]) -> Finding:
    text, source = telling.failure_sentence(item, timezone), telling.main_link(item)
    if others:
        text += f" So did {counted(len(others), 'other page')}, such as {others[0].page}."
    pages = [item.page, *([source] if source and "/" in source else [])]
    return Finding("errors", headline, text, pages=pages + [other.page for other in others[:1]])


def _slow_pages(result: ErrorsResult) -> Iterator[Ranked]:
    for page in result.slow or []:
        if page.drives_away and page.current:
            text = (
                f"{page.page} took over a second in {page.slow:,} of "
                f"{counted(page.views, 'view')}, "
                f"{dates(page.first, page.last, result.timezone)}. "
                f"{percent(page.left_after_slow / page.slow)} of those ended the session, against "
                f"{percent(page.left_after_fast / (page.views - page.slow))} of the others."
            )
            headline = "People leave after a slow page"
            yield Rank.TO_MEND, Finding("errors", headline, text, pages=[page.page])


def _journeys(result: ChangesResult) -> Iterator[Ranked]:
    for item in result.changes:
        text = telling.journey_sentence(item, result)
        yield Rank.NEWS, Finding("changes", JOURNEY_HEADLINES[item.change], text, item.steps)


def _goals(result: GoalsResult) -> Iterator[Ranked]:
    when = whole_log(result)
    # Most visitors leave any first page. A loss says more where nearly all who convert must pass.
    required = {way.steps[0][0] for way in result.required}
    late = [stop for stop in result.funnel[-2:] if stop.page in required] or result.funnel[-1:]
    if late and (stop := max(late, key=lambda stop: stop.gave_up)).gave_up >= FEWEST_LOST:
        text = (
            f"Of the {stop.sessions:,} sessions that saw {stop.page}{when}, {stop.gave_up:,} "
            f"({percent(stop.gave_up / stop.sessions)}) got no nearer to {result.goal}."
        )
        yield Rank.GOALS, Finding("goals", "Where people give up", text, pages=[stop.page])
    for markers, outcome in ((result.towards, "converting"), (result.away, "not converting")):
        for marker in markers[:1]:
            verb = "saw" if len(marker.steps) == 1 else "went"
            text = (
                f"Of the {marker.sessions:,} sessions that {verb} {telling.way(marker.steps)}"
                f"{when}, {marker.converted:,} then reached {result.goal}. Their length would "
                f"suggest {marker.expected:,.0f}. That is association, and may not be the cause."
            )
            yield Rank.GOALS, Finding("goals", f"What goes with {outcome}", text, marker.steps)
