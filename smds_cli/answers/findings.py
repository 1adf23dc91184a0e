"""The few things worth knowing first, in plain sentences. Log text stays in a finding's steps."""

from collections.abc import Iterator, Sequence
from typing import Literal

from smds_cli.results.changes import ChangesResult
from smds_cli.results.journeys import Journey, MineResult
from smds_cli.results.paths import Overview
from smds_cli.results.profiles import ProfilesResult
from smds_cli.results.report import Finding
from smds_cli.wording import counted, latest_period, no_change, percent

MOST_FINDINGS, CHANGES_TOLD = 6, 3
FEWEST_FAILURES, FEWEST_LOST = 3, 10
USUAL_WAY_ON = 1 / 3
"""A step that fewer take is one choice among many, and not taking it is no drop-off."""
CHANGE_HEADLINES = {
    "new": "A new journey has appeared",
    "rising": "A journey is on the rise",
    "falling": "A journey is falling off",
    "gone": "A journey has stopped",
}
TREND_HEADLINES = {
    "emerging": "A new kind of visitor is emerging",
    "growing": "One kind of visitor is growing",
    "fading": "One kind of visitor is fading",
    "returning": "One kind of visitor is back",
}


def findings(
    mine: MineResult, profiles: ProfilesResult, changes: ChangesResult, overview: Overview
) -> list[Finding]:
    if not mine.sessions:
        text = f"{counted(mine.lines.read, 'line')} gave no page view by a person."
        if views := sum(
            mine.lines.dropped.get(why, 0) for why in ("not_selected", "outside_period")
        ):
            text = f"The selection leaves out all {counted(views, 'page view')}."
        return [Finding("lines", "There are no sessions", text)]
    return [
        *_changes(changes),
        *_errors(overview),
        *_journeys(mine),
        *_profiles(profiles),
        *_entry(overview, mine.sessions),
    ][:MOST_FINDINGS]


def _changes(result: ChangesResult) -> Iterator[Finding]:
    for item in result.changes[:CHANGES_TOLD]:
        after = f"{counted(item.after, 'session')} ({percent(item.share_after)})"
        before = f"{percent(item.share_before)} of sessions" if item.before else "none"
        text = f"{after if item.after else 'No session'} took it in {latest_period(result)}"
        yield Finding(
            "changes",
            CHANGE_HEADLINES[item.change],
            f"{text}, against {before} before.",
            item.steps,
        )
    if result.tested and not result.changes:
        yield Finding("changes", f"No clear change in {latest_period(result)}", no_change(result))


def _errors(overview: Overview) -> Iterator[Finding]:
    for request in overview.failed_inside.requests:
        if request.came_from not in (None, request.page) and request.count >= FEWEST_FAILURES:
            text = (
                f"People on the first page asked for the second {counted(request.count, 'time')} "
                f"and got error {request.status}."
            )
            steps = [[str(request.came_from)], [request.page]]
            yield Finding("errors", "A page leads to an error", text, steps)
            return


def _journeys(mine: MineResult) -> Iterator[Finding]:
    lists = mine.in_reading_order()
    topic: Literal["routes", "journeys"] = "routes" if lists.routes_lead else "journeys"
    rows: Sequence[Journey] = lists.routes if lists.routes_lead else lists.journeys
    if not rows:
        return
    top = max(rows, key=lambda journey: journey.sessions)
    text = (
        f"{counted(top.sessions, 'session')} ({percent(top.share)}) took it, "
        f"{top.direct:,} of them with no other page in between."
    )
    yield Finding(topic, f"The busiest of the main {topic}", text, top.steps)
    # Most sessions leave any first page; a loss says more once people are under way.
    leaks = [
        (journey.reached[step - 1] - journey.reached[step], step, journey)
        for journey in rows
        for step in range(2, len(journey.steps))
        if journey.reached[step] >= USUAL_WAY_ON * journey.reached[step - 1]
        and journey.steps[step] not in journey.steps[:step]  # one more post is no way on
    ]
    if leaks and (leak := max(leaks, key=lambda leak: leak[0]))[0] >= FEWEST_LOST:
        lost, step, journey = leak
        text = (
            f"Of the {journey.reached[step - 1]:,} sessions that took the first {step} of these "
            f"steps, {lost:,} ({percent(lost / journey.reached[step - 1])}) did not take the last."
        )
        yield Finding(topic, "Where a common route loses people", text, journey.steps[: step + 1])


def _entry(overview: Overview, sessions: int) -> Iterator[Finding]:
    first = max(overview.main_pages, key=lambda page: page.entries)
    if first.entries:
        text = (
            f"{counted(first.entries, 'session')} ({percent(first.entries / sessions)}) started "
            f"here, and {percent(first.exits / first.views)} of its views ended a session."
        )
        yield Finding("pages", "The main way in", text, [[first.page]])


def _profiles(result: ProfilesResult) -> Iterator[Finding]:
    for profile in result.profiles:
        if headline := TREND_HEADLINES.get(profile.trend or ""):
            text = (
                f"Over the whole log it has {counted(profile.sessions, 'session')} "
                f"({percent(profile.share)}). Most often they start here:"
            )
            yield Finding("profiles", headline, text, [[profile.entry]])
            return
